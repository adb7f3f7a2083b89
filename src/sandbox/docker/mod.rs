//! The Docker sandbox: the reference for all others, since it runs in the task's own image.

mod address;
mod attach;
mod container;
mod engine;
mod images;
mod stages;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;

use self::container::{Container, Shape};
pub use self::engine::Engine;
use self::engine::{OWNER_LABEL, RUN_LABEL};
pub use self::images::Blueprint;
use super::{Environment, Finished, Job, Sandbox};
use crate::base::cache::{Cache, Scratch};
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::sync::Hold as _;
use crate::base::text;
use crate::base::tree::Tree;
use crate::config::BuildNetwork;
use crate::sandbox::runtime;
use crate::source;
use crate::source::Index;

const JOB: &str = runtime::DOCKER_JOB;

pub struct Docker {
    /// Containers between jobs, oldest first.
    idle: Mutex<Vec<(Shape, Container)>>,
    /// One lock for each image, true once the engine is known to have it.
    built: Mutex<HashMap<String, Arc<Mutex<bool>>>>,
    engine: Arc<Engine>,
    cache: Arc<Cache>,
    index: Arc<Index>,
    network: BuildNetwork,
    max_idle: usize,
    /// Exists as long as this run, and is named by its containers.
    alive: Scratch,
}

impl Docker {
    pub fn open(
        cache: &Arc<Cache>,
        index: &Arc<Index>,
        network: BuildNetwork,
        workers: usize,
    ) -> Result<Self> {
        let engine = Arc::new(Engine::connect(cache)?);
        engine.remove_orphans()?;
        let alive = cache.scratch()?;
        Ok(Self {
            idle: Mutex::default(),
            built: Mutex::default(),
            engine,
            cache: Arc::clone(cache),
            index: Arc::clone(index),
            network,
            max_idle: 2 * workers,
            alive,
        })
    }

    fn image(&self, environment: &dyn Environment) -> Result<String> {
        let blueprint = environment.blueprint()?;
        let name = format!(
            "taskmine-environment:{}-{}",
            blueprint.digest(),
            self.engine.owner
        );
        let lock = Arc::clone(self.built.hold().entry(name.clone()).or_default());
        let mut is_built = lock.hold();
        if !*is_built {
            self.engine
                .build(&name, &blueprint, &self.cache, &self.index, self.network)?;
            *is_built = true;
        }
        Ok(name)
    }

    fn shape(
        &self,
        environment: &dyn Environment,
        megabytes: u32,
        has_engine: bool,
    ) -> Result<Shape> {
        Ok(Shape {
            image: self.image(environment)?,
            megabytes,
            hosts: environment.hosts(),
            has_engine,
        })
    }

    fn start(&self, shape: &Shape) -> Result<Container> {
        Container::start(&self.engine, shape, &self.alive.path().to_string_lossy())
    }

    fn run_in(&self, container: Container, key: &Shape, job: &Job) -> Result<Finished> {
        let files = job.files.to_tar()?;
        let bytes = files.len().to_string();
        let kilobytes = (u64::from(job.megabytes) << 10).to_string();
        let variables = job
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .chain(["HOME=/tmp".into()]);
        // The containers that a grader starts are found by these labels, should it be killed.
        let labels = serde_json::json!({OWNER_LABEL: self.engine.owner, RUN_LABEL: self.alive.path().to_string_lossy()});
        let network =
            (self.network == BuildNetwork::Host).then(|| "TASKMINE_BUILD_NETWORK=host".to_owned());
        let variables = variables.chain(
            network
                .into_iter()
                .chain([format!("TASKMINE_LABELS={labels}")])
                .filter(|_| job.has_engine),
        );
        let command = ["/bin/sh", "-c", JOB, "job", &bytes, &kilobytes, job.script];
        let started = Instant::now();
        let captured = container.capture(&command, variables.collect(), files, job.seconds)?;
        let ending = captured.ending;
        let output = captured.output;
        let took = started.elapsed();
        if ending == Ending::TimedOut {
            return Ok(Finished {
                ending,
                output,
                logs: Tree::default(),
                took,
            });
        }
        if captured.result.is_empty() || ending == Ending::Exited(125) {
            let cause = Some(text::last_lines(&output, 1)).filter(|line| !line.is_empty());
            let cause = cause.unwrap_or_else(|| "it was stopped".into());
            fail!(
                Machine,
                "a container failed in the middle of a job ({cause}); \
                 check the Docker engine, then repeat the command"
            );
        }
        let mut idle = self.idle.hold();
        idle.push((key.clone(), container));
        let surplus = (idle.len() > self.max_idle).then(|| idle.remove(0));
        drop((idle, surplus));
        Ok(Finished {
            ending,
            output,
            logs: source::unpack(&captured.result, OWN_LIMITS)?,
            took,
        })
    }
}

impl Sandbox for Docker {
    fn name(&self) -> &'static str {
        "docker"
    }

    fn readable_places(&self) -> &'static [&'static str] {
        &["image"]
    }

    fn run(&self, environment: &dyn Environment, job: &Job) -> Result<Finished> {
        refuse_relay(job)?;
        let key = self.shape(environment, job.megabytes, job.has_engine)?;
        let waiting = {
            let mut idle = self.idle.hold();
            idle.iter()
                .rposition(|(other, _)| *other == key)
                .map(|index| idle.remove(index).1)
        };
        let fresh = || self.start(&key);
        // One lost container may be bad luck, so the job gets a second.
        self.run_in(waiting.map_or_else(fresh, Ok)?, &key, job)
            .or_else(|_| self.run_in(fresh()?, &key, job))
    }

    fn attach(
        &self,
        environment: &dyn Environment,
        workspace: &Path,
        words: &[String],
        job: &Job,
    ) -> Result<Ending> {
        refuse_relay(job)?;
        attach::run(
            &self.start(&self.shape(environment, job.megabytes, false)?)?,
            workspace,
            words,
            job,
        )
    }
}

fn refuse_relay(job: &Job) -> Result<()> {
    if job.relay.is_some() {
        fail!(
            Usage,
            "the Docker sandbox cannot reach a model server; use --sandbox bubblewrap, or Harbor"
        );
    }
    Ok(())
}
