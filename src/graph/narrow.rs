//! Narrows a cut to the tests that could run on it alone, with little of the code around it.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{Cut, Graph};

/// A function that more than this share of the tests run is plumbing. Tasks that share only
/// plumbing do not overlap.
const PLUMBING: f64 = 0.15;
/// To reach code that none of its tests runs, a cut may grow by its size divided by this number.
const ROOM_TO_COMPLETE: usize = 8;

pub struct Narrowing<'a> {
    graph: &'a Graph,
    /// For each test that may be used, the units that it runs.
    by_test: Vec<Option<Vec<usize>>>,
}

impl<'a> Narrowing<'a> {
    pub fn new(graph: &'a Graph, is_usable: impl Fn(usize) -> bool) -> Self {
        let mut by_test: Vec<_> = (0..graph.tests.len())
            .map(|test| is_usable(test).then(Vec::new))
            .collect();
        for (number, unit) in graph.units.iter().enumerate() {
            for test in unit.tests.ones() {
                for units in by_test[test].iter_mut() {
                    units.push(number);
                }
            }
        }
        Self { graph, by_test }
    }

    /// The most modest of the cut's tests, as long as they run at most `room` further lines, and
    /// what they run.
    pub fn within(&self, cut: &Cut, room: usize) -> Cut {
        self.cut_of(cut, self.modest(&cut.broken, cut.units.clone(), room))
    }

    /// The cut with the tests of the code that comes along with it, so that this code is checked
    /// too.
    pub fn completed(&self, cut: &Cut, along: &BTreeSet<usize>) -> Cut {
        let units = &self.graph.units;
        let mut any = FixedBitSet::new();
        let mut unchecked = FixedBitSet::new();
        for &unit in along.iter() {
            any.union_with(&units[unit].tests);
        }
        let mut tests = self.modest(&any, along.clone(), 0);
        tests.union_with(&cut.broken);
        let idle = along
            .iter()
            .map(|&unit| &units[unit].tests)
            .filter(|own| own.is_disjoint(&tests));
        for own in idle {
            unchecked.union_with(own);
        }
        let lines: usize = self.graph.lines_of(along);
        tests.union_with(&self.modest(&unchecked, along.clone(), lines / ROOM_TO_COMPLETE));
        self.cut_of(cut, tests)
    }

    fn modest(
        &self,
        offered: &FixedBitSet,
        mut taken: BTreeSet<usize>,
        mut room: usize,
    ) -> FixedBitSet {
        let further_lines = |units: &[usize], taken: &BTreeSet<usize>| -> usize {
            units
                .iter()
                .filter(|unit| !taken.contains(unit))
                .map(|&unit| self.graph.units[unit].lines)
                .sum()
        };
        let mut tests: Vec<_> = offered
            .ones()
            .filter_map(|test| Some((test, self.by_test[test].as_ref()?)))
            .collect();
        tests.sort_by_cached_key(|(_, units)| further_lines(units, &taken));
        let mut chosen = FixedBitSet::with_capacity(self.graph.tests.len());
        for (test, units) in tests {
            if let Some(left) = room.checked_sub(further_lines(units, &taken)) {
                room = left;
                taken.extend(units);
                chosen.insert(test);
            }
        }
        chosen
    }

    /// The cut of all units that `tests` run, without the plumbing that is no part of `origin`.
    fn cut_of(&self, origin: &Cut, tests: FixedBitSet) -> Cut {
        let graph = self.graph;
        let is_plumbing = |unit: usize| {
            graph.units[unit].tests.count_ones(..) as f64 > PLUMBING * graph.tests.len() as f64
        };
        let run = tests
            .ones()
            .filter_map(|test| self.by_test[test].as_ref())
            .flatten()
            .copied();
        let mut units: BTreeSet<_> = run.collect();
        units.retain(|unit| origin.units.contains(unit) || !is_plumbing(*unit));
        let lines = graph.lines_of(&units);
        Cut {
            theme: origin.theme.clone(),
            units,
            broken: tests,
            lines,
        }
    }
}
