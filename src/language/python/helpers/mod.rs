//! Finds the parts of a project's source files that belong to its tests: assertion helpers and
//! expected values.
//!
//! They are never cut, and the grader gives the tests the originals. Taking real code for a helper
//! would hide a submission's changes to it, so each rule asks both how a piece looks and how the
//! tests use it.

mod shapes;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Code, PieceId};
use super::outline::{Kind, Mention, MentionKind};
use super::probe::{Trace, TracedFunction};
use crate::base::code_files;
use crate::task::HelperModule;

/// The qualified names of the helpers, by file.
#[derive(Clone)]
pub struct Helpers(BTreeMap<String, BTreeSet<String>>);

/// The calls that one test makes into the source files: the calling piece, unless it is the
/// suite's, and the called.
pub type Calls = BTreeSet<(Option<PieceId>, PieceId)>;

/// A *check* is a function or class that only asserts. `sources` and `test_files` are indexes of
/// files.
struct Search<'a> {
    code: &'a Code,
    sources: &'a BTreeSet<usize>,
    test_files: &'a BTreeSet<usize>,
    tests: &'a [Calls],
}

impl Helpers {
    pub fn find(
        code: &Code,
        sources: &BTreeSet<usize>,
        test_files: &BTreeSet<usize>,
        tests: &[Calls],
    ) -> Self {
        let search = Search {
            code,
            sources,
            test_files,
            tests,
        };
        let checks = search.checks();
        let mut pieces = search.with_dependencies(&checks | &search.possible_helpers(&checks));
        loop {
            let is_real =
                |id: &PieceId| !checks.contains(id) && search.is_used_by_real_code(*id, &pieces);
            let real: Vec<_> = pieces.iter().copied().filter(is_real).collect();
            if real.is_empty() {
                break;
            }
            pieces.retain(|id| !real.contains(id));
        }
        let re_exports = search.re_exports(&pieces);

        let mut names = BTreeMap::<_, BTreeSet<_>>::new();
        for id in pieces.into_iter().chain(re_exports) {
            names
                .entry(code.files[id.file].path.clone())
                .or_default()
                .insert(code.piece(id).qualified.clone());
        }
        Self(names)
    }

    /// Whether a piece is a helper, or a member of one.
    pub fn holds(&self, code: &Code, id: PieceId) -> bool {
        let Some(names) = self.0.get(&code.files[id.file].path) else {
            return false;
        };
        [id, code.outermost(id)]
            .iter()
            .any(|&piece| names.contains(&code.piece(piece).qualified))
    }

    pub fn with_paths(&self, renamed: impl Fn(&str) -> String) -> Self {
        Self(
            self.0
                .iter()
                .map(|(path, names)| (renamed(path), names.clone()))
                .collect(),
        )
    }

    /// The helpers in the files that `code` has, as the grader takes them.
    pub fn modules(&self, code: &Code, import_roots: &[String]) -> Vec<HelperModule> {
        let module = |(path, names): (&String, _)| {
            text::module(code, code.number(path)?, names, import_roots)
        };
        self.0.iter().filter_map(module).collect()
    }
}

/// For each traced test, its calls into `sources`.
pub fn calls(code: &Code, trace: &Trace, sources: &BTreeSet<usize>) -> Vec<Calls> {
    let piece_of =
        |function: &TracedFunction| function.piece(code).filter(|id| sources.contains(&id.file));
    let pieces: Vec<_> = trace.functions.iter().map(piece_of).collect();
    let piece = |function: usize| pieces.get(function).copied().flatten();
    let pieces_of_call = |&edge: &usize| {
        let call = trace.edges.get(edge)?;
        Some((
            call.caller_in_workspace().and_then(piece),
            piece(call.callee)?,
        ))
    };
    trace
        .tests
        .iter()
        .map(|test| test.edges.iter().filter_map(pieces_of_call).collect())
        .collect()
}

impl Search<'_> {
    fn source_pieces(&self) -> impl Iterator<Item = PieceId> {
        self.sources
            .iter()
            .flat_map(|&file| self.code.pieces_of(file))
            .map(|(id, _)| id)
    }

    fn is_within(&self, id: PieceId, pieces: &BTreeSet<PieceId>) -> bool {
        pieces.contains(&id) || pieces.contains(&self.code.outermost(id))
    }

    /// The checks that tests use on other code.
    fn checks(&self) -> BTreeSet<PieceId> {
        let code = self.code;
        let asserting: BTreeSet<_> = self
            .source_pieces()
            .filter(|&id| shapes::only_asserts(code, id))
            .collect();
        let runs_other_code = |calls: &&Calls| {
            calls.iter().any(|&(_, callee)| {
                !self.is_within(callee, &asserting) && !code.piece(callee).is_private()
            })
        };
        let run = self.tests.iter().filter(runs_other_code).flatten();
        let run: BTreeSet<_> = run
            .flat_map(|&(_, callee)| [callee, code.outermost(callee)])
            .collect();
        let is_helper = |&id: &PieceId| {
            let is_in_check =
                code.piece(id).parent.is_some() && asserting.contains(&code.outermost(id));
            !is_in_check
                && run.contains(&id)
                && (self.is_named_by_tests(id) || shapes::is_fixture(code, id))
        };
        asserting.iter().copied().filter(is_helper).collect()
    }

    /// The definitions that may belong to the tests, unless real code turns out to use them.
    fn possible_helpers(&self, checks: &BTreeSet<PieceId>) -> BTreeSet<PieceId> {
        let code = self.code;
        let entry_points: Vec<_> = self
            .tests
            .iter()
            .map(|calls| self.entry_points(calls, checks))
            .collect();
        let is_in_test_named_file =
            |id: &PieceId| code_files::is_named_for_tests(&code.files[id.file].path);
        // A module that some test calls alone is under test, whatever its name.
        let under_test = entry_points
            .iter()
            .filter(|called| called.iter().all(is_in_test_named_file))
            .flatten();
        let under_test: BTreeSet<_> = under_test.map(|id| id.file).collect();
        let called_alone: BTreeSet<_> = entry_points
            .iter()
            .filter(|called| called.len() == 1)
            .flatten()
            .collect();

        let definitions = || {
            self.source_pieces()
                .filter(|&id| shapes::is_top_level_definition(code, id))
        };
        let named: BTreeSet<_> = definitions()
            .filter(|&id| self.is_named_by_tests(id))
            .collect();
        let modules = named
            .iter()
            .filter(|id| is_in_test_named_file(id) && !under_test.contains(&id.file));
        let modules: BTreeSet<_> = modules.map(|id| id.file).collect();
        let may_be_helper = |id: &PieceId| {
            let compares =
                || !called_alone.contains(id) && shapes::only_compares(code, *id, self.test_files);
            let is_value = code.piece(*id).kind == Kind::Constant;
            let stands_alone = || named.contains(id) && !self.names_project_code(*id);
            modules.contains(&id.file) || stands_alone() && (is_value || compares())
        };
        definitions().filter(may_be_helper).collect()
    }

    /// What a test calls itself, or hands to a check.
    fn entry_points(&self, calls: &Calls, checks: &BTreeSet<PieceId>) -> BTreeSet<PieceId> {
        let direct = calls
            .iter()
            .filter(|(caller, _)| caller.is_none_or(|id| self.is_within(id, checks)));
        direct
            .map(|&(_, callee)| callee)
            .filter(|&id| !self.is_within(id, checks))
            .collect()
    }

    /// Adds the private functions, constants and checks that these pieces use.
    fn with_dependencies(&self, mut pieces: BTreeSet<PieceId>) -> BTreeSet<PieceId> {
        let mut pending = Vec::from_iter(pieces.iter().copied());
        while let Some(user) = pending.pop() {
            for id in self.named_in(user) {
                let piece = self.code.piece(id);
                let is_inner = piece.is_private()
                    || piece.kind == Kind::Constant
                    || shapes::only_asserts(self.code, id);
                if is_inner && pieces.insert(id) {
                    pending.push(id);
                }
            }
        }
        pieces
    }

    /// The other top-level definitions of the sources that a piece names, also through its file's
    /// imports.
    fn named_in(&self, user: PieceId) -> BTreeSet<PieceId> {
        let code = self.code;
        let meanings = |id: PieceId| {
            let mentions = code
                .outline(id.file)
                .mentions_in(&code.piece(id).span)
                .iter();
            mentions
                .filter(|mention| mention.how != MentionKind::Text)
                .flat_map(move |mention| code.meanings(id.file, mention))
        };
        let imports = meanings(user).filter(|&id| code.piece(id).kind == Kind::Import);
        let all = meanings(user).chain(imports.flat_map(meanings));
        all.filter(|&id| {
            id != user
                && self.sources.contains(&id.file)
                && shapes::is_top_level_definition(code, id)
        })
        .collect()
    }

    /// Whether a piece uses the project's public code. It goes by the name alone, since a package
    /// may re-export from any of its modules.
    fn names_project_code(&self, user: PieceId) -> bool {
        let code = self.code;
        let outline = code.outline(user.file);
        let is_code = |id: PieceId| {
            let piece = code.piece(id);
            let is_public = shapes::is_top_level_definition(code, id) && !piece.is_private();
            id != user
                && self.sources.contains(&id.file)
                && piece.kind != Kind::Constant
                && is_public
        };
        let mentions = outline.mentions_in(&code.piece(user).span).iter();
        let mut uses = mentions
            .filter(|mention| matches!(mention.how, MentionKind::Name | MentionKind::Attribute));
        uses.any(|mention| code.named(&outline.text(&mention.span)).any(is_code))
            || self.named_in(user).into_iter().any(is_code)
    }

    fn is_named_by_tests(&self, id: PieceId) -> bool {
        let mut mentions = self.code.mentions_of(&self.code.piece(id).name);
        mentions.any(|(file, mention)| {
            self.test_files.contains(&file) && self.comes_from_elsewhere(file, mention)
        })
    }

    fn is_used_by_real_code(&self, id: PieceId, helpers: &BTreeSet<PieceId>) -> bool {
        let code = self.code;
        let is_in_helper = |file: usize, mention: &Mention| {
            helpers.iter().any(|&helper| {
                helper.file == file && code.piece(helper).span.contains(&mention.span.start)
            })
        };
        code.mentions_of(&code.piece(id).name)
            .any(|(file, mention)| {
                let is_use = match mention.how {
                    MentionKind::Name => {
                        file == id.file || self.imports(file, &code.piece(id).name)
                    }
                    MentionKind::Attribute => true,
                    MentionKind::Imported => self.is_renamed(file, mention),
                    MentionKind::Text | MentionKind::Defined => false,
                };
                is_use && self.sources.contains(&file) && !is_in_helper(file, mention)
            })
    }

    fn comes_from_elsewhere(&self, file: usize, mention: &Mention) -> bool {
        matches!(mention.how, MentionKind::Imported | MentionKind::Attribute)
            || mention.how == MentionKind::Name && self.imports(file, "*")
    }

    fn imports(&self, file: usize, name: &str) -> bool {
        let mut mentions = self
            .code
            .mentions_of(name)
            .chain(self.code.mentions_of("*"));
        mentions.any(|(other, mention)| other == file && mention.how == MentionKind::Imported)
    }

    fn is_renamed(&self, file: usize, imported: &Mention) -> bool {
        let outline = self.code.outline(file);
        let name = outline.text(&imported.span);
        outline.pieces.iter().any(|piece| {
            piece.kind == Kind::Import
                && piece.span.start == imported.span.start
                && piece.name != name
        })
    }

    /// The imports by which other modules offer the helpers.
    fn re_exports(&self, helpers: &BTreeSet<PieceId>) -> Vec<PieceId> {
        let code = self.code;
        let is_re_export = |&id: &PieceId| {
            let piece = code.piece(id);
            let mut mentions = code.outline(id.file).mentions_in(&piece.span).iter();
            piece.kind == Kind::Import
                && piece.block == 0
                && mentions.any(|mention| {
                    code.meanings(id.file, mention)
                        .any(|meant| helpers.contains(&meant))
                })
        };
        self.source_pieces().filter(is_re_export).collect()
    }
}
