//! `taskmine work`, which does one job on a node. It reads the job, and prints messages.

use std::io::{BufRead as _, Write as _};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;

use super::wire::{Job, Message, Mining, Wishes};
use crate::base::cache::Cache;
use crate::base::fault::{Blame, fail};
use crate::base::interrupt;
use crate::base::size_limits::OWN_LIMITS;
use crate::config::Flags;
use crate::copies::novelty::Excluded;
use crate::environment::Machine;
use crate::grading::Submission;
use crate::pipeline::task_set::TaskSet;
use crate::pipeline::{Event, Executor as _, LocalExecutor, Order};
use crate::source::Packed;
use crate::task::Task;
use crate::{grading, source};

/// An error means that another try, or another node, may do better.
pub fn work() -> Result<()> {
    let (wishes, excluded): (Wishes, Excluded) = read()?;
    let job = read()?;
    std::thread::spawn(|| {
        // The input ends when Ray's worker dies, and then nobody waits for the job.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        interrupt::raise();
    });
    send(&Message::Begun)?;
    let cache = Cache::open()?;
    let scratch = cache.scratch()?;
    match job {
        Job::Mine(mining) => mine(*mining, wishes, &excluded, scratch.path()),
        Job::Grade { task, patch } => judge(&task, &patch, wishes, scratch.path()),
    }
}

fn mine(mining: Mining, general: Wishes, excluded: &Excluded, folder: &Path) -> Result<()> {
    let Mining {
        spec,
        wishes,
        parcel,
        held,
        mined,
        cores,
        tokens,
    } = mining;
    let flags = || {
        let mut flags = Flags::default();
        flags.set("run", "jobs", Some(cores));
        flags.set("model", "max_tokens", Some(tokens));
        flags
    };
    let general = general.open(&folder.join("general"), flags())?;
    let settings = &wishes.open(&folder.join("own"), flags())?;
    let machine = Machine::open(&general)?.for_mining();
    let set = TaskSet::open(&folder.join("set"))?;
    set.assume(held);
    let snapshot = parcel
        .map(|parcel| parcel.open(&folder.join("history")))
        .transpose()?;

    let here = LocalExecutor::new(&machine, &general, &set, excluded)?;
    let unsent = OnceLock::new();
    let pass_on = |event| {
        if let Event::Kept { id, is_new: true } = &event {
            let files = Packed::of(&source::read_workspace(&set.folder(id), OWN_LIMITS)?)?;
            // The user's side tells of it, since only that knows whether its set takes the task.
            return send(&Message::Task {
                id: id.clone(),
                files,
            });
        }
        send(&Message::Event(event))
    };
    let order = Order {
        number: 0,
        spec: &spec,
        settings,
        snapshot,
        mined,
    };
    let record = here.mine(order, &|event| {
        drop(pass_on(event).map_err(|error| unsent.set(error)))
    });
    unsent.into_inner().map_or(Ok(()), Err)?;
    interrupt::check()?;
    let failure = record.reason.clone().filter(|_| record.is_undone());
    send(&Message::Mined(record.into(), here.usage()))?;
    failure.map_or(Ok(()), |reason| Err(Blame::Machine.error(reason)))
}

fn judge(task: &Packed, patch: &Packed, wishes: Wishes, folder: &Path) -> Result<()> {
    let machine = Machine::open(&wishes.open(&folder.join("general"), Flags::default())?)?;
    task.tree()?.write(&folder.join("task"))?;
    let submission = Submission::Patch(patch.bytes()?);
    match Task::read(&folder.join("task"))
        .and_then(|task| grading::grade(&machine, &task, &submission))
    {
        Err(error) if matches!(Blame::of(&error), Blame::Machine | Blame::Interrupted) => {
            Err(error)
        }
        outcome => send(&Message::Graded(Box::new(
            outcome.map_err(|error| (Blame::of(&error), format!("{error:#}"))),
        ))),
    }
}

fn read<T: serde::de::DeserializeOwned>() -> Result<T> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let Ok(value) = serde_json::from_str(&line) else {
        fail!(
            Usage,
            "this command is for Ray's workers; use `taskmine run --ray ADDRESS`"
        );
    };
    Ok(value)
}

fn send(message: &Message) -> Result<()> {
    Ok(writeln!(
        std::io::stdout().lock(),
        "{}",
        serde_json::to_string(message)?
    )?)
}
