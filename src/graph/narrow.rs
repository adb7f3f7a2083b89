//! Narrows a cut to the tests that could run on it alone, with little of the code around it.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{Cut, Graph};

/// The code around a feature may be so many times its size, and so many lines more.
const SURROUNDINGS: (usize, usize) = (3, 60);

impl Graph {
    /// For each test, the units that it runs.
    pub fn units_by_test(&self) -> Vec<Vec<usize>> {
        let mut by_test = vec![Vec::new(); self.tests.len()];
        for (number, unit) in self.units.iter().enumerate() {
            unit.tests.ones().for_each(|test| by_test[test].push(number));
        }
        by_test
    }

    /// The cut with those of its `usable` tests that together run at most `max_lines`, the most modest first.
    pub fn self_contained(&self, cut: &Cut, by_test: &[Vec<usize>], usable: &FixedBitSet, max_lines: usize) -> Cut {
        let further_lines = |test: usize, taken: &BTreeSet<usize>| -> usize {
            by_test[test].iter().filter(|unit| !taken.contains(unit)).map(|&unit| self.units[unit].lines).sum()
        };
        let mut tests: Vec<_> = cut.broken.intersection(usable).collect();
        tests.sort_by_cached_key(|&test| further_lines(test, &cut.units));
        let mut room = (SURROUNDINGS.0 * cut.lines + SURROUNDINGS.1).min(max_lines.saturating_sub(cut.lines));
        let (mut taken, mut broken) = (cut.units.clone(), FixedBitSet::with_capacity(self.tests.len()));
        for test in tests {
            if let Some(left) = room.checked_sub(further_lines(test, &taken)) {
                room = left;
                taken.extend(&by_test[test]);
                broken.insert(test);
            }
        }
        let runs = |unit: &usize| !self.units[*unit].tests.is_disjoint(&broken);
        let units: BTreeSet<_> = cut.units.iter().copied().filter(runs).collect();
        let lines = units.iter().map(|&unit| self.units[unit].lines).sum();
        Cut { topic: cut.topic.clone(), units, broken, lines, group: None }
    }
}
