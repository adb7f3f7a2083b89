//! Which tests a cut breaks, by real runs, and which of the others guard it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;

use super::PythonCutter;
use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::base::text;
use crate::base::tree::Tree;
use crate::graph::Cut;
use crate::language::Breakage;
use crate::language::python::probe::TracedTest;
use crate::task::{Finding, Stop};

/// A sample takes the first tests of a file. That spares loading most files, and keeps those that a
/// test leans on.
const SAMPLED_PER_FILE: usize = 10;
/// A batch is divided into so many smaller ones.
const BRANCHES: usize = 4;

/// The cuts of a round, each with the smallest batch that it is in.
#[derive(Default)]
pub struct Batches(Vec<(Cut, Option<Arc<Batch>>)>);

/// Cuts that share a run of a large suite. A test that passes without all of them needs none of
/// them, so each part of a batch runs only what failed in the whole.
struct Batch {
    together: Cut,
    whole: Option<Arc<Batch>>,
    /// The tests that failed in its run, once there has been one.
    suspects: Mutex<Option<BTreeSet<String>>>,
}

/// The tests that did not pass in one run.
struct Failures {
    failing: BTreeSet<String>,
    /// The failing tests that did not even exist.
    vanished: BTreeSet<String>,
}

impl Batches {
    pub fn of(cuts: &[&Cut]) -> Self {
        let mut batches = vec![None; cuts.len()];
        let mut order: Vec<_> = (0..cuts.len()).collect();
        // Neighbours break the same tests.
        order.sort_by_key(|&index| cuts[index].units.first());
        let mut pending = vec![order.as_slice()];
        while let Some(members) = pending.pop() {
            let [first, _, ..] = *members else { continue };
            let mut together = cuts[first].clone();
            for &member in members {
                together.units.extend(&cuts[member].units);
                together.broken.union_with(&cuts[member].broken);
            }
            let batch = Arc::new(Batch {
                together,
                whole: batches[first].clone(),
                suspects: Mutex::default(),
            });
            for &member in members {
                batches[member] = Some(Arc::clone(&batch));
            }
            if members.len() > BRANCHES + 1 {
                pending.extend(members.chunks(members.len().div_ceil(BRANCHES).max(BRANCHES)));
            }
        }
        Self(cuts.iter().map(|&cut| cut.clone()).zip(batches).collect())
    }

    /// The batch of this cut, or else of one that it is a part of.
    fn holding(&self, cut: &Cut) -> Option<Arc<Batch>> {
        let same = self.0.iter().find(|(other, _)| other.units == cut.units);
        let is_part_of = |other: &Cut| cut.units.iter().all(|unit| other.units.contains(unit));
        let (_, batch) = same.or_else(|| self.0.iter().find(|(other, _)| is_part_of(other)))?;
        batch.clone()
    }
}

impl PythonCutter<'_> {
    pub(super) fn breakage(&self, cut: &Cut, workspace: &Tree) -> Result<Breakage, Stop> {
        let tests = &self.units.tests;
        let foreseen: BTreeSet<_> = cut
            .broken
            .ones()
            .map(|test| tests[test].id.clone())
            .collect();
        let batch = self.batches.hold().holding(cut);
        let mut selected = &self.suspects(batch.as_deref())? | &foreseen;
        let mut failures = self.run(workspace, selected.clone())?;

        // A failure that the trace did not foresee may come from leaving out a test that it leans
        // on.
        let surprises = tests
            .iter()
            .filter(|test| failures.failing.contains(&test.id) && !foreseen.contains(&test.id));
        let surprising_files: BTreeSet<_> = surprises.map(|test| &test.file).collect();
        let count_before = selected.len();
        selected.extend(
            tests
                .iter()
                .filter(|test| surprising_files.contains(&test.file))
                .map(|test| test.id.clone()),
        );
        if selected.len() > count_before {
            failures = self.run(workspace, selected)?;
        }

        let (failing, passing): (Vec<_>, Vec<_>) = tests
            .iter()
            .partition(|test| failures.failing.contains(&test.id));
        let ids = |tests: Vec<&TracedTest>| tests.into_iter().map(|test| test.id.clone()).collect();
        Ok(Breakage {
            failing: ids(failing),
            vanished: failures.vanished,
            guards: ids(self.guards(cut, passing)),
        })
    }

    /// Chooses the guards. If the passing tests exceed the budget, it takes those that run a file
    /// of the cut, and then a sample of light ones.
    fn guards<'t>(&self, cut: &Cut, passing: Vec<&'t TracedTest>) -> Vec<&'t TracedTest> {
        let settings = self.project.mining.settings;
        let budget = settings.tests.max_guards;
        if passing.len() <= budget {
            return passing;
        }
        let near_tests = self
            .units
            .graph
            .tests_near(cut)
            .map(|test| &self.units.tests[test].id);
        let near_tests: BTreeSet<_> = near_tests.collect();
        let luck = Digest::default()
            .with_json(&(settings.cut.seed, &cut.units))
            .hex();
        let mut seen_in_file = BTreeMap::<&str, usize>::new();
        let mut ranked = Vec::new();
        for (index, test) in passing.iter().enumerate() {
            let is_far = !near_tests.contains(&test.id);
            if is_far && test.is_heavy {
                continue;
            }
            let seen = seen_in_file.entry(&test.file).or_default();
            let turn = (
                *seen / SAMPLED_PER_FILE,
                Digest::default().with(&luck).with(&test.file).number(),
            );
            *seen += 1;
            ranked.push((is_far, turn, index));
        }
        ranked.sort_unstable();
        let near_count = ranked.partition_point(|(is_far, ..)| !is_far);
        ranked.truncate(budget.min(near_count + budget.div_ceil(10)));
        ranked.sort_unstable_by_key(|(.., index)| *index);
        ranked
            .into_iter()
            .map(|(.., index)| passing[index])
            .collect()
    }

    /// The tests that a cut of this batch may break. Without a batch, those are all.
    fn suspects(&self, batch: Option<&Batch>) -> Result<BTreeSet<String>> {
        let Some(batch) = batch else {
            return Ok(self.project.baseline.stable.iter().cloned().collect());
        };
        // The lock is held through the run, so that the other cuts of the batch wait for it.
        let mut known = batch.suspects.hold();
        if let Some(suspects) = &*known {
            return Ok(suspects.clone());
        }
        let mut masked = self.mask(&batch.together)?;
        self.remove_copies(&mut masked)?;
        let wider = self.suspects(batch.whole.as_deref())?;
        let suspects = match Stop::keep_finding(self.run(&masked.workspace, wider.clone()))? {
            Ok(failures) => failures.failing,
            // A suite that stopped has cleared no test.
            Err(_) => wider,
        };
        Ok(known.insert(suspects).clone())
    }

    fn run(&self, workspace: &Tree, mut tests: BTreeSet<String>) -> Result<Failures, Stop> {
        let baseline = &self.project.baseline;
        let runner = self.project.runner();
        let request = json!({
            "select": tests,
            "shifted": true,
            // A test that hangs without the solution would make every poor submission wait for the time-out.
            "stop_at_hang": true,
            "seconds": runner.limits.plain_suite_seconds(baseline.is_large),
            "originals": {"skipped_subtests": baseline.skipped_subtests},
        });
        let report = runner.probe(workspace, request)?;
        if !report.finished {
            return Err(Finding::StopsSuite(text::last_lines(&report.output, 2)).into());
        }
        for passed in report.passed() {
            tests.remove(passed);
        }
        let lacks = report.lacks();
        Ok(Failures {
            vanished: tests.iter().filter(|id| lacks(id)).cloned().collect(),
            failing: tests,
        })
    }
}
