//! From a reference solution and its tests to a proven task. A test that does not hold there is left ungraded.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::Original;
use super::statement::Specification;
use crate::base::text::count;
use crate::base::tree::Tree;
use crate::base::{patch, text};
use crate::config::KindName;
use crate::environment::PythonEnvironment;
use crate::gate::{Proven, Repeats};
use crate::graph::Cut;
use crate::kind::proof::{Facts, Outcome};
use crate::kind::{Dropped, Ground};
use crate::language::python::baseline::Observed;
use crate::language::python::code::{Code, module_name};
use crate::language::python::extract::{Reached, Request};
use crate::language::python::helpers::Helpers;
use crate::language::python::originals::Originals;
use crate::language::python::package::Package;
use crate::language::python::probe::{TestRunner, TracedTest};
use crate::language::python::{baseline, extract, mask, suite};
use crate::task::{Draft, Grading, Task};

pub const TABLES: &str = "tables.txt";
/// Each round leaves out the tests that failed in the one before, and with them the code that only they needed.
const MAX_ROUNDS: usize = 6;

pub struct Reference<'a> {
    pub package: Package,
    pub environment: PythonEnvironment<'a>,
    /// Its code and data, where the grader installs them.
    pub files: Tree,
    pub test_files: Tree,
    pub test_folders: Vec<String>,
    /// Those among `files`.
    pub helpers: Helpers,
    /// The ids that its tests have here.
    pub ids: Vec<String>,
}

/// The task, or the tests that stand in its way, by their ids in the reference, each with the reason.
type Round = Result<Result<Proven, Dropped>, BTreeMap<String, String>>;

impl<'a> Original<'a> {
    pub(super) fn bench(&self) -> TestRunner<'_> {
        TestRunner { environment: &self.environment, ..self.ground.bench }
    }

    pub(super) fn request(&self) -> Request<'_> {
        let is_code = |path: &&str| path.ends_with(".py") && self.ground.tree.bytes(path).is_some();
        let suite = self.ground.suite.files.iter().map(String::as_str).filter(is_code).collect();
        Request { sources: self.files.paths().filter(is_code).collect(), suite, ..Request::default() }
    }

    pub(super) fn make(
        &self,
        kind: KindName,
        (id, cut): (&str, &Cut),
        numbers: impl Iterator<Item = usize>,
        reference: impl Fn(&[&TracedTest]) -> Result<Result<Reference<'a>, Dropped>>,
    ) -> Result<Result<Proven, Dropped>> {
        let (mut tests, mut ungraded, mut last) =
            (Vec::new(), self.ground.set_aside_reaching(&self.units.functions(cut)), String::new());
        for (number, test) in numbers.map(|number| (number, &self.units.tests[number])) {
            match self.unusable.get(&number) {
                Some(reason) => drop(ungraded.insert(test.id.clone(), reason.clone())),
                None => tests.push(test),
            }
        }
        for _ in 0..MAX_ROUNDS {
            if tests.len() < self.ground.settings.tests.min_fail_to_pass {
                return Dropped::because("too few tests", format!("{} can be graded{last}", tests.len()));
            }
            let mut reference = match reference(&tests)? {
                Ok(reference) => reference,
                Err(dropped) => return Ok(Err(Dropped { detail: dropped.detail + &last, ..dropped })),
            };
            reference.environment.recipe.programs.extend(reference.package.scripts.keys().cloned());
            let lost = match self.try_round(kind, (id, cut), (&reference, &tests), &ungraded)? {
                Ok(outcome) => return Ok(outcome),
                Err(lost) => lost,
            };
            let kept = tests.iter().zip(&reference.ids).filter(|(_, id)| !lost.contains_key(*id));
            tests = kept.map(|(test, _)| *test).collect();
            last = lost.first_key_value().map(|(test, reason)| format!("; not {test}: {reason}")).unwrap_or_default();
            ungraded.extend(lost);
        }
        Dropped::because("tests do not settle", format!("in {}{last}", count(MAX_ROUNDS, "round")))
    }

    fn try_round(
        &self,
        kind: KindName,
        (id, cut): (&str, &Cut),
        (reference, tests): (&Reference, &[&TracedTest]),
        ungraded: &BTreeMap<String, String>,
    ) -> Result<Round> {
        let (Ground { settings, source, .. }, Reference { environment, files, test_files, ids, .. }) =
            (self.ground, reference);
        let bench = TestRunner { environment, ..self.ground.bench };
        let (installed, code) = (reference.installed(files), Code::read(files));
        let originals = self.originals(reference, &code, tests);
        let reached = reached(&bench, &installed, test_files, &originals)?;
        let documents = match kind {
            KindName::Library => self.documents(),
            _ => self.excerpts(&reference.package.name, &code, &reached)?,
        };
        let specify = |observed| Specification::new(self, kind, reference, (&code, &reached), &documents, observed);

        let nothing = Observed::default();
        let (workspace, solution) = self.workspace(reference, &code, &specify(&nothing).tables())?;
        let assemble = |specification: &Specification, passing: &BTreeSet<String>, facts: &Facts| -> Result<Task> {
            let (title, statement) = specification.render(&workspace, facts)?;
            let (pass_to_pass, fail_to_pass): (Vec<_>, Vec<_>) =
                ids.iter().cloned().partition(|id| passing.contains(id));
            let holders = fail_to_pass.iter().filter_map(|id| id.split("::").next());
            let tripwire_files = holders.filter(|file| test_files.contains(file)).map(Into::into).collect();
            let draft = Draft {
                id: id.to_owned(),
                kind,
                title,
                statement,
                source: *source,
                sketch: crate::kind::sketch(&self.units.graph, cut),
                environment,
                workspace: &workspace,
                solution: &solution,
                hidden: if settings.tests.hide { fail_to_pass.len() } else { 0 },
                fail_to_pass,
                pass_to_pass,
                grading: Grading::Pytest {
                    test_files: test_files.clone(),
                    test_folders: reference.test_folders.clone(),
                    originals: originals.clone(),
                    tripwire_files,
                    package: Some(Box::new(reference.package.clone())),
                },
                ungraded: ungraded.clone(),
            };
            draft.assemble(settings)
        };
        // A specification that is too long without its examples need not cost a run.
        if let Some(dropped) =
            self.ground.screen(&assemble(&specify(&nothing), &BTreeSet::new(), &Facts::default())?)?
        {
            return Ok(Ok(Err(dropped)));
        }
        let lost = failing(&bench, &reference.installed(&reworded(files)), ids, &originals)?;
        if !lost.is_empty() {
            return Ok(Err(lost));
        }
        let mut passing = BTreeSet::new();
        if settings.package.skeleton {
            let lost = failing(&bench, &reference.installed(&workspace), ids, &originals)?;
            passing.extend(ids.iter().filter(|id| !lost.contains_key(*id)).cloned());
            if lost.len() < settings.tests.min_fail_to_pass {
                return Dropped::because("too few tests", format!("{} fail on the skeleton", lost.len())).map(Ok);
            }
        }

        let sources: Vec<_> = code.files.iter().map(|file| file.path.as_str()).collect();
        let modules = sources.iter().map(|path| module_name(path, &environment.recipe.import_roots));
        let modules: Vec<_> = modules.filter(|module| !module.ends_with("__main__")).collect();
        let observed = baseline::observe(&bench, &installed, ids, &sources, &modules)?;
        let (specification, repeats) = (specify(&observed), Repeats { copies_are_known: true, ..Repeats::default() });
        let unexplained = specification.unexplained(&code);
        let guesses = tests.iter().zip(ids).filter(|_| settings.tests.hide).filter_map(|(test, id)| {
            let name = self.called_by(test).find(|name| unexplained.contains(name))?;
            Some((id.clone(), format!("it calls {name}, which no docstring, document or example explains")))
        });
        let guesses: BTreeMap<_, _> = guesses.collect();
        if !guesses.is_empty() {
            return Ok(Err(guesses));
        }
        Ok(match self.ground.prove(repeats, |facts| assemble(&specification, &passing, facts))? {
            Outcome::Decided(outcome) => Ok(*outcome),
            Outcome::Drawing(tests) => {
                Err(tests.into_iter().map(|test| (test, "it depends on the order of random draws".into())).collect())
            }
        })
    }

    fn originals(&self, reference: &Reference, code: &Code, tests: &[&TracedTest]) -> Originals {
        let skipped = |(test, id): (&&TracedTest, &String)| {
            Some((id.clone(), self.ground.baseline.skipped_subtests.get(&test.id)?.clone()))
        };
        Originals {
            helpers: reference.helpers.modules(code, &reference.environment.recipe.import_roots),
            doctests: BTreeMap::new(),
            skipped_subtests: Some(tests.iter().zip(&reference.ids).filter_map(skipped).collect()),
        }
    }

    /// The names of the project's top-level functions that a test calls itself.
    fn called_by(&self, test: &TracedTest) -> impl Iterator<Item = &str> {
        let Ground { code, suite, baseline, helpers, .. } = self.ground;
        let (edges, functions) = (&baseline.trace.edges, &baseline.trace.functions);
        test.edges.iter().filter_map(|&edge| {
            let (caller, callee) = *edges.get(edge)?;
            let ((from, ..), (path, line, _)) = (functions.get(usize::try_from(caller).ok()?)?, functions.get(callee)?);
            let piece = code.piece(code.function_at(path, *line).filter(|&id| !helpers.holds(code, id))?);
            // A function inside it, such as a decorator's wrapper, is called under another name.
            let is_top_level = piece.parent.is_none() && piece.lines.start == *line;
            (suite.files.contains(from) && self.files.contains(path) && is_top_level).then_some(&*piece.name)
        })
    }

    /// What the agent gets, and the patch that makes the reference of it.
    fn workspace(&self, reference: &Reference, code: &Code, tables: &str) -> Result<(Tree, patch::Difference)> {
        let (settings, project) = (self.ground.settings, reference.package.project(&reference.files)?);
        let mut workspace = reference.files.filter(|path| !path.ends_with(".py"));
        if settings.package.skeleton {
            workspace = project.clone();
            mask::stub_all(code, &mut workspace);
        } else if !tables.is_empty() {
            workspace.put(TABLES, tables);
        }
        if !settings.tests.hide {
            workspace.graft("", &reference.test_files.filter(|path| !suite::is_packaging(path)));
        }
        let solution = patch::between(&workspace, &project)?;
        Ok((workspace, solution))
    }
}

impl Reference<'_> {
    /// `files` as the grader runs them.
    fn installed(&self, files: &Tree) -> Tree {
        let mut tree = files.clone();
        tree.graft("", &self.test_files);
        tree.graft("", &self.package.registration());
        tree
    }
}

/// All that the tests take from the package. The original helpers count among them, so that their needs are stated.
fn reached(bench: &TestRunner, installed: &Tree, test_files: &Tree, originals: &Originals) -> Result<Vec<Reached>> {
    let mut tests = test_files.clone();
    for helpers in &originals.helpers {
        let borrowed = helpers.borrowed.iter().map(|name| format!("from {} import {name}\n", helpers.module));
        let path = format!("{}_of_tests.py", helpers.path.trim_end_matches(".py"));
        tests.put(path, helpers.text.clone() + &borrowed.collect::<String>());
    }
    let mut tree = installed.clone();
    tree.graft("", &tests);
    extract::reached(bench, &tree, &tests)
}

/// The same code in other bytes, as any submission's will be. A test that compares a source file's text fails on it.
fn reworded(files: &Tree) -> Tree {
    let mut other = files.clone();
    for (path, entry) in files.iter().filter(|(path, _)| path.ends_with(".py")) {
        other.insert(path, entry.mode, [&entry.bytes[..], b"\n# The end.\n"].concat());
    }
    other
}

/// Those of the tests that do not pass on `tree`, each with the reason.
fn failing(bench: &TestRunner, tree: &Tree, ids: &[String], originals: &Originals) -> Result<BTreeMap<String, String>> {
    let report = bench.probe(tree, json!({"select": ids, "originals": originals}))?;
    let results: BTreeMap<_, _> =
        report.results.iter().map(|(id, outcome, message)| (id, (outcome, message))).collect();
    let stop = text::last_lines(&report.output, 1);
    let reason = |id: &String| {
        let uncollected = report.collection_errors.iter().find(|(file, _)| id.starts_with(*file));
        let message = match results.get(id) {
            Some((outcome, _)) if *outcome == "passed" => return None,
            Some((_, message)) => message,
            None => uncollected.map_or(if report.finished { "it is not collected" } else { &stop }, |it| it.1),
        };
        // Only the kind of failure, since the rest may differ from run to run.
        let kind = message.split([':', '\n']).next().unwrap_or_default();
        Some((id.clone(), format!("it does not pass apart from its repository ({kind})")))
    };
    Ok(ids.iter().filter_map(reason).collect())
}
