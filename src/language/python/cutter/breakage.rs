//! Which tests a cut breaks, by real runs, and which of the others guard it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::PythonCutter;
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::graph::Cut;
use crate::language::Breakage;
use crate::language::python::probe::TracedTest;
use crate::task::Stop;

/// A sample takes the first tests of a file. That spares loading most files, and keeps those that a
/// test leans on.
const SAMPLED_PER_FILE: usize = 10;

impl PythonCutter<'_> {
    /// Runs only the files that the trace sees break, and the guards. Also gives the number of
    /// tests that ran.
    pub(super) fn breakage(&self, cut: &Cut, workspace: &Tree) -> Result<(Breakage, usize), Stop> {
        let tests = &self.units.tests;
        let files: BTreeSet<_> = cut.broken.ones().map(|test| &tests[test].file).collect();
        let (mut selected, others): (Vec<_>, Vec<_>) =
            tests.iter().partition(|test| files.contains(&test.file));
        selected.extend(self.guards(cut, others));
        let ids = |tests: &[&TracedTest]| Vec::from_iter(tests.iter().map(|test| test.id.clone()));
        let selected = self.units.tests_among(&ids(&selected));
        let failures = self
            .project
            .failures_on(workspace, BTreeSet::from_iter(ids(&selected)))?;

        let (failing, passing): (Vec<_>, Vec<_>) = selected
            .iter()
            .partition(|test| failures.failing.contains(&test.id));
        let breakage = Breakage {
            failing: ids(&failing),
            vanished: failures.vanished,
            guards: ids(&self.guards(cut, passing)),
        };
        Ok((breakage, selected.len()))
    }

    /// Chooses the guards. In a part, or if the passing tests exceed the budget, it takes those that
    /// run a file of the cut, and then a sample of light ones.
    fn guards<'t>(&self, cut: &Cut, passing: Vec<&'t TracedTest>) -> Vec<&'t TracedTest> {
        let settings = self.project.mining.settings;
        let budget = settings.tests.max_guards;
        if self.project.parts.is_none() && passing.len() <= budget {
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
}
