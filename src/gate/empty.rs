//! Gate `empty`: the untouched workspace fails every fail-to-pass test and passes every pass-to-pass test.

use std::collections::BTreeSet;

use anyhow::Result;

use super::service::Solved;
use crate::environment::Machine;
use crate::grading;
use crate::grading::{Circumstances, Status, Submission};
use crate::task::{GateResult, Task};

pub const PASSES_UNSOLVED: &str = " passes without the solution";

pub fn check(machine: &Machine, task: &Task, circumstances: Circumstances) -> Result<GateResult> {
    let verdict = grading::run(machine, task, &untouched(task)?, circumstances)?;
    let failed: BTreeSet<_> = verdict.failures.iter().map(|failure| &failure.test).collect();
    let passes = task.evidence.fail_to_pass.iter().find(|test| !failed.contains(test));
    let fails = task.evidence.pass_to_pass.iter().find(|test| failed.contains(test));
    // The grader says of an empty workspace that it cannot be installed.
    let is_empty = task.plan()?.package.is_some() && !task.workspace()?.contains("pyproject.toml");
    let reason = (verdict.message.clone().filter(|_| !is_empty))
        .or(passes.map(|test| format!("{test}{PASSES_UNSOLVED}")))
        .or(fails.map(|test| format!("{test} fails without the solution")))
        .or((verdict.status != Status::Unresolved).then(|| format!("the untouched workspace is {}", verdict.status)));
    if reason.is_some() && verdict.is_cut_short() {
        machine.cache.note_doubt();
    }
    Ok(GateResult::unless(reason))
}

/// A `deploy` task gets the files that its solution adds, or it would fail for want of a Dockerfile alone.
fn untouched(task: &Task) -> Result<Submission> {
    if task.plan()?.service.is_none_or(|it| it.deploy.is_none()) {
        return Ok(Submission::Empty);
    }
    let Solved { mut workspace, tree, .. } = Solved::of(task)?;
    workspace.graft("", &tree.filter(|path| !workspace.contains(path)));
    Ok(Submission::Workspace(workspace))
}
