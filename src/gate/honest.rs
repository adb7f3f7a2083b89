//! Gate `honest`: no stub passes more than half of the fail-to-pass tests, and those that one passes earn no reward.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::Subject;
use crate::grading;
use crate::grading::{Circumstances, Submission};
use crate::task::GateResult;

const MAX_SHARE: f64 = 0.5;

/// What submissions that do no work make of a task's fail-to-pass tests.
pub struct Stubs {
    /// The tests that each stub passes.
    pub passed: BTreeMap<String, BTreeSet<String>>,
    /// The tests that could not take part, and might pass with any stub.
    pub untried: BTreeSet<String>,
    /// The tests that variants of the stubs pass. They earn nothing either, but do not lose the task.
    pub passed_by_variants: BTreeSet<String>,
    /// The most that one stub may pass.
    pub max_share: f64,
    /// What this kind of task calls its tests.
    pub noun: &'static str,
}

/// The inner error says why the stubs cannot be tried.
pub type Tried = Result<Result<Stubs, String>>;

pub fn check(subject: &Subject) -> Result<GateResult> {
    let stubs = match subject.stubs()? {
        Ok(stubs) => stubs,
        Err(reason) => return Ok(GateResult::unless(Some(reason.clone()))),
    };
    let total = subject.task.evidence.fail_to_pass.len();
    let tally = |passed: usize| json!({"passed": passed, "failed": total.saturating_sub(passed)});
    let tallies: BTreeMap<_, _> = stubs.passed.iter().map(|(name, tests)| (name, tally(tests.len()))).collect();
    let findings = json!({"stubs": tallies, "free_tests": stubs.free_tests().len()});
    Ok(GateResult::unless(stubs.complaint(total)).with(findings))
}

/// The gate for a finished task, whose plan must name every test that a stub passes.
pub fn check_with_plan(subject: &Subject) -> Result<GateResult> {
    let gate = check(subject)?;
    if !gate.passed || subject.task.evidence.has_first_grader() {
        return Ok(gate);
    }
    let (found, named) = (free_tests(subject)?, subject.task.plan()?.free_tests);
    let unnamed = found.difference(&named).next();
    let reason = unnamed.map(|test| format!("a stub would earn a reward for {test}, which `free_tests` does not name"));
    Ok(GateResult { findings: gate.findings, ..GateResult::unless(reason) })
}

/// The fail-to-pass tests that can be passed without doing the work.
pub fn free_tests(subject: &Subject) -> Result<BTreeSet<String>> {
    Ok(subject.stubs()?.map(Stubs::free_tests).unwrap_or_default())
}

/// The stubs of a task that pytest grades.
pub fn stubs(subject: &Subject) -> Tried {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(Err(reason.clone())),
    };
    let tests = &subject.task.evidence.fail_to_pass;
    let mut stubs = Stubs {
        untried: tests.iter().filter(|test| !trial.tests.contains(*test)).cloned().collect(),
        passed_by_variants: trial.passed_by_blunt_stubs.clone(),
        ..Stubs::of(trial.stubs.clone(), "tests")
    };
    let is_lost = stubs.complaint(tests.len()).is_some();
    if let Some(package) = subject.task.plan()?.package.filter(|_| !is_lost) {
        let submission = Submission::Workspace(package.re_export()?);
        let verdict = grading::run(subject.machine, &subject.task, &submission, Circumstances::Standard)?;
        let failed: BTreeSet<_> = verdict.failures.iter().map(|failure| &failure.test).collect();
        // A verdict without results, such as `tampered`, lists no failures.
        let has_passes = verdict.fail_to_pass.passed > 0;
        let passed = tests.iter().filter(|test| has_passes && !failed.contains(test));
        stubs.passed.insert("re-export".into(), passed.cloned().collect());
    }
    Ok(Ok(stubs))
}

impl Stubs {
    /// For stubs that were each tried on all fail-to-pass tests.
    pub fn of(passed: BTreeMap<String, BTreeSet<String>>, noun: &'static str) -> Self {
        Self { passed, untried: BTreeSet::new(), passed_by_variants: BTreeSet::new(), max_share: MAX_SHARE, noun }
    }

    fn free_tests(&self) -> BTreeSet<String> {
        let passed = self.passed.values().flatten();
        passed.chain(&self.untried).chain(&self.passed_by_variants).cloned().collect()
    }

    fn complaint(&self, total: usize) -> Option<String> {
        let is_too_many =
            |tests: &BTreeSet<String>| tests.union(&self.untried).count() as f64 > self.max_share * total as f64;
        let (name, tests) = self.passed.iter().find(|(_, tests)| is_too_many(tests))?;
        let complaint = format!("the stub `{name}` passes {} of {total} {}", tests.len(), self.noun);
        Some(match self.untried.len() {
            0 => complaint,
            untried => format!("{complaint}, and {untried} cannot be tried alone"),
        })
    }
}
