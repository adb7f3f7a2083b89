//! Grows a cut from its seeds, by what lies beneath them.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{Cut, Graph, Theme};

/// One cut while it grows.
struct Growth<'a> {
    graph: &'a Graph,
    seeds: &'a [usize],
    /// The files of the seeds.
    home: BTreeSet<&'a str>,
    /// The classes and functions that hold a seed, each after its file.
    seeded: BTreeSet<(&'a str, &'a str)>,
    /// The tests that run a seed.
    tests: FixedBitSet,
    stays_home: bool,
    /// The units that turned out to be needed by code that stays.
    refused: BTreeSet<usize>,
}

impl Graph {
    /// The seeds, and all below them that nothing else needs.
    pub fn grow(&self, theme: Theme, seeds: &[usize]) -> Cut {
        self.cut_of(theme, Growth::new(self, seeds, false).finish())
    }

    /// Like [`Self::grow`], but only within the files of the seeds.
    pub(super) fn grow_at_home(&self, theme: Theme, seeds: &[usize]) -> Cut {
        self.cut_of(theme, Growth::new(self, seeds, true).finish())
    }

    /// The cut with the object below it whose tests are most its own, though other code needs that
    /// too. There is none if most tests of each have nothing to do with the cut.
    pub(super) fn deepened(&self, cut: &Cut) -> Option<Cut> {
        let needed = cut
            .units
            .iter()
            .flat_map(|&unit| self.needs.neighbors(unit));
        let needed: BTreeSet<_> = needed
            .filter(|unit| !cut.units.contains(unit) && self.units[*unit].can_be_cut())
            .collect();
        let mut offers = Vec::new();
        for unit in needed {
            let members = self.members_beside(unit);
            let tests = self.tests_of(&members);
            let percent = 100 * tests.intersection_count(&cut.broken) / tests.count_ones(..);
            offers.push((percent, self.lines_of(&members), members));
        }
        let (_, _, mut seeds) = offers.into_iter().max().filter(|best| best.0 >= 50)?;
        seeds.extend(&cut.units);
        let deeper = self.grow(cut.theme.clone(), &seeds);
        (deeper.lines > cut.lines).then_some(deeper)
    }

    /// The members of a unit's class that can be cut. A function is its own only member.
    pub(super) fn members_beside(&self, number: usize) -> Vec<usize> {
        let unit = &self.units[number];
        if !unit.is_member {
            return vec![number];
        }
        let is_in_file = |other: &usize| self.units[*other].file == unit.file;
        let before = (0..number).rev().take_while(is_in_file);
        let after = (number..self.units.len()).take_while(is_in_file);
        let is_member = |other: &usize| {
            let other = &self.units[*other];
            other.owner == unit.owner && other.can_be_cut()
        };
        before.chain(after).filter(is_member).collect()
    }
}

impl<'a> Growth<'a> {
    fn new(graph: &'a Graph, seeds: &'a [usize], stays_home: bool) -> Self {
        let units = || seeds.iter().map(|&seed| &graph.units[seed]);
        Self {
            graph,
            seeds,
            home: units().map(|unit| unit.file.as_str()).collect(),
            seeded: units().map(|unit| unit.object()).collect(),
            tests: graph.tests_of(seeds),
            stays_home,
            refused: BTreeSet::new(),
        }
    }

    fn finish(mut self) -> BTreeSet<usize> {
        let seeds: BTreeSet<_> = self.seeds.iter().copied().collect();
        loop {
            let units = self.reach();
            let mut must_stay = Vec::new();
            for &unit in &units {
                let copies = &self.graph.units[unit].copied_in;
                if !copies.iter().all(|holder| units.contains(holder)) {
                    must_stay.push(unit);
                } else if !seeds.contains(&unit) && self.is_shared(unit, &units) {
                    must_stay.extend(self.companions(unit));
                }
            }
            if must_stay.is_empty() {
                return units;
            }
            self.refused.extend(must_stay);
        }
    }

    /// All that may follow the seeds, whoever else needs it.
    fn reach(&self) -> BTreeSet<usize> {
        let is_free = |unit: &usize| !self.refused.contains(unit);
        let mut pending: Vec<_> = self.seeds.iter().copied().filter(is_free).collect();
        let mut units: BTreeSet<_> = pending.iter().copied().collect();
        let mut seen = units.clone();
        while let Some(unit) = pending.pop() {
            for needed in self.graph.needs.neighbors(unit) {
                if !is_free(&needed) || !self.may_take(needed, &units) || !seen.insert(needed) {
                    continue;
                }
                let companions = self.companions(needed);
                seen.extend(&companions);
                if self.serves_the_seeds(&companions) {
                    let free = companions.into_iter().filter(is_free);
                    pending.extend(free.filter(|&companion| units.insert(companion)));
                }
            }
        }
        units
    }

    /// What a cut calls without naming it is a plugin or a callback, and no part of the cut.
    fn may_take(&self, number: usize, cut: &BTreeSet<usize>) -> bool {
        let unit = &self.graph.units[number];
        let is_known = self.seeded.contains(&unit.object()) || !unit.named_by.is_disjoint(cut);
        unit.can_be_cut()
            && is_known
            && (!self.stays_home || self.home.contains(unit.file.as_str()))
    }

    /// A class without a seed goes whole or not at all, since holes in many classes are no feature.
    fn companions(&self, unit: usize) -> Vec<usize> {
        if self.seeded.contains(&self.graph.units[unit].object()) {
            vec![unit]
        } else {
            self.graph.members_beside(unit)
        }
    }

    /// Code that is mostly tested apart from the seeds is a feature of its own.
    fn serves_the_seeds(&self, units: &[usize]) -> bool {
        let tests = self.graph.tests_of(units);
        2 * tests.intersection_count(&self.tests) >= tests.count_ones(..)
    }

    /// What no test runs has to stay, but holds nothing back in the seeds' own files.
    fn is_shared(&self, unit: usize, cut: &BTreeSet<usize>) -> bool {
        let needers = self.graph.needers(unit).map(|(needer, _)| needer);
        let own = &self.graph.units[unit];
        // A seeded class is cut anyway, whoever names it.
        let namers = own
            .named_by
            .iter()
            .filter(|_| !self.seeded.contains(&own.object()));
        needers.chain(namers.copied()).any(|number| {
            let needer = &self.graph.units[number];
            let is_idle = needer.tests.is_clear() && self.home.contains(needer.file.as_str());
            !cut.contains(&number) && !is_idle
        })
    }
}
