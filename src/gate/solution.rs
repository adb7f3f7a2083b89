//! Gate `solution`: the reference solution passes every graded test.

use anyhow::Result;

use crate::environment::Machine;
use crate::grading;
use crate::grading::{Circumstances, Status, Submission};
use crate::task::{GateResult, Task};

pub fn check(machine: &Machine, task: &Task, circumstances: Circumstances) -> Result<GateResult> {
    let (plan, evidence) = (task.plan()?, &task.evidence);
    if (&plan.fail_to_pass, &plan.pass_to_pass) != (&evidence.fail_to_pass, &evidence.pass_to_pass) {
        return Ok(GateResult::unless(Some("the grader's tests are not those of the evidence".into())));
    }
    let verdict = grading::run(machine, task, &Submission::Solution, circumstances)?;
    Ok(GateResult::unless((verdict.status != Status::Resolved).then(|| verdict.reason())))
}
