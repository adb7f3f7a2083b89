//! Gate `stable`: both results repeat, with the same test ids, under another hash seed, clock and time zone.

use anyhow::Result;

use super::{empty, solution};
use crate::environment::Machine;
use crate::grading::Circumstances::Shifted;
use crate::task::{GateResult, Task};

/// The runs and searches that mining has made already. By default there are none.
#[derive(Default)]
pub struct Repeats {
    /// Whether the test lists come from a shifted run of exactly these tests on the untouched workspace.
    pub empty_is_known: bool,
    /// The same for all tasks that grade the same tests on the same solved files.
    pub solved: Option<String>,
    /// Whether the environment was searched for every function of the solution, and holds none.
    pub copies_are_known: bool,
}

pub fn check(machine: &Machine, task: &Task, repeats: &Repeats) -> Result<GateResult> {
    let repeat_solution = || solution::check(machine, task, Shifted);
    let mut gate = match &repeats.solved {
        Some(key) => machine.cache.value("repeats", key, repeat_solution)?,
        None => repeat_solution()?,
    };
    // One flaky run must not condemn every task that shares it.
    if !gate.passed && repeats.solved.is_some() {
        gate = repeat_solution()?;
    }
    if gate.passed && !repeats.empty_is_known {
        gate = empty::check(machine, task, Shifted)?;
    }
    Ok(gate)
}
