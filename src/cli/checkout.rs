//! `taskmine checkout`

use std::path::PathBuf;

use anyhow::Result;

use super::output::{quoted, warn};
use super::{Global, YES, output};
use crate::base::fault::fail;
use crate::base::patch;
use crate::task::{Grader, Task};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task's folder
    task: PathBuf,
    /// A new or empty folder
    dir: PathBuf,
}

pub fn main(Arguments { task: folder, dir }: &Arguments, global: &Global) -> Result<u8> {
    let task = Task::read(folder)?;
    let workspace = task.workspace()?;
    if dir.exists() && !std::fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none()) {
        fail!(
            Usage,
            "{} is in use; give a new or empty folder",
            dir.display()
        );
    }
    if let Err(error) = fs_err::create_dir_all(dir) {
        fail!(Usage, "{error}; give a folder that you can write");
    }
    patch::check_out(workspace, dir)?;
    if global.json {
        output::json(
            &serde_json::json!({"task": task.evidence.id, "workspace": dir.to_string_lossy()}),
        )?;
    } else if !global.quiet {
        let command = match task.evidence.grader {
            Grader::Scenarios => "sh -c 'start-service & sh'",
            Grader::Conversations => "python practice.py",
            Grader::Suite | Grader::Pytest if task.evidence.has_format_1_grader() => "sh",
            Grader::Suite | Grader::Pytest => "check-examples",
        };
        let statement = quoted(&folder.join("instruction.md"));
        let task = quoted(folder);
        let dir = quoted(dir);
        warn!("The statement is {statement}. Edit the files in {dir}, then:");
        warn!(
            "  taskmine exec {task} --workspace {dir} -- {command}\n  taskmine grade {task} \
             --workspace {dir}"
        );
    }
    Ok(YES)
}
