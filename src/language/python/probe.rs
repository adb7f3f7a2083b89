//! Runs the suite in the sandbox with instruments, through the grader's own runner.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::code::{Code, PieceId};
use super::reads::Reads;
use super::trial::Trial;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::tree::Tree;
use crate::config::Limits;
use crate::environment::{Machine, PythonEnvironment};
use crate::sandbox::{Job, runtime};
use crate::task::{CheckList, SPARE_SECONDS};

/// Runs a project's tests in its environment.
#[derive(Clone, Copy)]
pub struct TestRunner<'a> {
    pub machine: &'a Machine,
    pub environment: &'a PythonEnvironment<'a>,
    pub limits: Limits,
}

/// What a probe writes to `probe.json`. Each kind of probe fills only its own part.
#[derive(Deserialize)]
pub struct Report {
    pub finished: bool,
    pub timed_out: bool,
    was_killed: bool,
    /// Whether a test was failed for taking too long.
    #[serde(default)]
    has_overrun: bool,
    /// The results, in the order of the run.
    pub results: Vec<TestResult>,
    pub collection_errors: BTreeMap<String, String>,
    pub trace: Option<Trace>,
    pub trial: Option<Trial>,
    pub checks: Option<CheckList>,
    pub bugs: Option<Value>,
    /// The files of the workspace that pytest itself imports.
    #[serde(default)]
    pub in_runner: Vec<String>,
    #[serde(default)]
    pub reads: Reads,
    /// For each test, the numbers of the subtests that skipped, each with the reason.
    #[serde(default)]
    pub skipped_subtests: BTreeMap<String, BTreeMap<usize, String>>,
    /// The files that skipped as a whole, each with the reason.
    #[serde(default)]
    pub skipped_files: BTreeMap<String, String>,
    /// For each test file, the mean number of calls that one of its tests makes.
    #[serde(default)]
    pub weights: BTreeMap<String, usize>,
    #[serde(default)]
    pub exports: BTreeMap<String, String>,
    #[serde(skip)]
    pub output: String,
}

#[derive(Deserialize)]
pub struct TestResult {
    pub id: String,
    /// pytest's word, such as `passed`.
    pub outcome: String,
    pub message: String,
}

/// Who called whom in one run of the suite.
#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    pub tests: Vec<TracedTest>,
    /// The calls made while each file was imported, as indexes of `edges`.
    pub modules: BTreeMap<String, Vec<usize>>,
    /// The calls made outside any test or import, as indexes of `edges`.
    pub outside_tests: Vec<usize>,
    pub edges: Vec<Call>,
    pub functions: Vec<TracedFunction>,
}

/// Both ends are indexes of [`Trace::functions`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    /// Negative for a caller outside the workspace.
    pub caller: isize,
    pub callee: usize,
}

#[derive(Serialize, Deserialize)]
pub struct TracedFunction {
    pub path: String,
    pub first_line: usize,
    /// Whether it is the top-level code of a module.
    pub is_module: bool,
    /// How many of its lines never ran.
    pub missed_lines: usize,
}

/// Those of the tests that have one of these ids, in their own order.
pub fn among<'t>(tests: &'t [TracedTest], ids: &[String]) -> Vec<&'t TracedTest> {
    let ids = BTreeSet::from_iter(ids);
    tests.iter().filter(|test| ids.contains(&test.id)).collect()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TracedTest {
    pub id: String,
    pub file: String,
    pub name: String,
    /// False for a doctest, or another item that a plugin collects.
    pub is_function: bool,
    pub definition: Option<(String, usize)>,
    pub edges: Vec<usize>,
    /// Whether it makes very many calls, with its fixtures and the import of its file.
    pub is_heavy: bool,
}

impl TestRunner<'_> {
    /// One run of a probe on `tree`. `request` holds what differs from a plain run of the whole
    /// suite.
    pub fn probe(&self, tree: &Tree, mut request: Value) -> Result<Report> {
        let recipe = &self.environment.recipe;
        let defaults = json!({
            "probe": "survey",
            "seconds": self.limits.suite_seconds,
            "test_seconds": self.limits.test_seconds,
            "pytest_args": recipe.pytest_args,
            "env": recipe.variables,
            "programs": recipe.programs,
            "shifted": false,
            "select": null,
            "files": null,
            "ignore": [],
            "fatal": [],
            "tripwires": null,
            "watch": null,
            "stop_at_hang": false,
            "submitted": [],
            "originals": {},
        });
        for (key, value) in defaults.as_object().into_iter().flatten() {
            if request.get(key).is_none() {
                request[key] = value.clone();
            }
        }
        let seconds = u32::try_from(request["seconds"].as_u64().unwrap_or_default())?
            .saturating_add(SPARE_SECONDS);
        let mut tests = runtime::pytest_probe();
        tests.put("request.json", request.to_string());
        // An installed package has its commands there.
        let script = "PATH=$PATH:${PWD%/*}/testbed/.taskmine-scripts exec python -E -s -S -B -m \
             taskmine_probe";
        let job = Job::new(script, tree, &tests, seconds, self.limits.memory_megabytes);
        let mut report = self.run(&job)?;
        // A run that the machine killed is repeated, or the test that ran at that moment would be
        // blamed.
        if report.was_killed {
            report = self.run(&job)?;
        }
        if report.was_killed || report.timed_out || report.has_overrun {
            self.machine.cache.note_doubt();
        }
        Ok(report)
    }

    /// All that a run on `tree` depends on, but for the probe and its request.
    pub fn key_of(&self, tree: &Tree) -> Digest {
        Digest::default()
            .with(env!("CARGO_PKG_VERSION"))
            .with(tree.digest())
            .with(self.environment.digest())
            .with_json(&self.limits)
            .with(self.machine.sandbox.name())
    }

    fn run(&self, job: &Job) -> Result<Report> {
        let finished = self.machine.sandbox.run(self.environment, job)?;
        match finished
            .logs
            .bytes("probe.json")
            .map(serde_json::from_slice::<Report>)
        {
            Some(Ok(report)) => Ok(Report {
                output: finished.output,
                ..report
            }),
            Some(Err(error)) => fail!(
                Broken,
                "its tests damaged the record of their run ({error}); leave it out"
            ),
            None => {
                let cause = text::last_lines(&finished.output, 1);
                let log = self.machine.cache.log("probe", &finished.output);
                fail!(
                    Machine,
                    "the tests could not be started: {cause}; run `taskmine doctor` ({log})"
                );
            }
        }
    }
}

impl Trace {
    /// The functions that a test runs. One may come several times.
    pub fn run_by(&self, code: &Code, test: &TracedTest) -> impl Iterator<Item = PieceId> {
        test.edges
            .iter()
            .filter_map(|&edge| self.callee(code, edge))
    }

    pub fn callee(&self, code: &Code, edge: usize) -> Option<PieceId> {
        self.functions
            .get(self.edges.get(edge)?.callee)?
            .piece(code)
    }
}

impl Call {
    pub fn caller_in_workspace(self) -> Option<usize> {
        usize::try_from(self.caller).ok()
    }
}

impl TracedFunction {
    pub fn piece(&self, code: &Code) -> Option<PieceId> {
        if self.is_module {
            None
        } else {
            code.function_at(&self.path, self.first_line)
        }
    }
}

impl Report {
    /// Whether a test was never collected, though its file was.
    pub fn lacks(&self) -> impl Fn(&str) -> bool {
        let ran: std::collections::HashSet<_> = self
            .results
            .iter()
            .map(|result| result.id.as_str())
            .collect();
        let is_lost_with_file = |id: &str| {
            self.collection_errors
                .keys()
                .chain(self.skipped_files.keys())
                .any(|file| id.starts_with(file))
        };
        move |id| self.finished && !ran.contains(id) && !is_lost_with_file(id)
    }

    pub fn passed(&self) -> impl Iterator<Item = &str> {
        let passed = self
            .results
            .iter()
            .filter(|result| result.outcome == "passed");
        passed.map(|result| result.id.as_str())
    }
}
