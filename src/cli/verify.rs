//! `taskmine verify`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::output::{say, warn};
use super::progress::Counter;
use super::{Global, MACHINE_FAILED, NO, YES, limits, output};
use crate::base::fault::Blame;
use crate::base::interrupt;
use crate::base::text::count;
use crate::config::{Config, Flags};
use crate::environment::Machine;
use crate::task::{Depth, GateResult, Task};
use crate::{gate, task};

#[derive(clap::Args)]
pub struct Arguments {
    /// Task folders or task sets
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Test runs at a time [default: one more than there are cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<u32>,
}

#[derive(Serialize)]
struct Verification {
    task: String,
    /// Null when the machine failed.
    passed: Option<bool>,
    reason: Option<String>,
    gates: BTreeMap<String, GateResult>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let mut flags = Flags::default();
    flags.set("run", "jobs", arguments.jobs);
    let config = global.config(flags)?;
    limits::name_unused_in_grading(&config);
    let folders = task::find(&arguments.paths)?;
    let machine = global.machine(&config)?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(config.settings.run.workers())
        .build()?;
    let counter = Counter::new(global, "verify", "repeating the gates", "tasks");
    counter.add(0, folders.len());
    let verify = |folder: &PathBuf| {
        let result = examine(&machine, &config, folder);
        interrupt::check()?;
        counter.add(1, folders.len());
        if !global.quiet {
            warn!(
                "{}: {}",
                result.task,
                if result.passed == Some(true) {
                    "holds"
                } else {
                    "does not hold"
                }
            );
        }
        Ok(result)
    };
    let results: Vec<_> = pool.install(|| {
        folders
            .par_iter()
            .with_max_len(1)
            .map(verify)
            .collect::<Result<_>>()
    })?;

    let holding = results
        .iter()
        .filter(|result| result.passed == Some(true))
        .count();
    if global.json {
        output::json(&results)?;
    } else {
        for result in &results {
            if let Some(reason) = &result.reason {
                say!("{}: {reason}", result.task);
            }
        }
        say!(
            "The gates hold on {holding} of {}.",
            count(results.len(), "task")
        );
    }
    if results.iter().any(|result| result.passed.is_none()) {
        return Ok(MACHINE_FAILED);
    }
    Ok(if holding == results.len() { YES } else { NO })
}

fn examine(machine: &Machine, config: &Config, folder: &Path) -> Verification {
    let name = folder
        .canonicalize()
        .ok()
        .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let task = name.unwrap_or_default();
    // The gates run on a damaged task too, since they show what an edit has done to it.
    let damage = task::inspect(folder, Depth::Thorough)
        .err()
        .map(|error| format!("{error:#}"));
    match Task::read_unchecked(folder)
        .and_then(|task| gate::verify(machine, task.with_limits_of(config)?))
    {
        Ok(gates) => {
            let failures = gates.iter().filter_map(|(name, gate)| {
                Some(format!("gate {name} fails: {}", gate.reason.as_ref()?))
            });
            let reason = damage
                .into_iter()
                .chain(failures)
                .reduce(|all, next| format!("{all}; {next}"));
            Verification {
                task,
                passed: Some(reason.is_none()),
                reason,
                gates,
            }
        }
        Err(_) if damage.is_some() => Verification {
            task,
            passed: Some(false),
            reason: damage,
            gates: BTreeMap::new(),
        },
        Err(error) => {
            let passed = (Blame::of(&error) != Blame::Machine).then_some(false);
            Verification {
                task,
                passed,
                reason: Some(format!("{error:#}")),
                gates: BTreeMap::new(),
            }
        }
    }
}
