//! From a planned cut to a proven task. Which tests fail is observed, never taken from the trace.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::{KIND, Quarry};
use crate::digest::Digest;
use crate::gate::{self, Proven, Repeats};
use crate::graph::Cut;
use crate::kind::Dropped;
use crate::language::python::outline::Outline;
use crate::language::python::probe::TracedTest;
use crate::language::python::{mask, suite};
use crate::patch;
use crate::task::Draft;
use crate::text::count;
use crate::tree::Tree;

impl Quarry<'_> {
    pub fn attempt(&self, cut: &Cut) -> Result<Result<Proven, Dropped>> {
        let (code, settings) = (&self.code, self.settings);
        let mut masked = self.tree.clone();
        let removal = mask::cut(code, &mut masked, self.units.functions(cut), |id| self.units.is_spare(code, cut, id));
        let solution = patch::between(&masked, self.tree)?;
        if !(settings.cut.min_lines..=settings.cut.max_lines).contains(&solution.added.len()) {
            return Dropped::because("wrong size", count(solution.added.len(), "line"));
        }

        let report = self.bench.probe(&masked, json!({"select": self.baseline.stable, "shifted": true}))?;
        if !report.finished {
            return Dropped::because("stops the suite", crate::text::last_lines(&report.output, 1));
        }
        let passed: BTreeSet<_> = report.passed().collect();
        let (passing, failing): (Vec<_>, Vec<_>) =
            self.units.tests.iter().partition(|it| passed.contains(it.id.as_str()));
        if failing.len() as f64 > settings.cut.max_broken * self.units.tests.len() as f64 {
            return Dropped::because("breaks too many tests", count(failing.len(), "test"));
        }
        let (workspace, hidden) = if settings.tests.hide { self.hide(&masked, &failing) } else { (masked, 0) };
        let counting = if settings.tests.hide { hidden } else { failing.len() };
        if counting < settings.tests.min_fail_to_pass {
            return Dropped::because("too few tests", format!("{} fail, {hidden} can be hidden", failing.len()));
        }
        if let Some(path) = self.spoilt_file(&workspace) {
            return Dropped::because("does not parse", path);
        }

        let guards = self.guards(cut, &passing);
        let ids = |tests: &[&TracedTest]| tests.iter().map(|test| test.id.clone()).collect::<Vec<_>>();
        let (title, statement) = self.statement(&removal, &failing)?;
        let draft = Draft {
            id: self.id(cut),
            kind: KIND,
            title,
            statement,
            snapshot: self.snapshot,
            license: self.license,
            environment: self.bench.environment,
            workspace,
            solution,
            test_files: self.tree.filter(|path| self.suite.files.contains(path)),
            test_folders: self.suite.folders.iter().cloned().collect(),
            fail_to_pass: ids(&failing),
            pass_to_pass: ids(&guards),
            hidden,
        };
        let graded: BTreeSet<_> = draft.fail_to_pass.iter().chain(&draft.pass_to_pass).collect();
        let solved = Digest::default().with(&self.shape).with(self.bench.machine.sandbox.name()).with_json(&graded);
        let repeats = Repeats { empty_is_known: guards.len() == passing.len(), solved: Some(solved.hex()) };
        match gate::prove(self.bench.machine, draft.assemble(settings)?, &repeats)? {
            Ok(task) => Ok(Ok(task)),
            Err(failed) => Dropped::because(&format!("gate {}", failed.gate), failed.reason),
        }
    }

    /// The workspace without the failing tests, and how many of them it no longer shows.
    fn hide(&self, masked: &Tree, failing: &[&TracedTest]) -> (Tree, usize) {
        let definition = |test: &TracedTest| self.suite.definition(&self.code, test);
        let hidden: Vec<_> = failing.iter().filter_map(|test| definition(test)).collect();
        let functions: BTreeSet<_> = hidden.iter().copied().collect();
        let mut visible = BTreeSet::new();
        for test in
            self.baseline.trace.tests.iter().filter(|test| definition(test).is_none_or(|id| !functions.contains(&id)))
        {
            let outer = suite::classes(test).first().copied().unwrap_or_default();
            visible.extend(self.code.number(&test.file).map(|file| (file, outer.to_owned())));
        }
        let mut workspace = masked.clone();
        mask::hide(&self.code, &mut workspace, &functions, &visible);
        (workspace, hidden.len())
    }

    fn spoilt_file<'w>(&self, workspace: &'w Tree) -> Option<&'w str> {
        let mut changed = workspace.iter().filter(|(path, _)| workspace.bytes(path) != self.tree.bytes(path));
        changed.find(|(_, entry)| !Outline::of(entry.bytes.clone()).parses).map(|(path, _)| path)
    }

    /// All passing tests or, above the budget, first those that run a file of the cut and then a seeded sample.
    fn guards<'t>(&self, cut: &Cut, passing: &[&'t TracedTest]) -> Vec<&'t TracedTest> {
        let units = &self.graph().units;
        let files: BTreeSet<_> = cut.units.iter().map(|&unit| &units[unit].file).collect();
        let near = units.iter().filter(|unit| files.contains(&unit.file)).flat_map(|unit| unit.tests.ones());
        let near: BTreeSet<_> = near.map(|test| &self.units.tests[test].id).collect();
        let luck = |test: &TracedTest| Digest::default().with_json(&(self.settings.cut.seed, &test.id)).number();
        let mut order: Vec<_> = (0..passing.len()).collect();
        order.sort_by_cached_key(|&index| (!near.contains(&passing[index].id), luck(passing[index])));
        order.truncate(self.settings.tests.max_guards);
        order.sort_unstable();
        order.into_iter().map(|index| passing[index]).collect()
    }
}
