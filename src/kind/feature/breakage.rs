//! Which tests a cut breaks, by real runs, and which of the others guard it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use serde_json::json;

use super::Quarry;
use crate::digest::Digest;
use crate::graph::Cut;
use crate::language::python::probe::TracedTest;
use crate::text;
use crate::tree::Tree;

/// A sample takes the first tests of a file. That spares loading most files, and keeps those that a test leans on.
const SAMPLED_PER_FILE: usize = 10;

/// Cuts that share one run of a large suite. A test that passes without all of them needs none of them.
pub struct Batch {
    together: Cut,
    /// The tests that failed in that run, once there has been one.
    suspects: Mutex<Option<BTreeSet<String>>>,
}

impl Quarry<'_> {
    /// For each cut, its batch. The cuts of a suite that is graded whole have none.
    pub fn batches(&self, cuts: &[&Cut]) -> Vec<Option<Arc<Batch>>> {
        let tests = self.units.tests.len();
        let mut groups: Vec<(Cut, usize)> = Vec::new();
        for &cut in cuts {
            // Each member runs all suspects again. Together that must not cost more than the shared run.
            let has_room = |(together, members): &&mut (Cut, usize)| {
                tests > self.settings.tests.max_guards
                    && (members + 1) * together.broken.union_count(&cut.broken) <= tests
            };
            match groups.last_mut().filter(has_room) {
                Some((together, members)) => {
                    together.units.extend(&cut.units);
                    together.broken.union_with(&cut.broken);
                    *members += 1;
                }
                None => groups.push((cut.clone(), 1)),
            }
        }
        let shares = |(together, members): (Cut, usize)| {
            vec![(members > 1).then(|| Arc::new(Batch { together, suspects: Mutex::default() })); members]
        };
        groups.into_iter().flat_map(shares).collect()
    }

    /// The ids of the stable tests that fail in `workspace`. The inner error is why the suite stopped.
    pub(super) fn broken_by(
        &self,
        cut: &Cut,
        workspace: &Tree,
        batch: Option<&Batch>,
    ) -> Result<Result<BTreeSet<String>, String>> {
        if let Some(batch) = batch {
            let foreseen: BTreeSet<_> = cut.broken.ones().map(|test| self.units.tests[test].id.clone()).collect();
            let suspects = &self.suspects(batch)? | &foreseen;
            // Any other failure may come from leaving tests out, and only the whole suite can tell.
            let failing = self.failing_of(workspace, suspects)?.ok().filter(|failing| failing.is_subset(&foreseen));
            if let Some(failing) = failing {
                return Ok(Ok(failing));
            }
        }
        self.failing_of(workspace, self.all_tests())
    }

    /// All passing tests or, above the budget, first those that run a file of the cut and then a seeded sample.
    pub(super) fn guards<'t>(&self, cut: &Cut, passing: &[&'t TracedTest]) -> Vec<&'t TracedTest> {
        let budget = self.settings.tests.max_guards;
        if passing.len() <= budget {
            return passing.to_vec();
        }
        let units = &self.graph().units;
        let files: BTreeSet<_> = cut.units.iter().map(|&unit| &units[unit].file).collect();
        let near = units.iter().filter(|unit| files.contains(&unit.file)).flat_map(|unit| unit.tests.ones());
        let near: BTreeSet<_> = near.map(|test| &self.units.tests[test].id).collect();
        let luck = Digest::default().with_json(&(self.settings.cut.seed, &cut.units)).hex();
        let mut seen = BTreeMap::<&str, usize>::new();
        let rank = |(index, test): (usize, &&'t TracedTest)| {
            let earlier = seen.entry(&test.file).and_modify(|number| *number += 1).or_default();
            let turn = (*earlier / SAMPLED_PER_FILE, Digest::default().with(&luck).with(&test.file).number());
            (!near.contains(&test.id), turn, index)
        };
        let mut order: Vec<_> = passing.iter().enumerate().map(rank).collect();
        order.sort_unstable();
        let close = order.partition_point(|(is_far, ..)| !is_far);
        order.truncate(budget.min(close + budget.div_ceil(10)));
        order.sort_unstable_by_key(|(.., index)| *index);
        order.into_iter().map(|(.., index)| passing[index]).collect()
    }

    fn suspects(&self, batch: &Batch) -> Result<BTreeSet<String>> {
        let mut known = batch.suspects.lock().unwrap_or_else(PoisonError::into_inner);
        if known.is_none() {
            let (mut workspace, _, solution) = self.cut_out(&batch.together)?;
            self.seal(&mut workspace, &solution)?;
            *known = Some(self.failing_of(&workspace, self.all_tests())?.unwrap_or_else(|_| self.all_tests()));
        }
        Ok(known.clone().unwrap_or_default())
    }

    fn failing_of(&self, workspace: &Tree, mut tests: BTreeSet<String>) -> Result<Result<BTreeSet<String>, String>> {
        let seconds = self.bench.limits.whole_suite_seconds();
        // A test that hangs without the solution would make every poor submission wait for the time-out.
        let request = json!({"select": tests, "shifted": true, "stop_at_hang": true, "seconds": seconds});
        let report = self.bench.probe(workspace, request)?;
        for passed in report.passed() {
            tests.remove(passed);
        }
        Ok(if report.finished { Ok(tests) } else { Err(text::last_lines(&report.output, 2)) })
    }

    fn all_tests(&self) -> BTreeSet<String> {
        self.baseline.stable.iter().cloned().collect()
    }
}
