//! The gates. Each reads nothing but the task, so mining and `verify` prove the same thing.

mod empty;
mod solution;
mod stable;

use std::collections::BTreeMap;

use anyhow::Result;

pub use self::stable::Repeats;
use crate::fault::Blame;
use crate::grade::Circumstances::Standard;
use crate::machine::Machine;
use crate::task::{Gate, Task};

/// A task whose gates all held. Nothing else can be added to a set.
pub struct Proven(Task);

pub struct Failed {
    pub gate: String,
    pub reason: String,
}

/// Runs the gates in order of cost, up to the first that fails.
pub fn examine(machine: &Machine, task: &Task, repeats: &Repeats) -> Result<BTreeMap<String, Gate>> {
    let gates: [(&str, &dyn Fn() -> Result<Gate>); 3] = [
        ("solution", &|| solution::check(machine, task, Standard)),
        ("empty", &|| empty::check(machine, task, Standard)),
        ("stable", &|| stable::check(machine, task, repeats)),
    ];
    let mut results = BTreeMap::new();
    for (name, check) in gates {
        let gate = match check() {
            Err(damage) if Blame::of(&damage) == Blame::Usage => Gate::unless(Some(format!("{damage:#}"))),
            checked => checked?,
        };
        let passed = gate.passed;
        results.insert(name.to_owned(), gate);
        if !passed {
            break;
        }
    }
    Ok(results)
}

pub fn prove(machine: &Machine, mut task: Task, repeats: &Repeats) -> Result<Result<Proven, Failed>> {
    task.evidence.gates = examine(machine, &task, repeats)?;
    Ok(first_failure(&task.evidence.gates).map_or(Ok(Proven(task)), Err))
}

pub fn first_failure(gates: &BTreeMap<String, Gate>) -> Option<Failed> {
    let (name, gate) = gates.iter().find(|(_, gate)| !gate.passed)?;
    Some(Failed { gate: name.clone(), reason: gate.reason.clone().unwrap_or_default() })
}

impl std::ops::Deref for Proven {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.0
    }
}
