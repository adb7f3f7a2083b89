//! `taskmine exec`

use std::path::PathBuf;

use anyhow::Result;

use super::output::warn;
use super::{EXEC_FAILED, EXEC_TIMED_OUT, Global, limits};
use crate::base::fault::fail;
use crate::base::patch;
use crate::base::process::Ending;
use crate::base::tree::Tree;
use crate::config::Flags;
use crate::environment::Machine;
use crate::kind::agent::domain::BESIDE;
use crate::sandbox::{GitSettings, Job, SET_ASIDE};
use crate::task::{Grader, Task};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task's folder
    task: PathBuf,
    /// A folder from `taskmine checkout`, which the command may change [default: a copy that is
    /// thrown away]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// End the command after this time, with exit code 124 [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The command, which runs in /testbed with no network
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config_for_workspace(Flags::default(), arguments.workspace.as_deref())?;
    limits::name_unused_in_exec(&config);
    let task = Task::read(&arguments.task)?.with_limits_of(&config)?;
    let machine = global.machine(&config)?;
    let scratch = machine.cache.scratch()?;
    let workspace = match &arguments.workspace {
        Some(folder) if folder.is_dir() => fs_err::canonicalize(folder)?,
        Some(folder) => fail!(
            Usage,
            "{} is not a folder; make it with `taskmine checkout`",
            folder.display()
        ),
        None => {
            patch::check_out(task.workspace()?, scratch.path())?;
            scratch.path().to_owned()
        }
    };
    let seconds = arguments.timeout.unwrap_or(u32::MAX);
    let job = job(&machine, &task, seconds)?;
    let git_settings = arguments
        .workspace
        .as_ref()
        .map(|_| GitSettings::read(&workspace));
    let ending = machine.sandbox.attach(
        &*task.agent_environment(&machine)?,
        &workspace,
        &arguments.command,
        &job,
    );
    // The settings are restored even if the command was interrupted.
    if let Some(settings) = &git_settings {
        restore(settings, global)?;
    }
    match ending? {
        Ending::Exited(code) => Ok(u8::try_from(code).unwrap_or(EXEC_FAILED)),
        Ending::TimedOut => {
            warn!("error: the command did not end within {seconds} s");
            Ok(EXEC_TIMED_OUT)
        }
    }
}

/// A job that runs its arguments as the agent would, with the task's sidecar if it has one.
pub(super) fn job(machine: &Machine, task: &Task, seconds: u32) -> Result<Job> {
    let mut script = r#"exec "$@""#;
    let mut tests = Tree::default();
    if task.evidence.grader == Grader::Conversations {
        script = BESIDE;
        tests = task.grader().filter(|path| path.ends_with(".py"));
        tests.graft("", &task.sidecar());
    }
    let megabytes = task.evidence.environment.memory_megabytes;
    let mut job = Job::new(script, &Tree::default(), &tests, seconds, megabytes);
    job.relay = machine.model_relay(task.evidence.uses_models())?;
    Ok(job)
}

fn restore(git_settings: &GitSettings, global: &Global) -> Result<()> {
    for path in git_settings.restore()?.iter().filter(|_| !global.quiet) {
        warn!(
            "warning: your own git could run what the command wrote to {path:?}, so that now ends \
             in .{SET_ASIDE}"
        );
    }
    Ok(())
}
