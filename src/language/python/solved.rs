//! A task with its solution applied and its tests laid over it: what was removed, and what was
//! hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;

use super::change::changed_functions;
use super::outline::{Kind, Outline, Piece};
use crate::base::patch;
use crate::base::tree::Tree;
use crate::copies::search::Finder;
use crate::copies::search::{Body, Leak};
use crate::environment::{self, Machine, PythonEnvironment};
use crate::task::{Originals, PytestPlan};

pub struct Solved {
    /// The workspace as the agent gets it.
    pub workspace: Tree,
    /// The files as they are when the solution is graded.
    pub tree: Tree,
    pub test_files: Tree,
    pub changed: Vec<Changed>,
    /// Whether the solution is a whole package, of which only the statement says what it must
    /// have.
    pub is_package: bool,
    /// Whether the solution alters working code, and fills no stubs.
    pub is_change: bool,
    pub originals: Originals,
}

/// A file that the solution changes.
pub struct Changed {
    pub path: String,
    pub outline: Outline,
    /// The numbers of the lines that the solution adds.
    pub restored: BTreeSet<usize>,
    /// The qualified names that the workspace has too.
    kept: BTreeSet<String>,
}

/// A test, a helper or an import that is not in the workspace.
pub struct Hidden<'a> {
    pub outline: &'a Outline,
    pub span: Range<usize>,
    /// The piece's name, if it is a test function.
    pub test: Option<&'a str>,
}

impl Solved {
    pub fn new(workspace: Tree, solution: &[u8], test_files: Tree) -> Result<Self> {
        let mut tree = workspace.clone();
        let restored = patch::apply(&mut tree, solution)?;
        let changed = |(path, added): (String, BTreeSet<usize>)| {
            let before = outline(&workspace, &path);
            let after = outline(&tree, &path);
            Changed::new(path, &before, after, added)
        };
        let changed = restored
            .into_iter()
            .filter(|(path, _)| path.ends_with(".py"))
            .map(changed)
            .collect();
        tree.graft("", &test_files);
        Ok(Self {
            workspace,
            tree,
            test_files,
            changed,
            is_package: false,
            is_change: false,
            originals: Originals::default(),
        })
    }

    /// Changes the files to those that the grader with this plan runs.
    pub fn graded_by(mut self, plan: &PytestPlan) -> Self {
        self.originals = plan.runner.originals.clone();
        // The lines of a package's own assertion helpers are not asked of a solution, since the
        // tests never run them.
        for file in &mut self.changed {
            file.restored
                .retain(|&line| !self.originals.replace_line(&file.path, line));
        }
        if let Some(package) = &plan.package {
            self.tree.graft("", &package.registration());
            self.is_package = true;
        }
        self
    }

    /// The lines that a change only moves are not the agent's work.
    pub fn of_change(mut self) -> Self {
        let restored = self
            .changed
            .iter()
            .map(|file| (file.path.clone(), file.restored.clone()));
        let mut added = restored.collect();
        let [before, after] = [&self.workspace, &self.tree].map(|tree| self.without_tests(tree));
        patch::keep_new_lines(&before, &after, &mut added);
        for file in &mut self.changed {
            file.restored = added.remove(&file.path).unwrap_or_default();
        }
        self.is_change = true;
        self
    }

    /// Whether a file that the solution changes has a function or a class of this name at its top
    /// level.
    pub fn defines(&self, name: &str) -> bool {
        let mut pieces = self.changed.iter().flat_map(|file| &file.outline.pieces);
        pieces.any(|piece| piece.kind != Kind::Import && piece.qualified == name)
    }

    /// The functions of a file that the agent is asked for.
    pub fn interfaces<'a>(&self, file: &'a Changed, statement: &str) -> Vec<&'a Piece> {
        if self.is_package || self.is_change {
            file.functions()
                .filter(|piece| statement.contains(&format!("def {}(", piece.name)))
                .collect()
        } else {
            file.functions()
                .filter(|piece| file.kept.contains(&piece.qualified))
                .collect()
        }
    }

    /// The functions of a file that stubs take the place of.
    pub fn stubbed<'a>(&self, file: &'a Changed, statement: &str) -> Vec<&'a Piece> {
        if self.is_change {
            file.functions().collect()
        } else {
            self.interfaces(file, statement)
        }
    }

    /// The bodies that the agent must not be able to read. One that a change only alters, or
    /// writes much like another, is no secret.
    pub fn secret_bodies(&self) -> Vec<Body> {
        let mut bodies = Vec::from_iter(self.removed_bodies());
        if self.is_change {
            Finder::drop_copied(&mut bodies, &self.without_tests(&self.workspace));
        }
        bodies
    }

    pub fn removed_bodies(&self) -> impl Iterator<Item = Body> {
        self.changed.iter().flat_map(|file| {
            file.functions()
                .filter_map(|piece| body(&file.path, &file.outline, piece))
        })
    }

    /// The Python files that are not tests. All tasks of a source have the same.
    pub fn sources(&self) -> Tree {
        self.without_tests(&self.tree)
    }

    fn without_tests(&self, tree: &Tree) -> Tree {
        tree.filter(|path| path.ends_with(".py") && !self.test_files.contains(path))
    }

    /// The test files that the workspace lacks or has only in part, each with the names that it has
    /// there.
    pub fn hiding_files(&self) -> BTreeMap<&str, (Outline, Option<BTreeSet<String>>)> {
        let differs = |path: &&str| {
            path.ends_with(".py") && self.workspace.bytes(path) != self.test_files.bytes(path)
        };
        let visible = |path| {
            let altered = changed_functions(&self.workspace, &self.test_files, path);
            self.workspace
                .contains(path)
                .then(|| &names(&outline(&self.workspace, path)) - &altered)
        };
        self.test_files
            .paths()
            .filter(differs)
            .map(|path| (path, (outline(&self.test_files, path), visible(path))))
            .collect()
    }
}

impl Changed {
    /// `added` has the lines that the patch adds. Where neighbours start or end alike, as with one
    /// decorator, a patch may add that line to the wrong one. So unchanged functions are left out.
    fn new(path: String, before: &Outline, after: Outline, mut added: BTreeSet<usize>) -> Self {
        let identity =
            |outline: &Outline, piece: &Piece| (piece.qualified.clone(), outline.text(&piece.span));
        let is_function = |piece: &&Piece| piece.kind == Kind::Function;
        let given = before.pieces.iter().filter(is_function);
        let given: BTreeSet<_> = given.map(|piece| identity(before, piece)).collect();
        for piece in after.pieces.iter().filter(is_function) {
            if given.contains(&identity(&after, piece)) {
                added.retain(|line| !piece.lines.contains(line));
            }
        }
        Self {
            path,
            outline: after,
            restored: added,
            kept: names(before),
        }
    }

    /// The functions that hold restored lines.
    pub fn functions(&self) -> impl Iterator<Item = &Piece> {
        let is_restored = |piece: &&Piece| {
            piece.body.is_some() && self.restored.range(piece.lines.clone()).next().is_some()
        };
        self.outline.pieces.iter().filter(is_restored)
    }

    /// The definitions that the workspace has no trace of.
    pub fn vanished(&self) -> impl Iterator<Item = &Piece> {
        self.outline
            .pieces
            .iter()
            .filter(|piece| !self.kept.contains(&piece.qualified))
    }
}

/// The hidden parts of a test file. `visible` has the names in the workspace's version, if there is
/// one.
pub fn hidden_parts<'a>(
    outline: &'a Outline,
    visible: Option<&BTreeSet<String>>,
) -> Vec<Hidden<'a>> {
    let is_hidden = |piece: &&Piece| visible.is_none_or(|names| !names.contains(&piece.qualified));
    let is_test = |piece: &&Piece| piece.kind == Kind::Function && piece.name.starts_with("test");
    let tests: Vec<_> = outline
        .pieces
        .iter()
        .filter(is_hidden)
        .filter(is_test)
        .collect();
    let spans: Vec<_> = match visible {
        Some(_) => outline
            .pieces
            .iter()
            .filter(is_hidden)
            .map(|piece| piece.span.clone())
            .collect(),
        None => std::iter::once(0..outline.source.len()).collect(),
    };
    let mut parts: Vec<_> = tests
        .iter()
        .map(|test| Hidden {
            outline,
            span: test.span.clone(),
            test: Some(&test.name),
        })
        .collect();
    for span in spans {
        let mut start = span.start;
        for inside in tests.iter().filter(|test| span.contains(&test.span.start)) {
            parts.push(Hidden {
                outline,
                span: start..inside.span.start,
                test: None,
            });
            start = inside.span.end;
        }
        parts.push(Hidden {
            outline,
            span: start..span.end.max(start),
            test: None,
        });
    }
    parts
}

/// The copies that the environment holds of any function in `sources`. One search serves all tasks
/// of a source.
pub fn installed_copies(
    machine: &Machine,
    environment: &PythonEnvironment,
    sources: &Tree,
) -> Result<Vec<Leak>> {
    let key = [environment.digest(), sources.digest()];
    environment::installed_copies(machine, environment, &key, &["py"], || {
        all_bodies(sources).collect()
    })
}

/// The body of every function in a tree.
pub fn all_bodies(sources: &Tree) -> impl Iterator<Item = Body> {
    sources.paths().flat_map(|path| {
        let outline = outline(sources, path);
        outline
            .pieces
            .iter()
            .filter_map(|piece| body_at_home(path, &outline, piece))
            .collect::<Vec<_>>()
    })
}

/// A body that is not taken for a copy of itself.
pub fn body_at_home(path: &str, outline: &Outline, piece: &Piece) -> Option<Body> {
    Some(Body {
        home: Some((path.into(), piece.span.clone())),
        ..body(path, outline, piece)?
    })
}

pub fn body_name(path: &str, piece: &Piece) -> String {
    format!("{path} {}", piece.qualified)
}

fn body(path: &str, outline: &Outline, piece: &Piece) -> Option<Body> {
    let range = piece.body.as_ref()?;
    let mut parts = Vec::new();
    let mut start = range.start;
    for (prose, is_comment) in outline
        .prose
        .iter()
        .filter(|(prose, _)| range.contains(&prose.start))
    {
        parts.push((outline.source[start..prose.start].to_vec(), true));
        parts.extend((!is_comment).then(|| (outline.source[prose.clone()].to_vec(), false)));
        start = prose.end;
    }
    parts.push((
        outline.source[start.min(range.end)..range.end].to_vec(),
        true,
    ));
    Some(Body {
        name: body_name(path, piece),
        home: None,
        parts,
    })
}

fn outline(tree: &Tree, path: &str) -> Outline {
    Outline::of(tree.bytes(path).unwrap_or_default().into())
}

fn names(outline: &Outline) -> BTreeSet<String> {
    outline
        .pieces
        .iter()
        .map(|piece| piece.qualified.clone())
        .collect()
}

#[test]
fn a_function_that_stays_is_not_restored_whatever_the_patch_adds_to_it() {
    let workspace = Tree::of(&[("kit.py", "@cache\ndef stays():\n    return 2\n")]);
    let solution = "diff --git a/kit.py b/kit.py\n--- a/kit.py\n+++ b/kit.py\n@@ -1,3 +1,6 @@\n \
                    @cache\n+def gone():\n+    return 1\n+@cache\n def stays():\n     return 2\n";
    let solved = Solved::new(workspace, solution.as_bytes(), Tree::default()).unwrap();
    let names = Vec::from_iter(solved.removed_bodies().map(|body| body.name));
    assert_eq!(names, ["kit.py gone"]);
}
