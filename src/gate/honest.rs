//! Gate `honest`: no stub passes much of the fail-to-pass tests, and those that one passes earn no
//! reward. Some are passed by no cheat, since they are hidden and judged outside.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::{Gate, Judgement, Subject};
use crate::task::{Finding, Stop, StubScores, Task};

pub(super) const GATE: Gate = Gate {
    name: "honest",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let scores = subject.examiner.try_stubs()?;
    let total = subject.task.evidence.fail_to_pass.len();
    let is_judged_outside = subject.task.evidence.judged_outside;
    let mut complaint = too_successful(&scores, total);
    if complaint.is_none() && subject.is_finished {
        complaint = rewarded_stub(&scores, &subject.task)?;
    }

    let mut tallies = BTreeMap::new();
    for (name, passed) in &scores.passed {
        tallies.insert(
            name,
            json!({"passed": passed.len(), "failed": total.saturating_sub(passed.len())}),
        );
    }
    let free_tests = scores.free_tests(is_judged_outside).len();
    let figures = json!({"stubs": tallies, "free_tests": free_tests});
    let lack = scores.lack_of_hidden_checks(total);
    Ok(Judgement {
        objection: complaint
            .map(Finding::Undemanding)
            .or(lack.filter(|_| is_judged_outside)),
        figures,
    })
}

fn too_successful(scores: &StubScores, total: usize) -> Option<String> {
    let (name, passed) = scores.too_successful(total)?;
    let complaint = format!(
        "the stub `{name}` passes {} of {total} {}",
        passed.len(),
        scores.noun
    );
    Some(match scores.untried.len() {
        0 => complaint,
        untried => format!("{complaint}, and {untried} cannot be tried alone"),
    })
}

/// The plan must name every test that a stub passes, or the partial reward pays for it.
fn rewarded_stub(scores: &StubScores, task: &Task) -> Result<Option<String>> {
    // A plan in format 1 has no such list.
    if task.evidence.has_format_1_grader() {
        return Ok(None);
    }
    let named = task.plan()?.free_tests;
    let unnamed = scores
        .free_tests(task.evidence.judged_outside)
        .into_iter()
        .find(|test| !named.contains(test));
    Ok(unnamed.map(|test| {
        format!("a stub would earn a reward for {test}, which `free_tests` does not name")
    }))
}
