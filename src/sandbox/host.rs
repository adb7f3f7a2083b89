//! What the sandboxes that run on this machine's own disk have in common.

use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{Finished, Job, relay};
use crate::base::cache::{Cache, Scratch};
use crate::base::process;
use crate::base::process::Ending;
use crate::base::size_limits::Limits;
use crate::source::read_workspace;

pub const FOLDERS: [&str; 4] = ["testbed", "tests", "logs", "tmp"];
const LOGS_LIMITS: Limits = Limits {
    max_bytes: 512 << 20,
    max_files: 10_000,
};

/// Lays out a job's files, as they will appear below `/`.
pub fn stage(cache: &Cache, job: &Job) -> Result<Scratch> {
    cache.check_room()?;
    let root = cache.scratch()?;
    job.files.write(root.path())?;
    for folder in FOLDERS {
        fs_err::create_dir_all(root.path().join(folder))?;
    }
    Ok(root)
}

pub fn run(cache: &Cache, mut command: Command, root: &Path, job: &Job) -> Result<Finished> {
    limit_memory(&mut command, job.megabytes);
    let started = Instant::now();
    let ran = relay::during(job.relay.as_ref(), &root.join("tests"), || {
        process::run(command, job.seconds)
    })?;
    let took = started.elapsed();
    cache.check_room()?;
    let logs = read_workspace(&root.join("logs"), LOGS_LIMITS)?;
    Ok(Finished {
        ending: ran.ending,
        output: ran.output,
        logs,
        took,
    })
}

pub fn attach(mut command: Command, root: &Path, job: &Job) -> Result<Ending> {
    limit_memory(&mut command, job.megabytes);
    if let Some((input, output)) = &job.pipes {
        command
            .stdin(input.try_clone()?)
            .stdout(output.try_clone()?);
    }
    relay::during(job.relay.as_ref(), &root.join("tests"), || {
        process::attach(command, job.seconds)
    })
}

fn limit_memory(command: &mut Command, megabytes: u32) {
    let lower = move || {
        let bytes = (u64::from(megabytes) << 20).min(getrlimit(Resource::RLIMIT_DATA)?.1);
        setrlimit(Resource::RLIMIT_DATA, bytes, bytes)?;
        Ok(setrlimit(Resource::RLIMIT_CORE, 0, 0)?)
    };
    // SAFETY: between fork and exec this makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(lower) };
}
