//! Gate `strong`: the fail-to-pass tests notice enough of the small faults that are put into the
//! solution.

use serde_json::json;

use super::{Gate, Judgement, Subject};
use crate::task::{Finding, Standard, Stop};

pub(super) const GATE: Gate = Gate {
    name: "strong",
    judge,
};

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let Standard {
        floor,
        seed,
        ref spared,
    } = subject.standard;
    let score = subject.examiner.try_mutants()?;
    let mut figures = json!({
        "killed": score.killed,
        "killed_outside": score.killed_outside,
        "killed_hidden": score.killed_hidden,
        "mutants": score.mutants(),
        "survivors": score.survivors,
        "floor": floor,
        "seed": seed,
        "spared": spared,
    });
    if let Some(coverage) = score.coverage {
        figures["lines"] = coverage.lines.into();
        figures["lines_covered"] = coverage.covered.into();
    }
    // A solution without mutants counts as untested.
    let killed_share = score.killed as f64 / score.mutants().max(1) as f64;
    let objection = (killed_share < floor).then_some(Finding::Weak { score, floor });
    Ok(Judgement { objection, figures })
}
