//! Tries a task's fail-to-pass tests on stubs, mutants and changed constants, in one process and its forks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::code::module_name;
use super::needs::Knowledge;
use super::probe::TestRunner;
use super::solved::Solved;
use crate::base::text::pattern;

const MUTANTS: std::ops::RangeInclusive<usize> = 20..=50;
const LINES_PER_MUTANT: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The fail-to-pass tests that took part: those that pass without the other tests before them.
    pub tests: BTreeSet<String>,
    pub failed_imports: Vec<String>,
    /// The tests that fail when the solution gets other random numbers.
    pub drawing: Vec<String>,
    /// The tests that each stub passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    /// The further tests that pass when constructors and generators return a stub's value too.
    pub passed_by_blunt_stubs: BTreeSet<String>,
    pub killed: usize,
    /// Path, line and kind.
    pub survivors: Vec<(String, usize, String)>,
    pub lines: usize,
    pub lines_covered: usize,
    /// Path, line, and the text or number there that a hidden test depends on.
    pub texts: Vec<(String, usize, Value)>,
    /// Path, line, type and message of each exception that a test expects and that no `raise` of the project made.
    pub accidents: Vec<(String, usize, String, String)>,
}

pub struct Effort<'a> {
    pub seed: u64,
    /// With a floor for the mutants, a trial that is lost ends early.
    pub floor: Option<f64>,
    /// Heavy tests. A mutant meets one of them only if no other test reaches it.
    pub spared: &'a [String],
}

impl Trial {
    /// The inner error says why there is no result.
    pub fn run(
        bench: &TestRunner,
        solved: &Solved,
        tests: &[String],
        statement: &str,
        known: &Knowledge,
        Effort { seed, floor, spared }: Effort,
    ) -> Result<Result<Self, String>> {
        let files = || solved.changed.iter();
        let restored: BTreeMap<_, _> = files().map(|file| (&file.path, &file.restored)).collect();
        let stubs: BTreeMap<_, Vec<_>> = files()
            .map(|file| (&file.path, solved.interfaces(file, statement).iter().map(|it| it.lines.start).collect()))
            .collect();
        let modules: Vec<_> =
            files().map(|file| module_name(&file.path, &bench.environment.recipe.import_roots)).collect();
        let stated = pattern!(r"import it with `(from [\w.]+ import \w+)`").captures_iter(statement);
        let lines: usize = files().map(|file| file.restored.len()).sum();
        let request = json!({
            "probe": "trial", "select": tests, "seconds": bench.limits.whole_suite_seconds(),
            "restored": restored, "stubs": stubs, "modules": modules, "seed": seed, "floor": floor, "spared": spared,
            "is_package": solved.is_package,
            "imports": stated.map(|found| found[1].to_owned()).collect::<Vec<_>>(),
            "mutants": (lines / LINES_PER_MUTANT).clamp(*MUTANTS.start(), *MUTANTS.end()),
            "originals": solved.originals,
            "hidden_text": known.hidden, "near_text": known.near, "readable_text": known.readable,
        });
        let report = bench.probe(&solved.tree, request)?;
        let cause = if report.timed_out {
            "they take too long".into()
        } else {
            crate::base::text::last_lines(&report.output, 2)
        };
        Ok(report
            .trial
            .filter(|trial| !trial.tests.is_empty())
            .ok_or(format!("the tests cannot be tried in forks: {cause}")))
    }
}
