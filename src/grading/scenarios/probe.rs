//! Runs the explorer beside a service, in the sandbox.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::text;
use crate::base::tree::Tree;
use crate::environment::ToolchainEnvironment;
use crate::sandbox::{Job, runtime};
use crate::task::scenario::Scenario;

const EXPLORE: &str = r#"exec "$VIRTUAL_ENV/bin/python" -E -s -S -B -m taskmine_explorer"#;

#[derive(Deserialize)]
pub struct Boot {
    /// The commands that did not work.
    pub tries: Vec<Failure>,
    pub started: Option<Started>,
}

#[derive(Deserialize)]
pub struct Started {
    pub start: String,
    pub port: u16,
    /// The optional commands that failed.
    pub failed: Vec<String>,
    pub log: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    #[serde(default)]
    pub start: String,
    pub reason: String,
    pub log: String,
}

/// The explorer's result, or why the service did not start.
pub type IfStarted<T> = Result<T, Failure>;

#[derive(Deserialize)]
pub struct Survey {
    pub routes: Vec<Route>,
    pub scenarios: Vec<Scenario>,
    /// How many scenarios got other statuses each time.
    pub unstable: usize,
    /// The marks of starting, and of a request for nothing.
    pub common: Vec<usize>,
    /// The files that the service makes in its workspace.
    pub leftovers: Vec<String>,
    pub log: String,
}

#[derive(Deserialize)]
pub struct Route {
    pub endpoint: String,
    pub handlers: Vec<usize>,
    pub is_answered: bool,
}

#[derive(Deserialize)]
pub struct TrialReport {
    pub failure: Option<String>,
    /// The scenarios that each stub passed.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub killed: Vec<usize>,
    pub survived: Vec<usize>,
}

#[derive(Deserialize)]
enum Outcome<T> {
    Done(T),
    NotStarted(Failure),
}

pub struct Probe<'a> {
    pub environment: &'a ToolchainEnvironment<'a>,
    pub seconds: u32,
    pub megabytes: u32,
}

impl Probe<'_> {
    /// `job` is one of the explorer's, and `details` is what that reads. Only what was done is
    /// cached.
    pub fn run<T: DeserializeOwned>(
        &self,
        job: &str,
        mut details: Value,
        tree: &Tree,
    ) -> Result<IfStarted<T>> {
        let machine = self.environment.machine;
        let service = &self.environment.service;
        let mut tests = runtime::scenario_grader();
        details["job"] = job.into();
        details["service"] = json!(service);
        tests.graft("", &runtime::packages(&["taskmine_explorer"]));
        tests.graft("", &runtime::packages(&["taskmine_progress"]));
        tests.put("job.json", details.to_string());
        let key = Digest::default()
            .with(tests.digest())
            .with(tree.digest())
            .with(self.environment.digest());
        let key = key.with(machine.sandbox.name()).hex();
        if let Some(Outcome::Done(known)) = machine.cache.stored("services", &key) {
            return Ok(Ok(known));
        }
        let doubts = machine.cache.doubts();
        let finished = machine.sandbox.run(
            self.environment,
            &Job::new(EXPLORE, tree, &tests, self.seconds, self.megabytes),
        )?;
        if finished.ending == Ending::TimedOut {
            machine.cache.note_doubt();
            let reason = format!(
                "its {job} did not end within {} s; raise [limits] suite_seconds",
                self.seconds
            );
            return Ok(Err(Failure {
                start: String::new(),
                reason,
                log: finished.output,
            }));
        }
        let Some(result) = finished.logs.bytes("result.json") else {
            let cause = text::last_lines(&finished.output, 1);
            let log = machine.cache.log(job, &finished.output);
            fail!(
                Machine,
                "the service's {job} gave no result: {cause}; run `taskmine doctor` ({log})"
            );
        };
        // The explorer says so when it has found the service gone.
        if finished.logs.contains("restarted") {
            machine.cache.note_doubt();
        }
        let value: Value = serde_json::from_slice(result)?;
        if value["Done"].is_object() && value["Done"].get("started") != Some(&Value::Null) {
            machine
                .cache
                .store_unless_doubted("services", &key, &value, doubts)?;
        }
        Ok(match serde_json::from_slice(result)? {
            Outcome::Done(done) => Ok(done),
            Outcome::NotStarted(failure) => Err(failure),
        })
    }
}
