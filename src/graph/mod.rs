//! Units, what needs what, and which tests run them. Pure, and the same for every language.

mod grow;
mod narrow;
mod plan;
mod propose;
mod rank;
mod strands;
mod theme;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::graphmap::DiGraphMap;

pub use self::narrow::Narrowing;
pub use self::plan::{Demands, plan};
pub use self::propose::topic_of_tests;
pub use self::rank::sort as rank;
pub use self::theme::{Kin, Theme};

/// Functions that call each other in a ring add at most this much to a cut's depth.
const DEPTH_OF_RING: usize = 3;
/// A function stays if most of its lines, and more than these, never run. Nothing could grade it.
const MAX_MISSED_LINES: usize = 10;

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
    /// The project's classes that its own class derives from directly.
    pub bases: BTreeSet<String>,
    pub role: Role,
    pub lines: usize,
    /// How many of those no test runs, where the trace can tell.
    pub missed_lines: usize,
    /// Whether it has to stay: it runs outside any test, or a copy of it would remain.
    pub is_pinned: bool,
    /// The units that name it or its class.
    pub named_by: BTreeSet<usize>,
    /// The units that hold a copy of it. It is cut only together with those.
    pub copied_in: BTreeSet<usize>,
    /// Whether it lies outside the part that is being mined, and is cut only beneath other code.
    pub only_follows: bool,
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
    pub theme: Theme,
    pub units: BTreeSet<usize>,
    /// The tests that run any of the units. Only a real run tells which of them fail.
    pub broken: FixedBitSet,
    pub lines: usize,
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
        if need != Need::Called {
            self.units[needed].named_by.insert(needer);
        }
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
        let shared = self.lines_of(one.units.intersection(&other.units));
        shared as f64 / one.lines.min(other.lines).max(1) as f64
    }

    /// The number of functions in the longest chain of calls within a cut.
    pub fn depth(&self, cut: &Cut) -> usize {
        let mut calls = DiGraphMap::<usize, ()>::new();
        for &unit in &cut.units {
            calls.add_node(unit);
            for (_, needed, need) in self.needs.edges(unit) {
                if *need != Need::Guessed && cut.units.contains(&needed) {
                    calls.add_edge(unit, needed, ());
                }
            }
        }
        let mut depths = BTreeMap::<usize, usize>::new();
        // Each ring comes after all that it calls.
        for ring in petgraph::algo::kosaraju_scc(&calls) {
            let called = ring.iter().flat_map(|&unit| calls.neighbors(unit));
            let below = called.filter_map(|unit| depths.get(&unit)).max();
            let depth = below.unwrap_or(&0) + ring.len().min(DEPTH_OF_RING);
            depths.extend(ring.into_iter().map(|unit| (unit, depth)));
        }
        depths.into_values().max().unwrap_or(0)
    }

    /// The cut of exactly these units.
    pub fn cut_of(&self, theme: Theme, units: BTreeSet<usize>) -> Cut {
        Cut {
            theme,
            broken: self.tests_of(&units),
            lines: self.lines_of(&units),
            units,
        }
    }

    pub fn lines_of<'u>(&self, units: impl IntoIterator<Item = &'u usize>) -> usize {
        units.into_iter().map(|&unit| self.units[unit].lines).sum()
    }

    fn tests_of<'u>(&self, units: impl IntoIterator<Item = &'u usize>) -> FixedBitSet {
        let mut tests = FixedBitSet::with_capacity(self.tests.len());
        for &unit in units {
            tests.union_with(&self.units[unit].tests);
        }
        tests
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

    /// The file and the name of its class, or its own.
    pub fn object(&self) -> (&str, &str) {
        (&self.file, &self.owner)
    }

    pub fn is_barely_run(&self) -> bool {
        self.missed_lines > MAX_MISSED_LINES && 2 * self.missed_lines > self.lines
    }

    pub fn can_be_cut(&self) -> bool {
        let is_ungraded = self.tests.is_clear() || self.is_barely_run();
        self.lines > 0 && !self.is_pinned && !self.is_stale && !is_ungraded
    }
}

#[cfg(test)]
mod tests;
