//! Gate `honest`: no stub passes more than half of the fail-to-pass tests.

use anyhow::Result;
use serde_json::json;

use super::Subject;
use crate::task::Gate;

pub fn check(subject: &Subject) -> Result<Gate> {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(Gate::unless(Some(reason.clone()))),
    };
    // A test that could not take part might pass with any stub.
    let total = subject.task.evidence.fail_to_pass.len();
    let untried = total.saturating_sub(trial.tests);
    let best = trial.stubs.iter().find(|(_, result)| 2 * (result.passed + untried) > total);
    let reason = best.map(|(stub, result)| match untried {
        0 => format!("the stub `{stub}` passes {} of {total} tests", result.passed),
        _ => {
            format!("the stub `{stub}` passes {} of {total} tests, and {untried} cannot be tried alone", result.passed)
        }
    });
    Ok(Gate::unless(reason).with(json!({"stubs": trial.stubs})))
}
