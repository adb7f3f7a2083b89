//! Gate `fair`: all that a graded check demands is shown by something that the agent can read and
//! run.

use super::{Gate, Judgement, Subject};
use crate::task::{Finding, Stop};

pub(super) const GATE: Gate = Gate {
    name: "fair",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let mut needs = subject.examiner.needs(&subject.task.statement()?)?;
    let objection = match needs.unmet.into_iter().next() {
        Some(need) => Some(Finding::Unstated(need)),
        None => subject.unless_shown_by_alike(GATE.name, || misleading_examples(subject))?,
    };
    let list = subject.task.check_list()?;
    if !list.checks.is_empty() {
        needs.figures["examples"] = list.examples().count().into();
        needs.figures["hidden_checks"] = list.hidden().count().into();
    }
    Ok(Judgement {
        objection,
        figures: needs.figures,
    })
}

/// What fails in the agent's own run even with the solution can tell the agent nothing.
fn misleading_examples(subject: &Subject) -> Result<Option<Finding>, Stop> {
    let mut differing = subject.examiner.try_examples()?;
    for message in differing.values_mut() {
        *message = "it fails in the agent's own run of the examples".into();
    }
    Ok((!differing.is_empty()).then_some(Finding::UnfitTests(differing)))
}
