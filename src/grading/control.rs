//! The reference solution as a control: it shows that a task can be solved here, and how long that
//! takes.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{Circumstances, Status, Submission, Verdict, once};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::environment::Machine;
use crate::task::Task;

const BUCKET: &str = "controls";
const SECONDS_PER_DAY: i64 = 24 * 3600;

/// Runs the reference now, and gives its time. If it fails, no submission could have passed, which
/// is an error.
pub fn run(machine: &Machine, task: &Task) -> Result<Duration> {
    let outcome = once::run(
        machine,
        task,
        &Submission::Solution,
        Circumstances::Standard,
    );
    note(machine, task, outcome.as_ref().ok())?;
    let verdict = outcome?;
    if verdict.status == Status::Resolved {
        return Ok(verdict.took);
    }
    let proven_on = &task.evidence.environment.architecture;
    let advice = if proven_on != std::env::consts::ARCH {
        format!("grade it on {proven_on}")
    } else if verdict.status == Status::Timeout {
        "give it more time with [limits] suite_seconds or `grade --timeout`, or run fewer jobs"
            .to_owned()
    } else {
        "run `taskmine doctor` and `taskmine verify`".to_owned()
    };
    fail!(
        Machine,
        "there is no verdict, since the task's own solution fails here ({}); {advice}",
        verdict.reason()
    )
}

/// The reference's time, if its last run under these conditions passed.
pub fn recall(machine: &Machine, task: &Task) -> Result<Option<Duration>> {
    Ok(machine.cache.stored(BUCKET, &key(machine, task)?).flatten())
}

/// Keeps what a run of the reference has shown, be it that it gave no verdict.
pub fn note(machine: &Machine, task: &Task, verdict: Option<&Verdict>) -> Result<()> {
    let took = verdict
        .filter(|verdict| verdict.status == Status::Resolved)
        .map(|verdict| verdict.took);
    machine.cache.store(BUCKET, &key(machine, task)?, &took)
}

/// The evidence is left out, so that the run in mining counts for the finished task.
fn key(machine: &Machine, task: &Task) -> Result<String> {
    let files = Digest::default()
        .with(task.grader().digest())
        .with(task.given_files().digest())
        .with(task.solution()?);
    let sandbox = (
        machine.sandbox.name(),
        &machine.base_image,
        &task.evidence.environment,
    );
    Ok(files.with_json(&sandbox).with_json(&conditions()).hex())
}

/// What may differ between two uses of one cache: the machine, its cores, the limits of processes,
/// and the day.
fn conditions() -> impl serde::Serialize {
    let system = ["/proc/sys/kernel/random/boot_id", "/proc/self/limits"]
        .map(|path| std::fs::read_to_string(path).ok());
    let host = nix::unistd::gethostname().ok();
    let cores = std::thread::available_parallelism().ok();
    (
        system,
        host,
        cores,
        Timestamp::now().as_second() / SECONDS_PER_DAY,
    )
}
