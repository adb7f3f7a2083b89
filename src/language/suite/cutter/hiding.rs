//! Takes the failing tests out of a workspace, with all that only they used.

use std::collections::{BTreeMap, BTreeSet};

use super::SuiteCutter;
use crate::base::code_files;
use crate::base::code_files::is_named_for_tests;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::answers::data::{self, Hiding};
use crate::language::answers::orphans::{self, Sweep};
use crate::language::answers::statements::Role;
use crate::language::answers::tables::holds_answers;
use crate::language::suite::survey::{LocationId, SuiteTest};
use crate::language::suite::{TestLocation, is_of_language};
use crate::language::syntax::File;

/// The most failing tests that stay visible, as examples. No more than one in three does.
const MAX_EXAMPLES: usize = 6;
/// An expected text with so many line breaks is a layout, which nobody could guess.
const LAYOUT_LINES: usize = 3;

impl SuiteCutter<'_> {
    /// A test that fails only through a test within it stays in sight, and so do the shortest few.
    pub(super) fn locations_to_hide(&self, failing: &[&SuiteTest]) -> BTreeSet<LocationId> {
        let survey = self.survey;
        let settings = self.built.mining.settings;
        let mut test_counts = BTreeMap::<&LocationId, usize>::new();
        for location in failing.iter().filter_map(|test| test.written_at.as_ref()) {
            *test_counts.entry(location).or_default() += 1;
        }
        let holds_another = |outer: &LocationId| {
            let mut in_same_file = test_counts.keys().filter(|inner| inner.path == outer.path);
            in_same_file.any(|inner| survey.location(outer).holds(survey.location(inner)))
        };
        let mut hideable: Vec<_> = test_counts.keys().copied().collect();
        hideable.retain(|location| !holds_another(location) && !self.spells_out_a_layout(location));
        hideable.sort_by_key(|location| survey.location(location).span.len());

        let total: usize = hideable.iter().map(|location| test_counts[location]).sum();
        let spare_tests = total.saturating_sub(settings.tests.min_fail_to_pass());
        let mut examples_left = (total / 3)
            .min(spare_tests)
            .min(MAX_EXAMPLES)
            .min(3 * settings.statement.examples);
        let mut hidden = BTreeSet::new();
        for location in hideable {
            if test_counts[location] <= examples_left {
                examples_left -= test_counts[location];
            } else {
                hidden.insert(location.clone());
            }
        }
        hidden
    }

    /// `solved` has the files that the solution changes. It loses the same, so that the patch holds
    /// none of it.
    pub(super) fn hide(
        &self,
        workspace: &mut Tree,
        solved: &mut Tree,
        hidden: &BTreeSet<LocationId>,
    ) {
        if hidden.is_empty() {
            return;
        }
        let before = workspace.clone();
        self.hide_tests(workspace, hidden);
        self.hide_tests(solved, hidden);
        for (path, statement) in self.hide_orphans(&before, workspace) {
            orphans::remove(solved, &path, &statement);
        }
        self.built.language.tidy_tests(&before, workspace);
        self.hide_data(&before, workspace, hidden);
    }

    fn spells_out_a_layout(&self, location: &LocationId) -> bool {
        let file = self
            .built
            .files
            .tree
            .bytes(&location.path)
            .unwrap_or_default();
        let test = String::from_utf8_lossy(
            file.get(self.survey.location(location).span.clone())
                .unwrap_or_default(),
        );
        let mut literals =
            pattern!(r#"(?s)//[^\n]*|`[^`]*`|"(\\.|[^"\\])*"|'(\\.|[^'\\\n])*'"#).find_iter(&test);
        literals
            .any(|literal| pattern!(r"\n|\\n").find_iter(literal.as_str()).count() >= LAYOUT_LINES)
    }

    fn hide_tests(&self, tree: &mut Tree, hidden: &BTreeSet<LocationId>) {
        let mut indices_by_file = BTreeMap::<&String, BTreeSet<usize>>::new();
        for location in hidden {
            indices_by_file
                .entry(&location.path)
                .or_default()
                .insert(location.index);
        }
        for (path, indices) in indices_by_file {
            let Some((file, _)) = tree
                .entry(path)
                .and_then(|entry| File::read(path, &entry.bytes))
            else {
                continue;
            };
            let (rest, has_tests) =
                TestLocation::hide(&file, &self.built.language.test_locations(&file), &indices);
            // Where all files are compiled together, others may use its helpers without a word.
            let may_serve_others = self.built.language.needs_every_file();
            if has_tests || may_serve_others || !self.survey.plan.files.contains(path) {
                tree.put(path, rest);
            } else {
                tree.remove(path);
            }
        }
    }

    /// Returns each statement that went, with its file.
    fn hide_orphans(&self, before: &Tree, workspace: &mut Tree) -> Vec<(String, Vec<u8>)> {
        let project = &self.built.files;
        let plan = &self.survey.plan;
        let test_code = project
            .test_paths
            .iter()
            .filter(|path| code_files::is_code(path));
        let files = test_code
            .chain(&project.helpers)
            .chain(plan.helpers.keys())
            .chain(plan.appended.keys());
        let may_go = |path: &str, statement: &str, role: Role| {
            let is_in_test_module = plan
                .appended
                .get(path)
                .is_some_and(|module| module.contains(statement));
            let is_helper =
                project.helpers.contains(path) || self.survey.is_put_back(path, statement);
            let is_answer = || {
                is_named_for_tests(path)
                    || statement.contains("cfg(test)")
                    || holds_answers(before, statement)
            };
            project.is_of_tests(path)
                || is_in_test_module
                || is_helper && role == Role::Data && is_answer()
        };
        let language = self.built.language;
        let is_spare = |path: &str| {
            let holds_tests = self
                .survey
                .locations
                .get(path)
                .is_some_and(|locations| !locations.is_empty());
            let is_compiled = language.needs_every_file() && is_of_language(path, language);
            !holds_tests
                && !project.sources.contains(path)
                && !is_compiled
                && !path.contains("config")
        };
        Sweep {
            before,
            files: &files.cloned().collect(),
            may_go: &may_go,
            is_spare: &is_spare,
        }
        .run(workspace)
    }

    fn hide_data(&self, before: &Tree, workspace: &mut Tree, hidden: &BTreeSet<LocationId>) {
        let hiding = Hiding::new(before, workspace);
        for path in self
            .built
            .files
            .test_paths
            .iter()
            .filter(|path| !data::is_of_the_project(path))
        {
            let is_snapshot = hidden.iter().any(|location| {
                let test = self.survey.location(location);
                self.built
                    .language
                    .is_snapshot_of(path, &location.path, test)
            });
            if is_snapshot || !code_files::is_code(path) && hiding.was_named_only_there(path) {
                workspace.remove(path);
            } else {
                hiding.trim(workspace, path);
            }
        }
    }
}
