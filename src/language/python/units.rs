//! Joins the outlines and the trace into the graph that cuts are planned on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;

use super::baseline::Baseline;
use super::code::{Code, PieceId};
use super::declared::is_vendored;
use super::helpers::Helpers;
use super::outline::Kind;
use super::parts::Parts;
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
        part: Option<(&Parts, usize)>,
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
        match part {
            Some((parts, number)) => units.confine_to(parts, number),
            None => units.pin_import_calls(code, baseline),
        }
        units.spare_vendored();
        units.add_references(code);
        units
    }

    pub fn functions(&self, cut: &Cut) -> BTreeSet<PieceId> {
        cut.units
            .iter()
            .flat_map(|&unit| &self.pieces[unit])
            .copied()
            .collect()
    }

    /// The methods of a cut that other functions of the cut were seen to call.
    pub fn inner_methods(&self, cut: &Cut) -> BTreeSet<PieceId> {
        let is_inner = |&&unit: &&usize| {
            let mut needers = self.graph.needers(unit);
            self.graph.units[unit].is_member
                && needers.any(|(caller, need)| need == Need::Called && cut.units.contains(&caller))
        };
        let inner = cut.units.iter().filter(is_inner);
        inner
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
        super::probe::among(&self.tests, ids)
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

    /// The functions that a cut could take.
    pub fn cuttable(&self) -> impl Iterator<Item = PieceId> {
        let units = self.graph.units.iter().zip(&self.pieces);
        let cuttable = units.filter(|(unit, _)| unit.can_be_cut());
        cuttable.flat_map(|(_, pieces)| pieces).copied()
    }

    /// Lets a function be cut only with the one that holds a copy of it. If there is none, or that
    /// has to stay, the function is pinned and this returns false.
    pub fn tie(&mut self, function: PieceId, holder: Option<PieceId>) -> bool {
        let holder = holder.and_then(|holder| self.numbers.get(&holder).copied());
        let holder = holder.filter(|&holder| self.graph.units[holder].can_be_cut());
        let unit = &mut self.graph.units[self.numbers[&function]];
        unit.copied_in.extend(holder);
        unit.is_pinned |= holder.is_none();
        holder.is_some()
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

    /// Whether a piece could vanish with a cut, as far as the trace knows. What the cut has left out
    /// stays.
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
            // The objects of a private class may be handed out, since nothing says what they are.
            let piece = code.piece(id);
            let is_called_from_outside = (piece.kind == Kind::Function || !piece.is_private())
                && (unit.is_aimed_at || callers.any(|(caller, _)| !cut.units.contains(&caller)));
            (cut.units.contains(&number) || unit.lines == 0) && !is_called_from_outside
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
                let written = match outline.hole(piece) {
                    // A private function mostly vanishes, with its signature and its docstring.
                    Some(_) if unit.role == Role::Private => piece.span.clone(),
                    hole => hole.unwrap_or_default(),
                };
                let body = outline.text(&written);
                unit.lines += body.lines().filter(|line| !line.trim().is_empty()).count();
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
        // A module that is loaded again has its functions twice.
        let mut missed = BTreeMap::new();
        for (function, unit) in trace.functions.iter().zip(&units) {
            if let Some(unit) = unit {
                missed.insert((*unit, function.first_line), function.missed_lines);
            }
        }
        for ((unit, _), lines) in missed {
            self.graph.units[unit].missed_lines += lines;
        }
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

    /// Each other part has its own turn. Code that belongs to none may go with what needs it.
    fn confine_to(&mut self, parts: &Parts, number: usize) {
        for units in (self.graph.units).chunk_by_mut(|one, other| one.file == other.file) {
            let holder = parts.holder_of(&units[0].file);
            for unit in units {
                unit.only_follows = holder.is_none();
                unit.is_pinned |= holder.is_some_and(|holder| holder != number);
            }
        }
    }

    /// Another project's code is no feature of this one, and has a licence of its own.
    fn spare_vendored(&mut self) {
        let units = self.graph.units.iter_mut();
        for unit in units.filter(|unit| is_vendored(&unit.file)) {
            unit.is_pinned = true;
            unit.only_follows = true;
        }
    }

    /// The trace cannot know what a module that no test imports would run.
    fn pin_import_calls(&mut self, code: &Code, baseline: &Baseline) {
        let is_untraced = |file: usize| {
            self.sources.contains(&file)
                && !baseline.trace.modules.contains_key(&code.files[file].path)
        };
        for (unit, pieces) in self.graph.units.iter_mut().zip(&self.pieces) {
            let called = if code.piece(pieces[0]).is_special() {
                &unit.owner
            } else {
                &unit.name
            };
            let mut mentions = code.mentions_of(called);
            unit.is_pinned |=
                mentions.any(|(file, mention)| mention.is_import_call && is_untraced(file));
        }
    }

    /// Reads only the functions that bear on a cut, so that the work grows with what was traced.
    fn add_references(&mut self, code: &Code) {
        let mut users = BTreeSet::new();
        let mut files = BTreeSet::new();
        let mut members = BTreeMap::<PieceId, BTreeSet<usize>>::new();
        let mut names = BTreeSet::new();
        for id in self.cuttable() {
            let piece = code.piece(id);
            files.insert(id.file);
            names.insert(&code.piece(code.outermost(id)).name);
            if piece.parent.is_some() {
                members
                    .entry(code.outermost(id))
                    .or_default()
                    .insert(self.numbers[&id]);
            }
            // Other files cannot be seen to name a public method.
            names.extend(piece.is_private().then_some(&piece.name));
        }
        for (&class, units) in &members {
            let bases = references::bases(code, &self.sources, class).into_iter();
            let bases: BTreeSet<_> = bases.map(|base| code.piece(base).name.clone()).collect();
            for &unit in units {
                self.graph.units[unit].bases.clone_from(&bases);
            }
        }
        for (file, mention) in names.into_iter().flat_map(|name| code.mentions_of(name)) {
            users.extend(code.function_holding(file, mention.span.start));
        }
        users.extend(
            files
                .into_iter()
                .flat_map(|file| code.pieces_of(file))
                .map(|(id, _)| id),
        );
        for user in users {
            let Some(&number) = self.numbers.get(&user) else {
                continue;
            };
            let named = references::of(code, &self.sources, user);
            for &needed in named.iter().filter_map(|piece| self.numbers.get(piece)) {
                self.graph.add_need(number, needed, Need::Named);
            }
            for &member in named
                .iter()
                .filter_map(|class| members.get(class))
                .flatten()
            {
                self.graph.units[member].named_by.insert(number);
            }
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
