//! No sandbox, for a machine that is itself disposable. The variables are clean; the disk and the
//! network are open.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use super::{Environment, Finished, Job, Sandbox, WORKSPACE, host};
use crate::base::cache::Cache;
use crate::base::process::Ending;

pub struct Unconfined(pub Arc<Cache>);

impl Sandbox for Unconfined {
    fn name(&self) -> &'static str {
        "none"
    }

    fn readable_places(&self) -> &'static [&'static str] {
        &["packages"]
    }

    fn run(&self, environment: &dyn Environment, job: &Job) -> Result<Finished> {
        let root = host::stage(&self.0, job)?;
        let root = root.path();
        let mut command = shell(environment, &root.join("testbed"), &root.join("tmp"))?;
        command
            .arg(job.script)
            .current_dir(root.join("tests"))
            .env("TASKMINE_ROOT", root);
        command.envs(job.variables.iter().cloned());
        host::run(&self.0, command, root, job)
    }

    fn attach(
        &self,
        environment: &dyn Environment,
        workspace: &Path,
        words: &[String],
        job: &Job,
    ) -> Result<Ending> {
        let root = host::stage(&self.0, job)?;
        let mut command = shell(environment, workspace, &root.path().join("tmp"))?;
        command
            .args([job.script, "sh"])
            .args(words)
            .current_dir(workspace)
            .env("TASKMINE_ROOT", root.path());
        host::attach(command, root.path(), job)
    }
}

fn shell(environment: &dyn Environment, workspace: &Path, home: &Path) -> Result<Command> {
    let workspace = workspace.to_string_lossy();
    let usual = environment
        .variables()
        .into_iter()
        .map(|(name, value)| (name, value.replace(WORKSPACE, &workspace)));
    let unmounted = environment.on_host()?.unmounted.into_iter();
    let mut command = Command::new("/bin/sh");
    command
        .arg("-c")
        .env_clear()
        .envs(usual)
        .env("HOME", home)
        .env("TMPDIR", home);
    command.envs(unmounted.map(|(name, value)| (name, value.replace("{workspace}", &workspace))));
    Ok(command)
}
