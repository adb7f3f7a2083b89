//! From a planned cut to a proven task. Which tests fail is observed, never taken from the trace.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Batch, Quarry};
use crate::base::digest::Digest;
use crate::base::patch::Difference;
use crate::base::text;
use crate::base::text::count;
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::gate::{Proven, Repeats};
use crate::graph::Cut;
use crate::kind::proof::{Facts, Outcome};
use crate::kind::{Candidates as _, Dropped};
use crate::language::python::ids::Solution;
use crate::language::python::mask::Removal;
use crate::language::python::needs::Knowledge;
use crate::language::python::originals::Originals;
use crate::language::python::probe::TracedTest;
use crate::language::python::solved::Solved;
use crate::language::python::{ids, suite};
use crate::task::{Draft, Grading, Task};

/// A cut on its way to being a task.
pub(super) struct Candidate<'a> {
    cut: &'a Cut,
    pub removal: Removal,
    solution: Difference,
    workspace: Tree,
    pub failing: Vec<&'a TracedTest>,
    guards: Vec<&'a TracedTest>,
    /// The tests that reach the cut and do not grade it, each with the reason.
    ungraded: BTreeMap<String, String>,
}

impl Candidate<'_> {
    fn ungrade(&mut self, reason: &str, is_unfit: impl Fn(&TracedTest) -> bool) {
        for tests in [&mut self.failing, &mut self.guards] {
            let unfit = tests.extract_if(.., |test| is_unfit(test));
            self.ungraded.extend(unfit.map(|test| (test.id.clone(), reason.to_owned())));
        }
    }
}

impl Quarry<'_> {
    pub(super) fn make(&self, cut: &Cut, batch: Option<&Batch>) -> Result<Result<Proven, Dropped>> {
        let settings = self.settings;
        let (mut workspace, removal, solution) = self.cut_out(cut)?;
        if !settings.cut.has_room_for(solution.added.len()) {
            return Dropped::because("wrong size", count(solution.added.len(), "line"));
        }
        if let Some(leak) = self.seal(&mut workspace, &solution)? {
            return Dropped::because("gate sealed", format!("{} holds a copy of {}", leak.path, leak.body));
        }

        let broken = match self.broken_by(cut, &workspace, batch)? {
            Ok(broken) => broken,
            Err(cause) => return Dropped::because("stops the suite", cause),
        };
        let (failing, passing): (Vec<_>, Vec<_>) =
            self.units.tests.iter().partition(|it| broken.failing.contains(&it.id));
        if failing.len() as f64 > settings.cut.max_broken * self.units.tests.len() as f64 {
            return Dropped::because("breaks too many tests", count(failing.len(), "test"));
        }
        if settings.tests.hide {
            self.hide(&mut workspace, &failing);
        }
        if let Some(path) = self.spoilt_file(&workspace) {
            return Dropped::because("does not parse", path);
        }

        let (guards, ungraded) = (self.guards(cut, &passing), self.set_aside_reaching(&self.units.functions(cut)));
        let mut candidate = Candidate { cut, removal, solution, workspace, failing, guards, ungraded };
        self.ungrade_shaped_ids(&mut candidate, &broken.vanished);
        self.ungrade_prying_tests(&mut candidate)?;
        self.settle(candidate)
    }

    fn settle(&self, mut candidate: Candidate) -> Result<Result<Proven, Dropped>> {
        let (machine, settings) = (self.bench.machine, self.settings);
        let (failing, hidden) = (candidate.failing.len(), self.hidden(&candidate));
        if (if settings.tests.hide { hidden } else { failing }) < settings.tests.min_fail_to_pass {
            return Dropped::because("too few tests", format!("{failing} fail, and {hidden} of them are hidden"));
        }
        let graded: BTreeSet<_> = candidate.failing.iter().chain(&candidate.guards).map(|test| &test.id).collect();
        let solved = Digest::default().with(&self.shape).with(machine.sandbox.name()).with_json(&graded);
        let empty_is_known = graded.len() == self.units.tests.len();
        let repeats = Repeats { empty_is_known, solved: Some(solved.hex()), copies_are_known: false };
        match self.prove(repeats, |facts| self.assemble(&candidate, facts))? {
            Outcome::Decided(outcome) => Ok(*outcome),
            Outcome::Drawing(tests) => {
                candidate.ungrade("it depends on the order of random draws", |test| tests.contains(&test.id));
                self.settle(candidate)
            }
        }
    }

    /// A test that reads a private name of the solution could be passed only by guessing how it is built.
    fn ungrade_prying_tests(&self, candidate: &mut Candidate) -> Result<()> {
        let solved = Solved::new(candidate.workspace.clone(), &candidate.solution.patch, self.test_files())?;
        let graded: Vec<_> = candidate.failing.iter().chain(&candidate.guards).map(|test| &test.id).collect();
        let names = Knowledge::of(&solved, "", &graded).names;
        let prying: BTreeSet<_> =
            names.iter().filter(|it| it.name.starts_with('_')).flat_map(|it| it.users.iter().flatten()).collect();
        let is_hidden = |test: &TracedTest| self.suite.definition(&self.code, test).is_some();
        candidate
            .ungrade("it uses a private name of the solution", |test| prying.contains(&test.name) && is_hidden(test));
        Ok(())
    }

    /// If one case of a function comes from the way the solution is written, so may the numbers of the others.
    fn ungrade_shaped_ids(&self, candidate: &mut Candidate, vanished: &BTreeSet<String>) {
        let (code, removal) = (&self.code, &candidate.removal);
        let removed = removal.ranges(code).flat_map(|(file, range)| text::words(&code.outline(file).text(&range)));
        let cut_files = removal.stubs.iter().map(|id| &code.files[id.file].path).collect::<BTreeSet<_>>();
        let left = cut_files.into_iter().filter_map(|path| candidate.workspace.text(path)).collect::<String>();
        let functions = self.units.functions(candidate.cut);
        let solution = Solution {
            words: &removed.collect::<BTreeSet<_>>() - &text::words(&left),
            has_function: &|id| functions.contains(&id),
        };
        let mut shaped = self.ids.shaped_by(&solution, &candidate.failing);
        shaped.extend(candidate.failing.iter().filter(|it| vanished.contains(&it.id)).map(|it| suite::function_id(it)));
        candidate.ungrade(ids::REASON, |test| shaped.contains(suite::function_id(test)));
    }

    fn originals(&self, removal: &Removal) -> Originals {
        let of_sources = self.baseline.reads.doctests.iter().filter(|(_, it)| !self.suite.files.contains(&it.path));
        let doctests = of_sources.filter(|(_, it)| !it.docstrings.is_empty()).map(|(module, own)| {
            let gone = removal.gone.iter().filter(|id| self.code.files[id.file].path == own.path);
            let gone: Vec<_> = gone.map(|&id| format!("{module}.{}.", self.code.piece(id).qualified)).collect();
            let stays = |(name, _): &&(String, String)| !gone.iter().any(|it| format!("{name}.").starts_with(it));
            (module.clone(), own.docstrings.iter().filter(stays).cloned().collect())
        });
        Originals {
            helpers: self.helper_modules.clone(),
            doctests: doctests.collect(),
            skipped_subtests: Some(self.baseline.skipped_subtests.clone()),
        }
    }

    fn assemble(&self, candidate: &Candidate, facts: &Facts) -> Result<Task> {
        let ids = |tests: &[&TracedTest]| tests.iter().map(|test| test.id.clone()).collect();
        let (title, statement) = self.statement(candidate, facts)?;
        let functions = candidate.failing.iter().filter(|test| test.is_function && test.id.starts_with(&test.file));
        let draft = Draft {
            id: self.id(candidate.cut),
            kind: KindName::Feature,
            title,
            statement,
            source: self.source,
            sketch: crate::kind::sketch(self.graph(), candidate.cut),
            environment: self.bench.environment,
            workspace: &candidate.workspace,
            solution: &candidate.solution,
            fail_to_pass: ids(&candidate.failing),
            pass_to_pass: ids(&candidate.guards),
            hidden: self.hidden(candidate),
            grading: Grading::Pytest {
                test_files: self.test_files(),
                test_folders: self.suite.folders.iter().cloned().collect(),
                tripwire_files: functions.map(|test| test.file.clone()).collect(),
                originals: self.originals(&candidate.removal),
                package: None,
            },
            ungraded: candidate.ungraded.clone(),
        };
        draft.assemble(self.settings)
    }

    fn test_files(&self) -> Tree {
        self.tree.filter(|path| self.suite.files.contains(path))
    }

    fn hidden(&self, candidate: &Candidate) -> usize {
        let is_hidden =
            |test: &&&TracedTest| self.settings.tests.hide && self.suite.definition(&self.code, test).is_some();
        candidate.failing.iter().filter(is_hidden).count()
    }
}
