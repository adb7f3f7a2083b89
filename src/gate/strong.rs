//! Gate `strong`: the fail-to-pass tests notice enough of the small faults that are put into the solution.

use anyhow::Result;
use serde_json::json;

use super::{Standard, Subject};
use crate::task::GateResult;

pub fn check(subject: &Subject) -> Result<GateResult> {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(GateResult::unless(Some(reason.clone()))),
    };
    let survivors: Vec<_> = trial.survivors.iter().map(|(path, line, kind)| format!("{path}:{line} {kind}")).collect();
    let mut gate = judge(&subject.standard, trial.killed, &survivors);
    gate.findings.extend([("lines".into(), json!(trial.lines)), ("lines_covered".into(), json!(trial.lines_covered))]);
    Ok(gate)
}

pub fn judge(Standard { floor, seed, spared, .. }: &Standard, killed: usize, survivors: &[String]) -> GateResult {
    let mutants = killed + survivors.len();
    let is_weak = (killed as f64 / mutants.max(1) as f64) < *floor;
    GateResult::unless(is_weak.then(|| format!("the tests kill {killed} of {mutants} mutants"))).with(json!({
        "killed": killed, "mutants": mutants, "survivors": survivors, "floor": floor, "seed": seed, "spared": spared,
    }))
}
