//! Gate `solution`: the reference solution passes every graded test.

use anyhow::Result;

use crate::grade::{self, Circumstances, Status, Submission};
use crate::machine::Machine;
use crate::task::{Gate, Task};

pub fn check(machine: &Machine, task: &Task, circumstances: Circumstances) -> Result<Gate> {
    let (plan, evidence) = (task.plan()?, &task.evidence);
    if (&plan.fail_to_pass, &plan.pass_to_pass) != (&evidence.fail_to_pass, &evidence.pass_to_pass) {
        return Ok(Gate::unless(Some("the grader's tests are not those of the evidence".into())));
    }
    let verdict = grade::run(machine, task, &Submission::Solution, circumstances)?;
    Ok(Gate::unless((verdict.status != Status::Resolved).then(|| verdict.reason())))
}
