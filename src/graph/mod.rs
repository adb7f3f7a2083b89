//! Units, what needs what, and which tests run them. Pure, and the same for every language.

mod narrow;
mod plan;
mod rank;

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::graphmap::DiGraphMap;

pub use self::narrow::Narrowing;
pub use self::plan::{Demands, plan};
pub use self::rank::sort as rank;

const AMPLE_LINES: std::ops::RangeInclusive<usize> = 250..=800;
const AMPLE_PARTS: usize = 25;

#[derive(Default)]
pub struct Graph {
    /// The units, in the order of the files and of the definitions in each.
    pub units: Vec<Unit>,
    pub tests: Vec<Test>,
    needs: DiGraphMap<usize, Need>,
}

/// One definition that is cut whole or not at all.
#[derive(Debug, Default)]
pub struct Unit {
    pub file: String,
    pub module: String,
    /// The class that it is a member of, or else its own name.
    pub owner: String,
    pub name: String,
    pub is_member: bool,
    pub role: Role,
    pub lines: usize,
    pub is_documented: bool,
    /// Whether it has to stay: it runs outside any test, or a copy of it would remain.
    pub is_pinned: bool,
    /// Whether it is too old, or in an earlier set.
    pub is_stale: bool,
    /// Whether a test calls it directly.
    pub is_aimed_at: bool,
    pub tests: FixedBitSet,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Public,
    /// A constructor or an operator, which means little apart from its class.
    Special,
    Private,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Called,
    Named,
    /// Named by a word that several functions have. It keeps a cut whole, but is not shown as a
    /// call.
    Guessed,
}

pub struct Test {
    pub file: String,
    pub class: Option<String>,
    pub can_hide: bool,
}

/// A candidate feature.
#[derive(Debug, Clone)]
pub struct Cut {
    /// A word for it: the object, module or group of tests that it grew from.
    pub topic: String,
    pub units: BTreeSet<usize>,
    /// The tests that run any of the units. Only a real run tells which of them fail.
    pub broken: FixedBitSet,
    pub lines: usize,
    pub group: Option<Group>,
}

/// The tests that a cut grew from, by their file, and the units that they are about.
#[derive(Debug, Clone)]
pub struct Group {
    pub file: String,
    pub seeds: Vec<usize>,
}

impl Graph {
    /// The tests that run any unit in the files of a cut. A test comes once for each such unit.
    pub fn tests_near(&self, cut: &Cut) -> impl Iterator<Item = usize> {
        let files: BTreeSet<_> = cut
            .units
            .iter()
            .map(|&unit| &self.units[unit].file)
            .collect();
        self.units
            .iter()
            .filter(move |unit| files.contains(&unit.file))
            .flat_map(|unit| unit.tests.ones())
    }

    /// A call that was seen is never overwritten by a mere mention.
    pub fn add_need(&mut self, needer: usize, needed: usize, need: Need) {
        if needer != needed && (need == Need::Called || !self.needs.contains_edge(needer, needed)) {
            self.needs.add_edge(needer, needed, need);
        }
    }

    pub fn needers(&self, unit: usize) -> impl Iterator<Item = (usize, Need)> {
        self.needs
            .edges_directed(unit, Direction::Incoming)
            .map(|(needer, _, need)| (needer, *need))
    }

    /// Every call and sure mention, from the unit that needs to the one that is needed.
    pub fn edges(&self) -> Vec<(usize, usize)> {
        let sure = self
            .needs
            .all_edges()
            .filter(|(.., need)| **need != Need::Guessed);
        sure.map(|(needer, needed, _)| (needer, needed)).collect()
    }

    /// The share of the smaller cut's lines that the other has too.
    pub fn overlap(&self, one: &Cut, other: &Cut) -> f64 {
        let shared: usize = one
            .units
            .intersection(&other.units)
            .map(|&unit| self.units[unit].lines)
            .sum();
        shared as f64 / one.lines.min(other.lines).max(1) as f64
    }

    /// The size beyond which a cut ranks no better, since more lines only crowd other tasks out. It
    /// is larger in a large project.
    fn ample_lines(&self) -> usize {
        let lines: usize = self
            .units
            .iter()
            .filter(|unit| unit.can_be_cut())
            .map(|unit| unit.lines)
            .sum();
        (lines / AMPLE_PARTS).clamp(*AMPLE_LINES.start(), *AMPLE_LINES.end())
    }

    /// The seeds, and all below them that nothing else needs.
    pub fn grow(&self, topic: &str, seeds: &[usize]) -> Cut {
        let mut broken = FixedBitSet::with_capacity(self.tests.len());
        for &seed in seeds.iter() {
            broken.union_with(&self.units[seed].tests);
        }
        let mut refused = BTreeSet::new();
        loop {
            let may_follow = |number: &usize| {
                let unit = &self.units[*number];
                unit.can_be_cut() && unit.role != Role::Special && unit.tests.is_subset(&broken)
            };
            let mut units: BTreeSet<_> = seeds.iter().copied().collect();
            let mut pending = seeds.to_vec();
            while let Some(unit) = pending.pop() {
                let needed = self
                    .needs
                    .neighbors(unit)
                    .filter(|needed| !refused.contains(needed))
                    .filter(may_follow);
                pending.extend(needed.filter(|&needed| units.insert(needed)));
            }
            let is_shared = |unit: &usize| {
                self.needers(*unit)
                    .any(|(needer, _)| !units.contains(&needer))
            };
            let shared: Vec<_> = units
                .iter()
                .copied()
                .filter(|unit| !seeds.contains(unit))
                .filter(is_shared)
                .collect();
            if shared.is_empty() {
                let lines = units.iter().map(|&unit| self.units[unit].lines).sum();
                return Cut {
                    topic: topic.to_owned(),
                    units,
                    broken,
                    lines,
                    group: None,
                };
            }
            refused.extend(shared);
        }
    }
}

impl Unit {
    pub fn full_name(&self) -> String {
        if self.is_member {
            format!("{}.{}", self.owner, self.name)
        } else {
            self.name.clone()
        }
    }

    fn can_be_cut(&self) -> bool {
        self.lines > 0 && !self.is_pinned && !self.is_stale && !self.tests.is_clear()
    }
}

#[cfg(test)]
mod tests;
