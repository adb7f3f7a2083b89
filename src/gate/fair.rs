//! Gate `fair`: all that the hidden tests rely on is in the statement or the workspace.

use super::{Gate, Judgement, Subject};
use crate::task::{Finding, Stop};

pub(super) const GATE: Gate = Gate {
    name: "fair",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let needs = subject.examiner.needs(&subject.task.statement()?)?;
    let objection = needs.unmet.into_iter().next().map(Finding::Unstated);
    Ok(Judgement {
        objection,
        figures: needs.figures,
    })
}
