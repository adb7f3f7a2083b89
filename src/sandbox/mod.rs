//! The only place that starts code from a repository or a submission.
//!
//! A job's files go in as a [`Tree`] and its `/logs` come out as one, so a sandbox needs no share
//! in the user's disk.

mod bubblewrap;
mod docker;
mod git_settings;
mod host;
mod host_packages;
mod none;
mod relay;
pub mod runtime;

use std::collections::BTreeMap;
use std::io::{PipeReader, PipeWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub use self::docker::{Blueprint, Engine};
pub use self::git_settings::{GitSettings, SET_ASIDE};
pub use self::relay::Relay;
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::tree::Tree;
use crate::config::{BuildNetwork, SandboxChoice, Settings};
use crate::source::Index;

pub const WORKSPACE: &str = "/testbed";

pub trait Sandbox: Send + Sync {
    fn name(&self) -> &'static str;

    /// The parts of an environment that a job can read, as a task's evidence names them.
    fn readable_places(&self) -> &'static [&'static str];

    /// Runs a job with no network. An error is the machine's, whatever the job did.
    fn run(&self, environment: &dyn Environment, job: &Job) -> Result<Finished>;

    /// Runs a job's script on the user's terminal, in `workspace` and with `words` as its
    /// arguments. Of the job's files it gets those below `tests/`; if it has any, it must keep
    /// them from the command.
    fn attach(
        &self,
        environment: &dyn Environment,
        workspace: &Path,
        words: &[String],
        job: &Job,
    ) -> Result<Ending>;
}

/// A language's tools and locked packages, in the form that a sandbox asks for.
pub trait Environment: Sync {
    /// The variables that the task's image sets.
    fn variables(&self) -> BTreeMap<String, String>;

    /// Names that lead to the loopback, besides `localhost`.
    fn hosts(&self) -> Vec<String> {
        Vec::new()
    }

    /// Installs it on this machine, once.
    fn on_host(&self) -> Result<Installed>;

    /// The task's image without its workspace.
    fn blueprint(&self) -> Result<Blueprint>;
}

/// How an installation on this machine is shown at the paths of the task's image.
#[derive(Default)]
pub struct Installed {
    /// A file or folder of the host, and its place. Later ones lie over earlier ones.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// A link's target, and its place.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Folders within the mounts that are shown empty.
    pub masks: Vec<PathBuf>,
    /// Variables that stand in for the mounts where there is no sandbox. `{workspace}` is
    /// replaced.
    pub unmounted: Vec<(String, String)>,
}

pub struct Job {
    /// Files below `testbed/`, `tests/` and `logs/`.
    pub files: Tree,
    /// A shell script, run in `/tests`.
    pub script: &'static str,
    pub variables: Vec<(&'static str, String)>,
    pub seconds: u32,
    pub megabytes: u32,
    /// Whether it gets the Docker engine's socket. Only the Docker sandbox can give it, and only
    /// to a grader.
    pub has_engine: bool,
    /// Answers the job's questions. Only the sandboxes on this machine's own disk have one.
    pub relay: Option<Relay>,
    /// What an attached job reads and writes, in the place of the user's terminal. Such a job
    /// serves actions, and is kept from their signals.
    pub pipes: Option<(PipeReader, PipeWriter)>,
    /// More empty folders that an attached job may write. Only bubblewrap gives them.
    pub folders: Vec<String>,
}

pub struct Finished {
    pub ending: Ending,
    pub output: String,
    pub logs: Tree,
    /// How long the job ran, without the time to install its environment.
    pub took: Duration,
}

/// Opens the chosen sandbox. `auto` falls back to Docker, with the reason, and never to running
/// without one.
pub fn open(
    settings: &Settings,
    cache: &Arc<Cache>,
    index: &Arc<Index>,
) -> Result<(Box<dyn Sandbox>, Option<String>)> {
    let bubblewrap = || bubblewrap::Bubblewrap::open(cache);
    let docker = || {
        docker::Docker::open(
            cache,
            index,
            settings.docker.build_network,
            settings.run.workers(),
        )
    };
    Ok(match settings.run.sandbox {
        SandboxChoice::Bubblewrap => (Box::new(bubblewrap()?), None),
        SandboxChoice::Docker => (Box::new(docker()?), None),
        SandboxChoice::None => (Box::new(none::Unconfined(Arc::clone(cache))), None),
        SandboxChoice::Auto => match bubblewrap() {
            Ok(sandbox) => (Box::new(sandbox), None),
            Err(reason) => match crate::base::interrupt::check().map(|()| docker())? {
                Ok(sandbox) => (Box::new(sandbox), Some(format!("{reason:#}"))),
                Err(second) => fail!(
                    Machine,
                    "there is no sandbox: {reason:#}. Or use Docker: {second:#}"
                ),
            },
        },
    })
}

pub fn open_docker(
    cache: &Arc<Cache>,
    index: &Arc<Index>,
    network: BuildNetwork,
    workers: usize,
) -> Result<Box<dyn Sandbox>> {
    Ok(Box::new(docker::Docker::open(
        cache, index, network, workers,
    )?))
}

impl Job {
    pub fn new(
        script: &'static str,
        workspace: &Tree,
        tests: &Tree,
        seconds: u32,
        megabytes: u32,
    ) -> Self {
        let mut files = Tree::default();
        files.graft("testbed/", workspace);
        files.graft("tests/", tests);
        Self {
            files,
            script,
            variables: Vec::new(),
            seconds,
            megabytes,
            has_engine: false,
            relay: None,
            pipes: None,
            folders: Vec::new(),
        }
    }
}
