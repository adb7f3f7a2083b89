//! The tests of a project with a runner of its own, as a task with a bug has them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::SuiteCutter;
use crate::base::tree::Tree;
use crate::language::bug::{ProjectTest, TestHost};
use crate::language::interfaces::Wording;
use crate::language::suite::survey::{LocationId, SuiteTest};
use crate::task::{Checks, SuitePlan, parts_of_frame};

impl SuiteCutter<'_> {
    /// The outermost test around a test. It fails with those within it.
    fn group_of(&self, test: &SuiteTest) -> Option<LocationId> {
        let own = test.written_at.as_ref()?;
        let inner = self.survey.location(own);
        let mut in_file = self.survey.locations[&own.path].iter();
        let outer = in_file.position(|outer| !outer.is_group && outer.holds(inner));
        Some(LocationId {
            path: own.path.clone(),
            index: outer.unwrap_or(own.index),
        })
    }
}

impl TestHost for SuiteCutter<'_> {
    fn tests(&self) -> Vec<ProjectTest> {
        let described = |test: &SuiteTest| ProjectTest {
            id: test.id.clone(),
            group: self
                .group_of(test)
                .map(|at| format!("{} {}", at.path, at.index)),
        };
        self.survey.tests.iter().map(described).collect()
    }

    fn needs_file(&self, path: &str) -> bool {
        let files = &self.built.files;
        let is_compiled = self.built.language.needs_every_file() && files.sources.contains(path);
        is_compiled || files.is_of_tests(path) || self.traced.used_files.contains(path)
    }

    fn is_compiled_only_when_graded(&self, path: &str) -> bool {
        self.built.language.is_compiled_only_when_graded(path)
    }

    fn grader(&self, tests: &[String], frames: &[&str]) -> Checks<'_> {
        let all = &self.survey.plan.files;
        let mut files = BTreeSet::from_iter(
            self.survey
                .tests_among(tests)
                .into_iter()
                .map(|test| &test.file),
        );
        for frame in frames {
            let parts = parts_of_frame(frame);
            // A frame in a Rust module does not say which crate runs it.
            match all.iter().find(|file| parts.contains(&file.as_str())) {
                Some(file) => files.extend([file]),
                None => files.extend(all),
            }
        }
        let plan = SuitePlan {
            files: files.into_iter().cloned().collect(),
            ..self.survey.plan.clone()
        };
        self.built.checks(self.survey, plan)
    }

    fn hide_groups(&self, tree: &mut Tree, tests: &[String]) {
        let tests = self.survey.tests_among(tests);
        let groups = BTreeSet::from_iter(tests.into_iter().filter_map(|test| self.group_of(test)));
        let before = tree.clone();
        self.hide(tree, &mut Tree::default(), &groups);
        // A check may use a helper or data that no remaining test does.
        tree.graft(
            "",
            &before.filter(|path| groups.iter().all(|group| group.path != path)),
        );
    }

    fn wording(&self) -> Wording {
        self.built.language.wording(self.built.files.language)
    }

    fn command_of_tests(&self, workspace: &Tree) -> Result<String> {
        Ok(self.test_command(&[], workspace))
    }
}
