//! Gate `honest`: no stub, and no re-export of the original, passes more than half of the fail-to-pass tests.

use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::Result;
use serde_json::json;

use super::Subject;
use crate::grade::{self, Circumstances, Submission};
use crate::task::Gate;

pub const MAX_SHARE: f64 = 0.5;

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

/// For stubs that were each tried on all fail-to-pass tests, by how many they pass. `tests` is the word for those.
pub fn judge(subject: &Subject, stubs: &BTreeMap<impl Display, usize>, max_share: f64, tests: &str) -> Gate {
    let total = subject.task.evidence.fail_to_pass.len();
    let best = stubs.iter().find(|(_, passed)| **passed as f64 > max_share * total as f64);
    let tally = |passed: usize| json!({"passed": passed, "failed": total.saturating_sub(passed)});
    let tallies: BTreeMap<_, _> = stubs.iter().map(|(name, &passed)| (name.to_string(), tally(passed))).collect();
    Gate::unless(best.map(|(stub, passed)| format!("the stub `{stub}` passes {passed} of {total} {tests}")))
        .with(json!({"stubs": tallies}))
}
