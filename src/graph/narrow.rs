//! Narrows a cut to the tests that could run on it alone, with little of the code around it.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{Cut, Graph};

/// What more of the tests than this run is the project's plumbing. Tasks that share only that are different tasks.
const PLUMBING: f64 = 0.15;

pub struct Narrowing<'a> {
    graph: &'a Graph,
    /// For each test that may be used, the units that it runs.
    by_test: Vec<Option<Vec<usize>>>,
}

impl<'a> Narrowing<'a> {
    pub fn new(graph: &'a Graph, is_usable: impl Fn(usize) -> bool) -> Self {
        let mut by_test: Vec<_> = (0..graph.tests.len()).map(|test| is_usable(test).then(Vec::new)).collect();
        for (number, unit) in graph.units.iter().enumerate() {
            unit.tests.ones().for_each(|test| by_test[test].iter_mut().for_each(|units| units.push(number)));
        }
        Self { graph, by_test }
    }

    /// The most modest of the cut's tests, as long as they run at most `room` further lines, and what they run.
    pub fn within(&self, cut: &Cut, mut room: usize) -> Cut {
        let graph = self.graph;
        let further_lines = |units: &[usize], taken: &BTreeSet<usize>| -> usize {
            units.iter().filter(|unit| !taken.contains(unit)).map(|&unit| graph.units[unit].lines).sum()
        };
        let mut tests: Vec<_> =
            cut.broken.ones().filter_map(|test| Some((test, self.by_test[test].as_ref()?))).collect();
        tests.sort_by_cached_key(|(_, units)| further_lines(units, &cut.units));
        let (mut taken, mut broken) = (cut.units.clone(), FixedBitSet::with_capacity(graph.tests.len()));
        for (test, units) in tests {
            if let Some(left) = room.checked_sub(further_lines(units, &taken)) {
                room = left;
                taken.extend(units);
                broken.insert(test);
            }
        }
        taken.retain(|number| {
            let tests = &graph.units[*number].tests;
            let is_plumbing = tests.count_ones(..) as f64 > PLUMBING * graph.tests.len() as f64;
            !tests.is_disjoint(&broken) && (cut.units.contains(number) || !is_plumbing)
        });
        let lines = taken.iter().map(|&unit| graph.units[unit].lines).sum();
        Cut { topic: cut.topic.clone(), units: taken, broken, lines, group: None }
    }
}
