//! Gate `empty`: the untouched workspace fails every fail-to-pass test and passes every
//! pass-to-pass test.

use anyhow::Result;

use super::{Gate, Judgement, Subject};
use crate::grading::{Circumstances, Status, Verdict};
use crate::task::{Evidence, Finding, Stop};

pub(super) const GATE: Gate = Gate {
    name: "empty",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let find = || Ok(objection(subject, Circumstances::Standard)?);
    Ok(Judgement::unless(
        subject.unless_shown_by_alike(GATE.name, find)?,
    ))
}

pub(super) fn objection(
    subject: &Subject,
    circumstances: Circumstances,
) -> Result<Option<Finding>> {
    let unsolved = subject.examiner.unsolved()?;
    let verdict = subject.grade(&unsolved.submission, circumstances)?;
    let objection = match &verdict.message {
        Some(refusal) if !unsolved.is_refused => Some(Finding::UnsolvedDiffers(refusal.clone())),
        _ => unplanned_result(&verdict, &subject.task.evidence),
    };
    // The machine may be to blame, so the drop must not be remembered.
    if objection.is_some() && verdict.is_cut_short() {
        subject.cache.note_doubt();
    }
    Ok(objection)
}

fn unplanned_result(verdict: &Verdict, evidence: &Evidence) -> Option<Finding> {
    let failed = verdict.failed_tests();
    if let Some(test) = evidence
        .fail_to_pass
        .iter()
        .find(|test| !failed.contains(test))
    {
        return Some(Finding::PassesUnsolved(test.clone()));
    }
    if let Some(test) = evidence
        .pass_to_pass
        .iter()
        .find(|test| failed.contains(test))
    {
        return Some(Finding::UnsolvedDiffers(format!(
            "{test} fails without the solution"
        )));
    }
    let status = verdict.status;
    (status != Status::Unresolved)
        .then(|| Finding::UnsolvedDiffers(format!("the untouched workspace is {status}")))
}
