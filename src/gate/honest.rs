//! Gate `honest`: no stub, and no re-export of the original, passes more than half of the fail-to-pass tests.

use anyhow::Result;
use serde_json::json;

use super::Subject;
use crate::grade::{self, Circumstances, Submission};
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
    let mut stubs = json!(trial.stubs);
    let Some(package) = subject.task.plan()?.package.filter(|_| reason.is_none()) else {
        return Ok(Gate::unless(reason).with(json!({"stubs": stubs})));
    };
    let submission = Submission::Workspace(package.re_export()?);
    let passed = grade::run(subject.machine, &subject.task, &submission, Circumstances::Standard)?.fail_to_pass.passed;
    stubs["re-export"] = json!({"passed": passed, "failed": total - passed});
    let reason = (2 * passed > total).then(|| format!("re-exporting the original passes {passed} of {total} tests"));
    Ok(Gate::unless(reason).with(json!({"stubs": stubs})))
}
