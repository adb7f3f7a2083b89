//! Takes the failing tests out of the workspace, with all that only they used.

use std::collections::BTreeSet;

use crate::base::code_files::is_named_for_tests;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::answers::data;
use crate::language::answers::data::{Hiding, Names, Naming};
use crate::language::answers::orphans::Sweep;
use crate::language::answers::statements::Role;
use crate::language::answers::tables::holds_answers;
use crate::language::python::code::PieceId;
use crate::language::python::probe::TracedTest;
use crate::language::python::project::PythonProject;
use crate::language::python::reads::Readers;
use crate::language::python::{mask, test_suite};

impl PythonProject<'_> {
    pub(super) fn hide(&self, tree: &mut Tree, failing: &[&TracedTest]) {
        let before = tree.clone();
        let functions: BTreeSet<_> = failing
            .iter()
            .filter_map(|test| self.suite.definition(&self.code, test))
            .collect();
        let is_hidden = |test: &&TracedTest| {
            self.suite
                .definition(&self.code, test)
                .is_some_and(|function| functions.contains(&function))
        };
        let (hidden, visible): (Vec<_>, Vec<_>) =
            self.baseline.trace.tests.iter().partition(is_hidden);
        self.hide_functions(tree, &functions, &visible);
        // The tests of other parts may need any helper or file.
        if self.parts.is_some() {
            return;
        }
        self.hide_orphans(&before, tree, &visible);
        self.hide_data(
            &before,
            tree,
            &hidden.into_iter().map(test_suite::function_id).collect(),
        );
    }

    fn hide_functions(
        &self,
        tree: &mut Tree,
        functions: &BTreeSet<PieceId>,
        visible: &[&TracedTest],
    ) {
        let holder = |test: &&TracedTest| {
            let class = test_suite::classes(test)
                .first()
                .copied()
                .unwrap_or_default();
            Some((self.code.number(&test.file)?, class.to_owned()))
        };
        mask::hide(
            &self.code,
            tree,
            functions,
            &visible.iter().filter_map(holder).collect(),
        );
    }

    fn hide_orphans(&self, before: &Tree, tree: &mut Tree, visible: &[&TracedTest]) {
        // The solution's patch has to apply to the files that the cut changed.
        let is_uncut = |path: &str| before.entry(path) == self.tree().entry(path);
        let helpers = || {
            self.helper_modules
                .iter()
                .filter(|helpers| is_uncut(&helpers.path))
        };
        let suite_code = self.suite.files.iter().filter(|path| path.ends_with(".py"));
        let files = suite_code
            .chain(helpers().map(|helpers| &helpers.path))
            .cloned()
            .collect();
        let may_go = |path: &str, statement: &str, role: Role| {
            let first_line = statement.lines().next().unwrap_or_default();
            let is_helper =
                || helpers().any(|helper| helper.path == path && helper.text.contains(first_line));
            let is_answer = || is_named_for_tests(path) || holds_answers(before, statement);
            self.suite.files.contains(path) || role == Role::Data && is_helper() && is_answer()
        };
        let is_spare = |path: &str| {
            let is_found_by_name = pattern!(r"(^|/)(conftest|__init__)\.py$").is_match(path);
            self.suite.files.contains(path)
                && !is_found_by_name
                && visible.iter().all(|test| test.file != path)
        };
        Sweep {
            before,
            files: &files,
            may_go: &may_go,
            is_spare: &is_spare,
        }
        .run(tree);
    }

    /// `hidden` has the ids of the hidden functions.
    fn hide_data(&self, before: &Tree, tree: &mut Tree, hidden: &BTreeSet<&str>) {
        let is_data = |path: &&String| {
            !path.ends_with(".py")
                && !test_suite::is_runner_settings(path)
                && !data::is_of_the_project(path)
        };
        let paths: Vec<_> = self.suite.files.iter().filter(is_data).collect();
        if paths.is_empty() {
            return;
        }
        let hiding = Hiding::new(before, tree);
        let in_sources = Names::of_code(&self.suite.sources(self.tree()));
        // Behind a cache, only the first test that needs a file is seen to open it.
        let suite_code = self
            .suite
            .files
            .iter()
            .filter(|path| path.ends_with(".py"))
            .filter_map(|path| tree.text(path));
        let cached =
            Names::of(suite_code.filter(|text| pattern!(r"(?i)cache|\bglobal\b").is_match(text)));
        let holders: BTreeSet<_> = self
            .baseline
            .trace
            .tests
            .iter()
            .map(|test| &test.file)
            .collect();
        for path in paths {
            if holders.contains(path) || in_sources.naming(path) == Naming::Whole {
                continue;
            }
            let goes = match self.baseline.reads.files.get(path) {
                Some(readers) => {
                    self.are_hidden(readers, tree, hidden) && cached.naming(path) < Naming::Stem
                }
                // A subprocess or compiled code may have read it.
                None => hiding.was_named_only_there(path),
            };
            if goes {
                tree.remove(path)
            } else {
                hiding.trim(tree, path)
            }
        }
    }

    fn are_hidden(&self, readers: &Readers, tree: &Tree, hidden: &BTreeSet<&str>) -> bool {
        let is_gone = |(path, line): &(String, usize)| {
            let original = self.tree().text(path).unwrap_or_default();
            let statement = original.lines().nth(line.saturating_sub(1));
            let is_left = tree
                .text(path)
                .is_some_and(|text| text.lines().any(|own| Some(own) == statement));
            !is_left
        };
        readers
            .tests
            .iter()
            .all(|test| hidden.contains(test.as_str()))
            && readers.imports.iter().all(is_gone)
    }
}
