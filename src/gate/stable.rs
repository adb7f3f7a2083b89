//! Gate `stable`: both results repeat, with the same test ids, under another hash seed, clock and
//! time zone.

use anyhow::Result;

use super::{Gate, Judgement, Subject, empty, solution};
use crate::grading::Circumstances::Shifted;
use crate::task::{Finding, Stop};

pub(super) const GATE: Gate = Gate {
    name: "stable",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let mut objection = shifted_solution_failure(subject)?.map(Finding::SolutionFails);
    if objection.is_none() && !subject.known.shifted_empty_run {
        objection = empty::objection(subject, Shifted)?;
    }
    Ok(Judgement::unless(
        objection.map(|finding| Finding::Unstable(finding.into())),
    ))
}

fn shifted_solution_failure(subject: &Subject) -> Result<Option<String>> {
    let run = || solution::failure(subject, Shifted);
    // Tasks share a run only if it passed, since one flaky run must not condemn them all.
    if let Some(key) = &subject.known.shifted_solution_key
        && subject
            .cache
            .value("shifted", key, || Ok(run()?.is_none()))?
    {
        return Ok(None);
    }
    run()
}
