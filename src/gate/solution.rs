//! Gate `solution`: the reference solution passes every graded test.

use anyhow::Result;

use super::{Gate, Judgement, Subject};
use crate::grading::{Circumstances, Status, Submission};
use crate::task::{Finding, Stop};

pub(super) const GATE: Gate = Gate {
    name: "solution",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let find = || Ok(failure(subject, Circumstances::Standard)?.map(Finding::SolutionFails));
    Ok(Judgement::unless(
        subject.unless_shown_by_alike(GATE.name, find)?,
    ))
}

/// Why the reference solution is not resolved, if it is not.
pub(super) fn failure(subject: &Subject, circumstances: Circumstances) -> Result<Option<String>> {
    let plan = subject.task.plan()?;
    let evidence = &subject.task.evidence;
    if plan.fail_to_pass != evidence.fail_to_pass || plan.pass_to_pass != evidence.pass_to_pass {
        return Ok(Some(
            "the grader's tests are not those of the evidence".into(),
        ));
    }
    let verdict = subject.grade(&Submission::Solution, circumstances)?;
    Ok((verdict.status != Status::Resolved).then(|| verdict.reason()))
}
