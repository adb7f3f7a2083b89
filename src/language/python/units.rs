//! Joins the outlines and the trace into the graph that cuts are planned on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;

use super::baseline::Baseline;
use super::code::{Code, PieceId};
use super::helpers::Helpers;
use super::outline::Kind;
use super::probe::{TracedFunction, TracedTest};
use super::test_suite::TestSuite;
use super::{references, test_suite};
use crate::copies::novelty::Novelty;
use crate::graph::{Cut, Graph, Need, Role, Test, Unit};

const SHORT_BODY_BYTES: usize = 80;

pub struct Units {
    pub graph: Graph,
    /// The stable tests, in the graph's order.
    pub tests: Vec<TracedTest>,
    /// The files that may be cut.
    pub sources: BTreeSet<usize>,
    /// A unit's pieces: a function, or all overloads, accessors or variants of one name.
    pieces: Vec<Vec<PieceId>>,
    numbers: HashMap<PieceId, usize>,
}

impl Units {
    pub fn new(
        code: &Code,
        baseline: &Baseline,
        suite: &TestSuite,
        shipped: &BTreeSet<String>,
        helpers: &Helpers,
    ) -> Self {
        let stable: BTreeSet<_> = baseline.stable.iter().collect();
        let mut seen = BTreeSet::new();
        let tests = baseline
            .trace
            .tests
            .iter()
            .filter(|test| stable.contains(&test.id) && seen.insert(&test.id));
        let sources = shipped
            .difference(&suite.files)
            .filter_map(|path| code.number(path))
            .collect();
        let mut units = Self {
            graph: Graph::default(),
            tests: tests.cloned().collect(),
            sources,
            pieces: Vec::new(),
            numbers: HashMap::new(),
        };
        let described = |test: &TracedTest| Test {
            file: test.file.clone(),
            class: test_suite::classes(test)
                .first()
                .map(|class| (*class).to_owned()),
            can_hide: suite.definition(code, test).is_some(),
        };
        units.graph.tests = units.tests.iter().map(described).collect();
        units.add_units(code, helpers);
        units.add_trace(code, baseline, suite);
        units.add_references(code, baseline);
        units
    }

    pub fn functions(&self, cut: &Cut) -> BTreeSet<PieceId> {
        cut.units
            .iter()
            .flat_map(|&unit| &self.pieces[unit])
            .copied()
            .collect()
    }

    /// The file and the byte at which each function of a cut starts.
    pub fn places(&self, code: &Code, cut: &Cut) -> Vec<(String, usize)> {
        let place = |id: PieceId| (code.files[id.file].path.clone(), code.piece(id).span.start);
        self.functions(cut).into_iter().map(place).collect()
    }

    /// The stable tests with these ids, in the graph's order.
    pub fn tests_among(&self, ids: &[String]) -> Vec<&TracedTest> {
        let ids: BTreeSet<_> = ids.iter().collect();
        self.tests
            .iter()
            .filter(|test| ids.contains(&test.id))
            .collect()
    }

    /// The functions that any of `tests` runs.
    pub fn run_by(&self, tests: &[&TracedTest]) -> impl Iterator<Item = PieceId> {
        let ids: BTreeSet<_> = tests.iter().map(|test| &test.id).collect();
        let numbers: FixedBitSet = (0..self.tests.len())
            .filter(|&test| ids.contains(&self.tests[test].id))
            .collect();
        let units = self.graph.units.iter().zip(&self.pieces);
        units
            .filter(move |(unit, _)| !unit.tests.is_disjoint(&numbers))
            .flat_map(|(_, pieces)| pieces)
            .copied()
    }

    /// The units that start within the lines of a file.
    pub fn starting_in(&self, code: &Code, path: &str, lines: RangeInclusive<usize>) -> Vec<usize> {
        let pieces = code
            .number(path)
            .into_iter()
            .flat_map(|file| code.pieces_of(file));
        let inside = pieces.filter(|(_, piece)| lines.contains(&piece.lines.start));
        inside
            .filter_map(|(id, _)| self.numbers.get(&id).copied())
            .collect()
    }

    /// Keeps the units whose pieces are `chosen` out of every cut.
    pub fn pin(&mut self, chosen: impl Fn(PieceId) -> bool) {
        for (unit, pieces) in self.graph.units.iter_mut().zip(&self.pieces) {
            unit.is_pinned |= pieces.iter().any(|&id| chosen(id));
        }
    }

    pub fn mark_stale(&mut self, code: &Code, novelty: &Novelty) {
        let text = |&id: &PieceId| {
            let outline = code.outline(id.file);
            let piece = code.piece(id);
            // A short body is told from others only by its signature.
            let long_body = outline
                .hole(piece)
                .filter(|hole| hole.len() > SHORT_BODY_BYTES);
            outline.text(long_body.as_ref().unwrap_or(&piece.span))
        };
        for (unit, pieces) in self.graph.units.iter_mut().zip(&self.pieces) {
            unit.is_stale =
                novelty.is_stale(|| pieces.iter().map(text).collect::<Vec<_>>().join("\n"));
        }
    }

    /// Whether a piece could vanish with a cut, as far as the trace knows.
    pub fn is_spare(&self, code: &Code, cut: &Cut, id: PieceId) -> bool {
        let span = &code.piece(id).span;
        let inside = code
            .pieces_of(id.file)
            .filter(|(_, piece)| span.contains(&piece.span.start));
        let units: BTreeSet<_> = inside
            .filter_map(|(id, _)| self.numbers.get(&id).copied())
            .collect();
        let is_unused = |&number: &usize| {
            let unit = &self.graph.units[number];
            let mut callers = self
                .graph
                .needers(number)
                .filter(|(_, need)| *need == Need::Called);
            // If code that stays calls a function without naming it, the name is put together at
            // run time.
            let is_called_from_outside = code.piece(id).kind == Kind::Function
                && (unit.is_aimed_at || callers.any(|(caller, _)| !cut.units.contains(&caller)));
            !unit.is_pinned && unit.tests.is_subset(&cut.broken) && !is_called_from_outside
        };
        self.sources.contains(&id.file) && units.iter().all(is_unused)
    }

    /// The helpers are the tests' own, so they are no units, and what they call counts as called by
    /// the tests.
    fn add_units(&mut self, code: &Code, helpers: &Helpers) {
        for &file in &self.sources {
            let outline = code.outline(file);
            let mut by_name = BTreeMap::new();
            for (id, piece) in code.pieces_of(file) {
                if piece.kind != Kind::Function || helpers.holds(code, id) {
                    continue;
                }
                // Functions named `_` are registered one by one, and have nothing else in common.
                let name = (
                    piece.qualified.as_str(),
                    (piece.name == "_").then_some(id.piece),
                );
                let number = *by_name.entry(name).or_insert_with(|| {
                    self.pieces.push(Vec::new());
                    self.graph
                        .units
                        .push(empty_unit(code, id, self.tests.len()));
                    self.pieces.len() - 1
                });
                let unit = &mut self.graph.units[number];
                let body = outline
                    .hole(piece)
                    .map(|hole| outline.text(&hole))
                    .unwrap_or_default();
                unit.lines += body.lines().filter(|line| !line.trim().is_empty()).count();
                let is_documented_by_class =
                    piece.is_special() && code.piece(code.outermost(id)).docstring.is_some();
                unit.is_documented |= piece.docstring.is_some() || is_documented_by_class;
                self.pieces[number].push(id);
                self.numbers.insert(id, number);
            }
        }
    }

    fn add_trace(&mut self, code: &Code, baseline: &Baseline, suite: &TestSuite) {
        let trace = &baseline.trace;
        let unit_of = |function: &TracedFunction| self.numbers.get(&function.piece(code)?).copied();
        let units: Vec<_> = trace.functions.iter().map(unit_of).collect();
        let unit = |function: usize| units.get(function).copied().flatten();
        let ran = |edges: &[usize]| -> BTreeSet<usize> {
            edges
                .iter()
                .filter_map(|&edge| unit(trace.edges.get(edge)?.callee))
                .collect()
        };
        for call in &trace.edges {
            let Some(callee) = unit(call.callee) else {
                continue;
            };
            match call.caller_in_workspace().and_then(unit) {
                Some(caller) => self.graph.add_need(caller, callee, Need::Called),
                None => self.graph.units[callee].is_aimed_at = true,
            }
        }
        let test_modules: BTreeSet<_> = trace
            .tests
            .iter()
            .map(|test| &test.file)
            .filter(|file| suite.files.contains(*file))
            .collect();
        let mut on_import = BTreeMap::new();
        let mut pinned = ran(&trace.outside_tests);
        for (path, edges) in &trace.modules {
            if test_modules.contains(path) {
                on_import.insert(path, ran(edges));
            } else {
                pinned.extend(ran(edges));
            }
        }
        for unit in pinned {
            self.graph.units[unit].is_pinned = true;
        }
        for (index, test) in self.tests.iter().enumerate() {
            for &unit in ran(&test.edges)
                .iter()
                .chain(on_import.get(&test.file).into_iter().flatten())
            {
                self.graph.units[unit].tests.insert(index);
            }
        }
    }

    fn add_references(&mut self, code: &Code, baseline: &Baseline) {
        for number in 0..self.pieces.len() {
            let id = self.pieces[number][0];
            let named = self.pieces[number]
                .iter()
                .flat_map(|&piece| references::of(code, &self.sources, piece));
            for &needed in named.filter_map(|piece| self.numbers.get(&piece)) {
                self.graph.add_need(number, needed, Need::Named);
            }
            // The trace cannot know what a module that no test imports would run.
            let is_untraced =
                |file: usize| !baseline.trace.modules.contains_key(&code.files[file].path);
            let piece = code.piece(id);
            let called = if piece.is_special() {
                &code.piece(code.outermost(id)).name
            } else {
                &piece.name
            };
            let mut calls = code
                .mentions_of(called)
                .filter(|(_, mention)| mention.is_import_call);
            self.graph.units[number].is_pinned |=
                calls.any(|(file, _)| self.sources.contains(&file) && is_untraced(file));
        }
    }
}

/// The unit of a function, without its lines and tests.
fn empty_unit(code: &Code, id: PieceId, test_count: usize) -> Unit {
    let piece = code.piece(id);
    let owner = code.piece(code.outermost(id));
    let role = if piece.is_private() || owner.is_private() {
        Role::Private
    } else if piece.is_special() {
        Role::Special
    } else {
        Role::Public
    };
    Unit {
        file: code.files[id.file].path.clone(),
        module: code.files[id.file].stem().to_owned(),
        owner: owner.name.clone(),
        name: piece.name.clone(),
        is_member: piece.parent.is_some(),
        role,
        tests: FixedBitSet::with_capacity(test_count),
        ..Unit::default()
    }
}
