//! What the suite does on the original: which tests pass reliably, and what each of them runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::code::Code;
use super::probe::{Report, TestRunner, Trace};
use super::reads::Reads;
use super::set_aside::SetAside;
use super::stopwatch;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::count;
use crate::base::tree::Tree;
use crate::environment::VENV;
use crate::sandbox::{WORKSPACE, runtime};

const MAX_CRASHES: usize = 5;
const MAX_REPEATS: usize = 10;
/// A large project has tests to spare, so each gets only the usual time divided by this.
const PATIENCE_OF_PARTS: u32 = 6;
/// Raise it when a cached type changes its form.
const CACHE_LAYOUT: &str = "3";

pub struct Baseline {
    /// Holds every test that was collected, stable or not.
    pub trace: Trace,
    /// The stable tests, in the order of the run.
    pub stable: Vec<String>,
    /// The other tests, and the files that could not be collected, each with its reason.
    pub set_aside: BTreeMap<String, SetAside>,
    pub reads: Reads,
    /// For each test that passes though some of its subtests skip, their numbers.
    pub skipped_subtests: BTreeMap<String, Vec<usize>>,
    /// Whether the project has more tests than a task grades.
    pub is_large: bool,
}

/// For `module.name`, the shortest package that offers the same object.
pub type Exports = BTreeMap<String, String>;

/// Which tests a survey traces.
#[derive(Serialize)]
pub enum Extent {
    Whole,
    /// Those of these files.
    Part(BTreeSet<String>),
    /// A few of each of these files, which show whether the environment works.
    Taste(BTreeSet<String>),
    /// All of some files or of the suite, but for the tests that are known to be of no use.
    Chosen {
        files: Option<BTreeSet<String>>,
        without: BTreeSet<String>,
    },
}

/// The first run of a suite.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub trace: Trace,
    pub passed: Vec<String>,
    set_aside: BTreeMap<String, SetAside>,
    /// The message of each test that failed, and of each file that could not be collected.
    pub failures: Vec<String>,
    pub uncollected: usize,
    /// The reason of each test, subtest and file that skipped.
    pub skips: Vec<String>,
    /// For each file of a taste, the mean number of calls of its tests.
    pub weights: BTreeMap<String, usize>,
    skipped_subtests: BTreeMap<String, Vec<usize>>,
}

pub fn survey(runner: &TestRunner, tree: &Tree, extent: &Extent) -> Result<Survey> {
    let key = cache_key(runner, tree).with_json(extent);
    runner
        .machine
        .cache
        .value("surveys", &key.hex(), || run_survey(runner, tree, extent))
}

fn run_survey(runner: &TestRunner, tree: &Tree, extent: &Extent) -> Result<Survey> {
    let mut set_aside = BTreeMap::new();
    let mut report = traced_run(runner, tree, extent, &mut set_aside)?;
    for (file, message) in &report.collection_errors {
        set_aside.insert(file.clone(), SetAside::Uncollected(message.clone()));
    }
    let mut passed: Vec<_> = report
        .results
        .iter()
        .map(|result| result.id.clone())
        .collect();
    keep_passing(&mut passed, &report, "on the original", &mut set_aside);
    let failures = failures(&report);
    if passed.is_empty() {
        let log = runner.machine.cache.log("tests", &report.output);
        let Some((test, reason)) = set_aside.first_key_value() else {
            fail!(
                Unsuitable,
                "it has no tests; a release often leaves them out, so try its repository ({log})"
            );
        };
        fail!(
            Broken after &failures.join("\n"),
            "none of its tests pass, such as {test} ({reason}); \
             see [environment] in pipeline.toml ({log})"
        );
    }
    let mut skipped_subtests = BTreeMap::new();
    for (test, reasons) in &report.skipped_subtests {
        skipped_subtests.insert(test.clone(), reasons.keys().copied().collect());
    }
    Ok(Survey {
        trace: report.trace.take().unwrap_or_default(),
        passed,
        set_aside,
        failures,
        uncollected: report.collection_errors.len(),
        skips: skips(&report),
        weights: report.weights,
        skipped_subtests,
    })
}

/// Finds which of the tests that passed do so reliably.
pub fn measure(
    runner: &TestRunner,
    tree: &Tree,
    code: &Code,
    survey: Survey,
    is_large: bool,
) -> Result<Baseline> {
    let Survey {
        trace,
        passed: mut stable,
        mut set_aside,
        skipped_subtests,
        ..
    } = survey;
    let timed = stopwatch::timed_tests(code, &trace);
    let timed = stable.extract_if(.., |id| timed.contains(id));
    set_aside.extend(timed.map(|id| (id, SetAside::Timed)));
    let key = cache_key(runner, tree).with_json(&stable);
    let seconds = runner.limits.plain_suite_seconds(is_large);
    let (stable, set_aside, reads) = runner.machine.cache.value("stable", &key.hex(), || {
        let holds_path = |id: &mut String| {
            [WORKSPACE, VENV, "/tmp/taskmine"]
                .iter()
                .any(|path| id.contains(path))
        };
        set_aside.extend(
            stable
                .extract_if(.., holds_path)
                .map(|id| (id, SetAside::IdHoldsPath)),
        );
        let reads = repeat_until_stable(
            runner,
            tree,
            seconds,
            &skipped_subtests,
            &mut stable,
            &mut set_aside,
        )?;
        Ok((stable, set_aside, reads))
    })?;
    Ok(Baseline {
        trace,
        stable,
        set_aside,
        reads,
        skipped_subtests,
        is_large,
    })
}

fn skips(report: &Report) -> Vec<String> {
    let skipped = report
        .results
        .iter()
        .filter(|result| result.outcome == "skipped");
    let tests = skipped.map(|result| &result.message);
    let subtests = report.skipped_subtests.values().flat_map(BTreeMap::values);
    tests
        .chain(subtests)
        .chain(report.skipped_files.values())
        .cloned()
        .collect()
}

fn failures(report: &Report) -> Vec<String> {
    // An older pytest skips the async tests that it has no plugin for.
    let failed = report
        .results
        .iter()
        .filter(|result| result.outcome == "failed" || result.message.contains("async def"));
    let messages = failed.map(|result| &result.message);
    messages
        .chain(report.collection_errors.values())
        .cloned()
        .collect()
}

/// Imports `modules`, and finds where the objects of `sources` are offered.
pub fn exports(
    runner: &TestRunner,
    tree: &Tree,
    sources: &[&str],
    modules: &[String],
) -> Result<Exports> {
    let key = cache_key(runner, tree).with_json(&sources).hex();
    runner.machine.cache.value("exports", &key, || {
        let request = json!({"probe": "exports", "sources": sources, "modules": modules});
        Ok(runner.probe(tree, request)?.exports)
    })
}

fn cache_key(runner: &TestRunner, tree: &Tree) -> Digest {
    let surveyor = runtime::pytest_surveyor();
    runner
        .key_of(tree)
        .with(surveyor.digest())
        .with(CACHE_LAYOUT)
}

/// Traces the suite. If a test brings the interpreter down, the run is repeated without that
/// test.
fn traced_run(
    runner: &TestRunner,
    tree: &Tree,
    extent: &Extent,
    set_aside: &mut BTreeMap<String, SetAside>,
) -> Result<Report> {
    let seconds = runner.limits.whole_suite_seconds();
    let (name, files, share) = match extent {
        Extent::Whole => ("whole", None, 1),
        Extent::Part(files) => ("part", Some(files), PATIENCE_OF_PARTS),
        Extent::Taste(files) => ("taste", Some(files), PATIENCE_OF_PARTS),
        Extent::Chosen { files, .. } => ("whole", files.as_ref(), 1),
    };
    loop {
        let mut fatal: Vec<_> = set_aside.keys().collect();
        if let Extent::Chosen { without, .. } = extent {
            fatal.extend(without);
        }
        let request = json!({
            "watch": "trace",
            "extent": name,
            "files": files,
            "test_seconds": runner.limits.test_seconds.div_ceil(share),
            "fatal": fatal,
            "seconds": seconds,
            "activity": "tracing its tests",
        });
        let report = runner.probe(tree, request)?;
        if let Some(path) = report.in_runner.first() {
            fail!(
                Unsuitable,
                "pytest itself imports it ({path}), so a submission would be part of its own \
                 grader; choose another source"
            );
        }
        if report.finished {
            return Ok(report);
        }
        let log = runner.machine.cache.log("tests", &report.output);
        if report.timed_out {
            fail!(
                Broken,
                "its tests did not end within {seconds} s; raise [limits] suite_seconds, or \
                 narrow them with [environment] pytest_args ({log})"
            );
        }
        match report
            .results
            .last()
            .filter(|_| set_aside.len() < MAX_CRASHES)
        {
            Some(last) => set_aside.insert(last.id.clone(), SetAside::EndsRun),
            None => {
                let cause = text::last_lines(&report.output, 2);
                fail!(Broken after &report.output, "pytest stops: {cause}; see [environment] in pipeline.toml ({log})");
            }
        };
    }
}

/// Repeats the passing tests until they all pass twice in a row, once with another seed, clock and
/// zone. Leaving one out can break a later one that relied on it. Returns what they read.
fn repeat_until_stable(
    runner: &TestRunner,
    tree: &Tree,
    seconds: u32,
    skipped_subtests: &BTreeMap<String, Vec<usize>>,
    stable: &mut Vec<String>,
    set_aside: &mut BTreeMap<String, SetAside>,
) -> Result<Reads> {
    let mut clean_runs = 0;
    let mut reads = Reads::default();
    for shifted in [true, false].into_iter().cycle().take(MAX_REPEATS) {
        let watch = (!shifted).then_some("files");
        let request = json!({
                   "select": stable,
            "shifted": shifted,
            "watch": watch,
            "originals": {"skipped_subtests": skipped_subtests},
            "seconds": seconds,
            "activity": "repeating its tests",
        });
        let mut report = runner.probe(tree, request)?;
        if !shifted {
            reads = std::mem::take(&mut report.reads);
        }
        if report.timed_out {
            fail!(
                Broken,
                "its tests did not end within {seconds} s; raise [limits] suite_seconds"
            );
        }
        let before = stable.len();
        let when = if shifted {
            "under another hash seed, clock and time zone"
        } else {
            "when repeated"
        };
        keep_passing(stable, &report, when, set_aside);
        clean_runs = if stable.len() == before && report.finished {
            clean_runs + 1
        } else {
            0
        };
        if clean_runs == 2 && !stable.is_empty() {
            return Ok(reads);
        }
    }
    fail!(
        Broken,
        "its tests do not settle in {}; leave out the flaky ones with [environment] pytest_args",
        count(MAX_REPEATS, "run")
    );
}

/// Moves the tests that did not pass in this run from `tests` to `set_aside`.
fn keep_passing(
    tests: &mut Vec<String>,
    report: &Report,
    when: &str,
    set_aside: &mut BTreeMap<String, SetAside>,
) {
    let passed: BTreeSet<_> = report.passed().collect();
    let results: HashMap<_, _> = report
        .results
        .iter()
        .map(|result| (&result.id, result))
        .collect();
    tests.retain(|id| {
        if passed.contains(id.as_str()) {
            return true;
        }
        let reason = match results.get(id) {
            Some(result) => {
                let first_line = result.message.lines().next().unwrap_or_default();
                SetAside::NotPassed {
                    outcome: result.outcome.clone(),
                    when: when.to_owned(),
                    message: first_line.trim_end_matches([':', ' ']).to_owned(),
                }
            }
            // The run was cut short before this test's turn.
            None if !report.finished => return true,
            None => SetAside::ChangingId {
                when: when.to_owned(),
            },
        };
        set_aside.insert(id.clone(), reason);
        false
    });
}
