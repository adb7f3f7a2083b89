//! Gate `strong`: the fail-to-pass tests notice enough of the small faults that are put into the solution.

use anyhow::Result;
use serde_json::json;

use super::{Standard, Subject};
use crate::task::Gate;

pub fn check(subject: &Subject) -> Result<Gate> {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(Gate::unless(Some(reason.clone()))),
    };
    let (killed, mutants, Standard { floor, seed, spared, .. }) =
        (trial.killed, trial.killed + trial.survivors.len(), &subject.standard);
    let is_weak = (killed as f64 / mutants.max(1) as f64) < *floor;
    let survivors: Vec<_> = trial.survivors.iter().map(|(path, line, kind)| format!("{path}:{line} {kind}")).collect();
    Ok(Gate::unless(is_weak.then(|| format!("the tests kill {killed} of {mutants} mutants"))).with(json!({
        "killed": killed, "mutants": mutants, "survivors": survivors, "floor": floor, "seed": seed, "spared": spared,
        "lines": trial.lines, "lines_covered": trial.lines_covered,
    })))
}
