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
    let objection = subject.unless_shown_by_alike(GATE.name, || shifted_objection(subject))?;
    Ok(Judgement::unless(
        objection.map(|finding| Finding::Unstable(finding.into())),
    ))
}

fn shifted_objection(subject: &Subject) -> Result<Option<Finding>, Stop> {
    let objection = shifted_solution_failure(subject)?.map(Finding::SolutionFails);
    if objection.is_none() && !subject.known.shifted_empty_run {
        return Ok(empty::objection(subject, Shifted)?);
    }
    Ok(objection)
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
