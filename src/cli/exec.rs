//! `taskmine exec`

use std::path::PathBuf;

use anyhow::Result;

use super::{EXEC_FAILED, Global};
use crate::config::Flags;
use crate::fault::fail;
use crate::patch;
use crate::task::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// The task's folder
    task: PathBuf,
    /// A folder from `taskmine checkout`, which the command may change [default: a copy that is thrown away]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The command, which runs in /testbed with no network
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let task = Task::read(&arguments.task)?;
    let machine = global.machine(&global.config(Flags::default())?)?;
    let scratch = machine.cache.scratch()?;
    let workspace = match &arguments.workspace {
        Some(folder) if folder.is_dir() => fs_err::canonicalize(folder)?,
        Some(folder) => fail!(Usage, "{} is not a folder; make it with `taskmine checkout`", folder.display()),
        None => patch::check_out(&task.workspace()?, scratch.path()).map(|()| scratch.path().to_owned())?,
    };
    let (environment, megabytes) = (task.whole_environment(&machine)?, task.evidence.environment.memory_megabytes);
    let code = machine.sandbox.attach(&*environment, &workspace, &arguments.command, megabytes)?;
    Ok(u8::try_from(code).unwrap_or(EXEC_FAILED))
}
