//! Which tests a cut breaks, by real runs, and which of the others guard it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;

use super::Quarry;
use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::base::text;
use crate::base::tree::Tree;
use crate::graph::Cut;
use crate::kind::Candidates as _;
use crate::language::python::probe::TracedTest;

/// A sample takes the first tests of a file. That spares loading most files, and keeps those that a test leans on.
const SAMPLED_PER_FILE: usize = 10;

/// A batch is divided into so many smaller ones.
const BRANCHES: usize = 4;

/// Cuts that share a run of a large suite. A test that passes without all of them needs none of them, so each part
/// of a batch runs only what failed in the whole.
pub struct Batch {
    together: Cut,
    whole: Option<Arc<Batch>>,
    /// The tests that failed in its run, once there has been one.
    suspects: Mutex<Option<BTreeSet<String>>>,
}

/// The stable tests that do not pass without a cut, by their ids.
pub struct Broken {
    pub failing: BTreeSet<String>,
    /// Those of them that do not even exist then.
    pub vanished: BTreeSet<String>,
}

impl Quarry<'_> {
    /// For each cut, its smallest batch. The cuts of a suite that is graded whole have none.
    pub(super) fn batches(&self, cuts: &[&Cut]) -> Vec<Option<Arc<Batch>>> {
        let mut batches = vec![None; cuts.len()];
        let mut order: Vec<_> = (0..cuts.len()).filter(|_| self.baseline.is_large).collect();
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
            let batch = Arc::new(Batch { together, whole: batches[first].clone(), suspects: Mutex::default() });
            members.iter().for_each(|&member| batches[member] = Some(Arc::clone(&batch)));
            if members.len() > BRANCHES + 1 {
                pending.extend(members.chunks(members.len().div_ceil(BRANCHES).max(BRANCHES)));
            }
        }
        batches
    }

    /// The inner error is why the suite stopped.
    pub(super) fn broken_by(
        &self,
        cut: &Cut,
        workspace: &Tree,
        batch: Option<&Batch>,
    ) -> Result<Result<Broken, String>> {
        let foreseen: BTreeSet<_> = cut.broken.ones().map(|test| self.units.tests[test].id.clone()).collect();
        let mut tests = &self.suspects(batch)? | &foreseen;
        let failing = self.failing_of(workspace, tests.clone())?;
        // Any other failure may come from leaving out a test that it leans on.
        let is_surprise =
            |id: &String| failing.as_ref().is_ok_and(|it| it.failing.contains(id)) && !foreseen.contains(id);
        let files: BTreeSet<_> = self.units.tests.iter().filter(|it| is_surprise(&it.id)).map(|it| &it.file).collect();
        let tried = tests.len();
        tests.extend(self.units.tests.iter().filter(|it| files.contains(&it.file)).map(|it| it.id.clone()));
        if tests.len() == tried { Ok(failing) } else { self.failing_of(workspace, tests) }
    }

    /// All passing tests or, above the budget, first those that run a file of the cut and then a sample of light ones.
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
        let is_worth_it = |(_, test): &(usize, &&TracedTest)| !test.is_heavy || near.contains(&test.id);
        let mut order: Vec<_> = passing.iter().enumerate().filter(is_worth_it).map(rank).collect();
        order.sort_unstable();
        let close = order.partition_point(|(is_far, ..)| !is_far);
        order.truncate(budget.min(close + budget.div_ceil(10)));
        order.sort_unstable_by_key(|(.., index)| *index);
        order.into_iter().map(|(.., index)| passing[index]).collect()
    }

    fn suspects(&self, batch: Option<&Batch>) -> Result<BTreeSet<String>> {
        let Some(batch) = batch else { return Ok(self.baseline.stable.iter().cloned().collect()) };
        let mut known = batch.suspects.hold();
        if known.is_none() {
            let (mut workspace, _, solution) = self.cut_out(&batch.together)?;
            self.seal(&mut workspace, &solution)?;
            let tests = self.suspects(batch.whole.as_deref())?;
            *known = Some(self.failing_of(&workspace, tests.clone())?.map_or(tests, |broken| broken.failing));
        }
        Ok(known.clone().unwrap_or_default())
    }

    fn failing_of(&self, workspace: &Tree, mut tests: BTreeSet<String>) -> Result<Result<Broken, String>> {
        let seconds = self.bench.limits.plain_suite_seconds(self.baseline.is_large);
        // A test that hangs without the solution would make every poor submission wait for the time-out.
        let request = json!({"select": tests, "shifted": true, "stop_at_hang": true, "seconds": seconds,
 "originals": {"skipped_subtests": self.baseline.skipped_subtests}});
        let report = self.bench.probe(workspace, request)?;
        for passed in report.passed() {
            tests.remove(passed);
        }
        if !report.finished {
            return Ok(Err(text::last_lines(&report.output, 2)));
        }
        let lacks = report.lacks();
        Ok(Ok(Broken { vanished: tests.iter().filter(|id| lacks(id)).cloned().collect(), failing: tests }))
    }
}
