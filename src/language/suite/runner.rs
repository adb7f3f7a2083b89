//! Runs a project's tests in the sandbox, plainly or with probes written into its code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::SuiteLanguage;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::tree::Tree;
use crate::environment::ToolchainEnvironment;
use crate::language::syntax::instrument::{Insertion, put_woven};
use crate::language::syntax::{Code, File};
use crate::sandbox::{Job, runtime};
use crate::task::{Check, CheckList, Replayed, SuitePlan};

const PROBE: &str =
    r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_suite.probe"#;
const LAB: &str =
    r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_suite.lab"#;
const BUGS: &str =
    r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_suite.bugs"#;
/// Making checks takes at most as long as so many runs of the tests.
const RUNS_FOR_CHECKS: u32 = 12;

#[derive(Clone, Copy)]
pub struct TestRunner<'a> {
    pub language: &'static dyn SuiteLanguage,
    pub environment: &'a ToolchainEnvironment<'a>,
    pub seconds: u32,
    pub megabytes: u32,
    /// The checks that each round runs before the tests. Their results stand among those of the
    /// tests.
    pub checks: &'a [Check],
}

/// One run of the tests. All rounds of a job share one build.
#[derive(Default, Serialize)]
pub struct Round {
    /// The test files to run, or none for all.
    pub files: Vec<String>,
    /// The mutant or stub that is switched on. Such a round gets a few times as long as the first
    /// took.
    pub on: String,
    pub is_shifted: bool,
    pub is_traced: bool,
    /// A limit in place of the runner's own.
    pub seconds: Option<u32>,
    /// If not empty, only these tests matter, and the round ends when one fails that passed in the first.
    pub watched: Vec<String>,
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Ran {
    /// For each test that ran, why it failed. The text is empty for one that passed.
    pub results: BTreeMap<String, String>,
    /// The marks of each test, by its id or the mark of its location. Those outside any test are
    /// under the empty key.
    pub marks: BTreeMap<String, BTreeSet<usize>>,
    /// The file and line of each of the compiler's errors.
    pub errors: Vec<(String, usize)>,
    /// The hidden checks that take a path which no example takes.
    pub unshown: Vec<String>,
    /// Only a job's first round has this.
    pub replayed: Replayed,
    pub seconds: f64,
    pub timed_out: bool,
    pub was_killed: bool,
    pub output: String,
}

impl Ran {
    pub fn passes(&self, id: &str) -> bool {
        self.results.get(id).is_some_and(String::is_empty)
    }

    /// The places of the compiler's errors, each as `path:line`.
    pub fn compile_error_places(&self) -> BTreeSet<String> {
        self.errors
            .iter()
            .map(|(path, line)| format!("{path}:{line}"))
            .collect()
    }

    /// A compiler that was killed leaves neither results nor errors.
    fn is_cut_short(&self) -> bool {
        self.was_killed || self.timed_out || (self.results.is_empty() && self.errors.is_empty())
    }
}

impl TestRunner<'_> {
    /// `tree` holds the tests already, apart from those that the suite appends.
    pub fn run(&self, tree: &Tree, suite: &SuitePlan, rounds: &[Round]) -> Result<Vec<Ran>> {
        let machine = self.environment.machine;
        let mut tests = runtime::suite_probe();
        tests.put(
            "job.json",
            json!({"suite": suite, "rounds": rounds, "checks": self.checks, "seconds": self.seconds}).to_string(),
        );
        let seconds = self.seconds.saturating_mul(rounds.len() as u32 + 2);
        let job = Job::new(PROBE, tree, &tests, seconds, self.megabytes);
        // A mutant may well hang or crash.
        let any_plain = |runs: &[Ran], holds: fn(&Ran) -> bool| {
            rounds
                .iter()
                .zip(runs)
                .any(|(round, ran)| round.on.is_empty() && holds(ran))
        };
        let mut runs = self.run_job::<Vec<Ran>>(&job, "rounds.json")?;
        if any_plain(&runs, |ran| ran.was_killed) {
            runs = self.run_job::<Vec<Ran>>(&job, "rounds.json")?;
        }
        if any_plain(&runs, Ran::is_cut_short) {
            machine.cache.note_doubt();
        }
        Ok(runs)
    }

    /// `job` is a JSON object with the scripts, and with what is known of the solution.
    pub fn make_checks(&self, tree: &Tree, suite: &SuitePlan, job: Value) -> Result<CheckList> {
        self.run_lab(LAB, "checks.json", tree, suite, job)
    }

    /// Does what `job` asks with the faults that are built into the tree.
    pub fn try_faults<T: DeserializeOwned>(
        &self,
        tree: &Tree,
        suite: &SuitePlan,
        job: Value,
    ) -> Result<T> {
        self.run_lab(BUGS, "bugs.json", tree, suite, job)
    }

    fn run_lab<T: DeserializeOwned>(
        &self,
        script: &'static str,
        written: &str,
        tree: &Tree,
        suite: &SuitePlan,
        mut job: Value,
    ) -> Result<T> {
        job["suite"] = json!(suite);
        job["seconds"] = json!(self.seconds);
        let mut tests = runtime::suite_probe();
        tests.put("job.json", job.to_string());
        let seconds = self.seconds.saturating_mul(RUNS_FOR_CHECKS);
        let job = Job::new(script, tree, &tests, seconds, self.megabytes);
        self.run_job(&job, written)
    }

    fn run_job<T: DeserializeOwned>(&self, job: &Job, written: &str) -> Result<T> {
        let machine = self.environment.machine;
        let finished = machine.sandbox.run(self.environment, job)?;
        match finished.logs.bytes(written) {
            Some(bytes) => Ok(serde_json::from_slice(bytes)?),
            None => {
                let cause = text::last_lines(&finished.output, 1);
                let log = machine.cache.log("suite", &finished.output);
                fail!(Broken, "its tests cannot be run: {cause} ({log})")
            }
        }
    }

    /// Makes a function return `value` while `condition` holds.
    pub fn early_return(
        file: &File,
        body: &Range<usize>,
        condition: &str,
        value: &str,
    ) -> Insertion {
        if file.is_braced(body) {
            Insertion::at(
                body.start + 1,
                format!("if ({condition}) {{ return {value}; }};"),
            )
        } else {
            Insertion::around(body.clone(), format!("({condition} ? {value} : "), ")")
        }
    }

    /// Makes a function note `mark` in the trace when it runs.
    pub fn noted(&self, file: &File, body: &Range<usize>, mark: usize) -> Insertion {
        let note = self.language.note(&mark.to_string());
        if file.is_braced(body) {
            Insertion::at(body.start + 1, format!("{note};"))
        } else {
            Insertion::around(body.clone(), format!("({note}, "), ")")
        }
    }

    /// The tree with each insertion written into the file of its function.
    pub fn instrumented(
        &self,
        tree: &Tree,
        code: &Code,
        insertions: Vec<(usize, Insertion)>,
    ) -> Tree {
        let mut by_file = BTreeMap::<usize, Vec<Insertion>>::new();
        for (function, insertion) in insertions {
            by_file
                .entry(code.functions[function].file)
                .or_default()
                .push(insertion);
        }
        let mut instrumented = tree.clone();
        for (number, insertions) in by_file {
            put_woven(&mut instrumented, &code.files[number], insertions);
        }
        self.language.relax_lints(&mut instrumented, true);
        self.language.support_probes(&mut instrumented);
        instrumented
    }
}
