//! Runs `check-examples` on the reference solution, as an agent who has solved the task would.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{Failure, Status};
use crate::base::text;
use crate::environment::Machine;
use crate::sandbox::Job;
use crate::task::{Finding, Need, Stop, Task};

const SCRIPT: &str = "./check-examples --json > ../logs/examples.json";

#[derive(Deserialize)]
struct Printed {
    status: Status,
    failures: Vec<Failure>,
    message: Option<String>,
}

/// The examples and tests that differ, each with its message.
pub fn differing(machine: &Machine, task: &Task) -> Result<BTreeMap<String, String>, Stop> {
    let Some(examples) = task.examples()? else {
        return Ok(BTreeMap::new());
    };
    let (solved, _) = task.solved()?;
    let seconds = task.plan()?.seconds();
    let megabytes = task.evidence.environment.memory_megabytes;
    let job = Job::new(SCRIPT, &solved, &examples, seconds, megabytes);
    let environment = task.whole_environment(machine)?;
    let finished = machine.sandbox.run(&*environment, &job)?;

    let printed = finished.logs.bytes("examples.json").unwrap_or_default();
    let cause = match serde_json::from_slice::<Printed>(printed) {
        Ok(printed) if printed.status == Status::Resolved => return Ok(BTreeMap::new()),
        Ok(printed) if printed.message.is_none() => {
            let failures = printed.failures.into_iter();
            return Ok(failures.map(|each| (each.test, each.message)).collect());
        }
        Ok(printed) => printed.message.unwrap_or_default(),
        Err(_) => finished.output,
    };
    // The machine may be to blame, so the drop must not be remembered.
    machine.cache.note_doubt();
    let cause = text::last_lines(&cause, 1);
    let complaint = format!("`check-examples` fails on the reference solution: {cause}");
    Err(Finding::Unstated(Need::Other(complaint)).into())
}
