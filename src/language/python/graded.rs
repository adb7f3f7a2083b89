//! How a Python project's own tests grade a task, whether that is a cut or a change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::code::PieceId;
use super::ids::{Ids, Solution};
use super::needs::Knowledge;
use super::probe::TracedTest;
use super::project::PythonProject;
use super::solved::Solved;
use super::test_suite::function_id;
use crate::base::text;
use crate::base::tree::Tree;
use crate::language::{Breakage, ID_FROM_SOLUTION};
use crate::task::{Checks, Finding, GradedTests, Originals, PytestPlan, PytestSettings, Stop};

/// The tests that did not pass in one run.
pub struct Failures {
    pub failing: BTreeSet<String>,
    /// The failing tests that did not even exist.
    pub vanished: BTreeSet<String>,
}

impl<'a> PythonProject<'a> {
    pub fn failures_on(
        &self,
        workspace: &Tree,
        mut tests: BTreeSet<String>,
    ) -> Result<Failures, Stop> {
        let baseline = &self.baseline;
        let runner = self.runner();
        let request = json!({
            "select": tests,
            "shifted": true,
            // A test that hangs without the solution would make every poor submission wait for the time-out.
            "stop_at_hang": true,
            "seconds": runner.limits.plain_suite_seconds(baseline.is_large),
            "originals": {"skipped_subtests": baseline.skipped_subtests},
        });
        let report = runner.probe(workspace, request)?;
        if !report.finished {
            return Err(Finding::StopsSuite(text::last_lines(&report.output, 2)).into());
        }
        for passed in report.passed() {
            tests.remove(passed);
        }
        let lacks = report.lacks();
        Ok(Failures {
            vanished: tests.iter().filter(|id| lacks(id)).cloned().collect(),
            failing: tests,
        })
    }

    /// Only a test that is a function in a test file can be hidden. A doctest cannot.
    pub fn is_function(&self, test: &TracedTest) -> bool {
        self.suite.definition(&self.code, test).is_some()
    }

    /// The tests that cannot grade a solution fairly, each with the reason. `words` are those of
    /// the solution that the agent cannot read anywhere.
    pub fn unfit_tests(
        &self,
        ids: &Ids,
        breakage: &Breakage,
        solved: &Solved,
        functions: &BTreeSet<PieceId>,
        words: BTreeSet<String>,
    ) -> BTreeMap<String, String> {
        let failing = self.tests_among(&breakage.failing);
        let solution = Solution {
            words,
            has_function: &|id| functions.contains(&id),
        };
        // The numbers in the ids of a function's other cases may come from the solution too.
        let mut shaped = ids.shaped_by(&solution, &failing);
        let vanished = failing
            .iter()
            .filter(|test| breakage.vanished.contains(&test.id));
        shaped.extend(vanished.map(|test| function_id(test)));

        let mut unfit = self.set_aside_reaching(functions);
        let mut graded = [failing, self.tests_among(&breakage.guards)].concat();
        for test in graded.extract_if(.., |test| shaped.contains(function_id(test))) {
            unfit.insert(test.id.clone(), ID_FROM_SOLUTION.to_owned());
        }
        unfit.extend(self.prying_tests(solved, &graded));
        unfit
    }

    /// The traced tests with these ids, in the order of their run.
    pub fn tests_among(&self, ids: &[String]) -> Vec<&TracedTest> {
        super::probe::among(&self.baseline.trace.tests, ids)
    }

    /// What the grader puts back within source files, with the doctests of those that are chosen.
    pub fn originals(&self, is_chosen: impl Fn(&str) -> bool) -> Originals {
        let doctests = self.baseline.reads.doctests.iter().filter(|(_, found)| {
            let is_laid_over = self.suite.files.contains(&found.path);
            is_chosen(&found.path) && !is_laid_over && !found.docstrings.is_empty()
        });
        Originals {
            helpers: self.helper_modules.clone(),
            doctests: doctests
                .map(|(module, found)| (module.clone(), found.docstrings.clone()))
                .collect(),
            skipped_subtests: Some(self.baseline.skipped_subtests.clone()),
        }
    }

    /// The tests that read a private name of the solution, each with that reason. They could be
    /// passed only by guessing how it is built.
    pub fn prying_tests(
        &self,
        solved: &Solved,
        graded: &[&TracedTest],
    ) -> BTreeMap<String, String> {
        let ids: Vec<_> = graded.iter().map(|test| &test.id).collect();
        let unstated_names = Knowledge::of(solved, "", &ids).names;
        let private_names = unstated_names
            .iter()
            .filter(|unstated| unstated.name.starts_with('_'));
        let users: BTreeSet<_> = private_names
            .flat_map(|private| private.users.iter().flatten())
            .collect();
        graded
            .iter()
            .filter(|test| users.contains(&test.name) && self.is_function(test))
            .map(|test| {
                (
                    test.id.clone(),
                    "it uses a private name of the solution".into(),
                )
            })
            .collect()
    }

    pub fn test_files(&self) -> Tree {
        self.tree().filter(|path| self.suite.files.contains(path))
    }

    pub fn checks(&self, tests: &GradedTests, originals: Originals) -> Checks<'a> {
        let failing: BTreeSet<_> = tests.fail_to_pass.iter().collect();
        let functions = self.baseline.trace.tests.iter().filter(|test| {
            failing.contains(&test.id) && test.is_function && test.id.starts_with(&test.file)
        });
        let environment = &self.prepared.environment;
        let plan = PytestPlan {
            test_folders: self.suite.folders.iter().cloned().collect(),
            tripwire_files: functions.map(|test| test.file.clone()).collect(),
            runner: PytestSettings::new(&environment.recipe, originals),
            package: None,
        };
        Checks::Pytest {
            environment: environment.clone().into(),
            plan: plan.into(),
            test_files: self.test_files(),
        }
    }
}
