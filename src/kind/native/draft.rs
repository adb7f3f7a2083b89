//! From a planned cut to a proven task. Which tests fail is observed, never taken from the trace.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Quarry;
use super::survey::Stable;
use crate::base::digest::Digest;
use crate::base::patch;
use crate::base::text::{count, pattern};
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::gate::{Proven, Repeats, Standard, Subject};
use crate::graph::Cut;
use crate::kind::{Candidates as _, Dropped};
use crate::language::suite::Suite;
use crate::language::suite::runner::Round;
use crate::task::{Draft, Grading};
use crate::{gate, kind};

/// A larger suite is graded by the files that the cut breaks, and by those nearest to it up to this number.
const MAX_FILES: usize = 12;
/// Tests hang if, without the cut, they take so many times as long as the whole suite with it, and so much more.
const SLOWDOWN: f64 = 5.0;
const SPARE_SECONDS: u32 = 60;

/// A cut on its way to being a task.
pub(super) struct Candidate<'a> {
    pub removal: BTreeMap<usize, bool>,
    /// With stubs, and with all tests.
    pub masked: Tree,
    pub failing: Vec<&'a Stable>,
    pub suite: Suite,
}

impl Quarry<'_> {
    pub(super) fn make(&self, cut: &Cut) -> Result<Result<Proven, Dropped>> {
        let (settings, is_library, removal) = (self.settings, self.kind == KindName::Library, self.removal(cut));
        let masked = match self.masked(&removal) {
            Ok(masked) => masked,
            Err(error) => return Dropped::because("does not parse", format!("{error:#}")),
        };
        let is_source = |path: &str| self.code.files.iter().any(|it| it.path == path);
        let is_cut = |path: &str| cut.units.iter().any(|&it| self.graph.units[it].file == path);
        let mut solved = self.project.tree.filter(|path| is_cut(path) || is_library && is_source(path));
        let mut workspace = masked.clone();
        if is_library {
            workspace = masked.filter(|path| {
                pattern!(r"(?i)^(package\.json|licen[cs]e[\w.-]*)$|\.json$|\.d\.ts$").is_match(path) && !is_source(path)
            });
            workspace = workspace
                .filter(|path| path == "package.json" || !self.project.is_of_tests(path) && !is_lock_file(path));
        }
        let lines = patch::between(&workspace, &solved)?.added.len();
        if !is_library && !settings.cut.has_room_for(lines) {
            return Dropped::because("wrong size", count(lines, "line"));
        }

        let suite = Suite { files: self.files_for(cut), ..self.suite.clone() };
        let graded: Vec<_> = self.tests.iter().filter(|it| suite.files.contains(&it.file)).collect();
        let seconds = Some(self.bench.seconds.min((self.seconds * SLOWDOWN) as u32 + SPARE_SECONDS));
        let round = Round { is_shifted: true, seconds, ..Round::default() };
        let ran = self.bench.run(&self.with_tests(&workspace), &suite, &[round])?.remove(0);
        if ran.timed_out {
            return Dropped::because("stops the suite", "its tests do not end");
        } else if !ran.errors.is_empty() {
            return Dropped::because("does not compile", ran.output.lines().next().unwrap_or_default());
        }
        let (mut guards, mut failing): (Vec<&Stable>, Vec<_>) = graded.iter().partition(|it| ran.passes(&it.id));
        if !is_library && failing.len() as f64 > settings.cut.max_broken * self.tests.len() as f64 {
            return Dropped::because("breaks too many tests", count(failing.len(), "test"));
        }
        let chosen = if settings.tests.hide && !is_library { self.to_hide(&failing) } else { BTreeMap::new() };
        let ungraded = self.ungraded(cut, &graded, &masked, &ran);
        for tests in [&mut guards, &mut failing] {
            tests.retain(|test| !ungraded.contains_key(&test.id));
        }
        let is_hidden = |test: &&&Stable| {
            is_library || test.site.as_ref().is_some_and(|it| chosen.get(&it.0).is_some_and(|all| all.contains(&it.1)))
        };
        let hidden = failing.iter().filter(is_hidden).count();
        if (if settings.tests.hide { hidden } else { failing.len() }) < settings.tests.min_fail_to_pass {
            return Dropped::because(
                "too few tests",
                format!("{} fail, and {hidden} of them are hidden", failing.len()),
            );
        }
        self.hide(&mut workspace, &mut solved, &chosen);
        self.seal(&mut workspace, &removal);

        let candidate = Candidate { removal, masked, failing, suite };
        let ((title, statement), solution) =
            (self.statement(&candidate, &workspace)?, patch::between(&workspace, &solved)?);
        let ids = |tests: &[&Stable]| tests.iter().map(|it| it.id.clone()).collect();
        let draft = Draft {
            id: self.id(cut),
            kind: self.kind,
            title,
            statement,
            source: self.source,
            sketch: kind::sketch(&self.graph, cut),
            environment: &self.bench.environment.python,
            workspace: &workspace,
            solution: &solution,
            fail_to_pass: ids(&candidate.failing),
            pass_to_pass: ids(&guards),
            hidden,
            ungraded,
            grading: Grading::Suite {
                environment: self.bench.environment,
                test_files: &self.test_files,
                suite: &candidate.suite,
            },
        };
        let task = draft.assemble(settings)?;
        if let Some(dropped) = kind::screen(&task, self.source, settings)? {
            return Ok(Err(dropped));
        }
        let machine = self.bench.environment.machine;
        let solved = Digest::default().with(&self.shape).with(machine.sandbox.name()).with_json(&candidate.suite.files);
        let repeats = Repeats { empty_is_known: true, solved: Some(solved.hex()), copies_are_known: !is_library };
        let standard = Standard::of_mining(settings);
        Ok(gate::prove(&Subject::new(machine, task, standard, repeats))?.map_err(Dropped::from))
    }

    fn files_for(&self, cut: &Cut) -> Vec<String> {
        let sources: BTreeSet<_> = cut.units.iter().map(|&it| &self.graph.units[it].file).collect();
        let near = self.graph.units.iter().filter(|it| sources.contains(&it.file)).flat_map(|it| it.tests.ones());
        let mut files: BTreeSet<_> = cut.broken.ones().map(|it| &self.tests[it].file).collect();
        for test in near.chain(0..self.tests.len()) {
            files.extend((files.len() < MAX_FILES || self.kind == KindName::Library).then_some(&self.tests[test].file));
        }
        files.into_iter().cloned().collect()
    }
}

fn is_lock_file(path: &str) -> bool {
    pattern!(r"(^|[/._-])(lock|shrinkwrap)\.json$").is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_not_taken_for_a_lock_file() {
        let paths = ["package-lock.json", "a/npm-shrinkwrap.json", "data/blocks.json", "clock.json", "lock.d.ts"];
        assert_eq!(paths.map(is_lock_file), [true, true, false, false, false]);
    }
}
