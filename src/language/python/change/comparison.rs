//! One change of a Python project, and what the tests do on its two sides.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{changed_functions, role};
use crate::base::patch::Difference;
use crate::base::text;
use crate::base::tree::Tree;
use crate::language::Breakage;
use crate::language::change::{Comparison, Finished, Role, carried_over};
use crate::language::interfaces::Module;
use crate::language::python::baseline;
use crate::language::python::code::{Code, PieceId, module_name};
use crate::language::python::cutter::WORDING;
use crate::language::python::describe::Describer;
use crate::language::python::graded::Failures;
use crate::language::python::ids::Ids;
use crate::language::python::outline::Kind;
use crate::language::python::probe::TracedTest;
use crate::language::python::project::PythonProject;
use crate::language::python::solved::Solved;
use crate::language::python::sweep::Removed;
use crate::language::python::test_suite::function_id;
use crate::task::{Finding, GradedTests, Stop};

/// Each costs the time that a test may take.
const MAX_HANGS: usize = 2;

pub struct PythonComparison<'a> {
    /// The project after the change.
    project: PythonProject<'a>,
    workspace: Tree,
    solved: Tree,
    test_files: Tree,
    /// The functions that the change adds or alters.
    changed: BTreeSet<PieceId>,
    breakage: Breakage,
}

impl<'a> PythonComparison<'a> {
    pub fn of(mut project: PythonProject<'a>, workspace: Tree) -> Result<Self, Stop> {
        let after = project.tree().clone();
        // The trace has not met every test file, nor what only those need.
        let named_as_tests = after.paths().filter(|path| role(path) == Role::Test);
        let touched = workspace.differing(&after);
        let is_touched = |path: &&str| touched.contains(path);
        (project.suite.files).extend(named_as_tests.filter(is_touched).map(String::from));
        let is_of_tests =
            |path: &str| role(path) == Role::Test || project.suite.files.contains(path);
        let sources = Vec::from_iter(touched.iter().copied().filter(|path| !is_of_tests(path)));

        let mut changed = BTreeSet::new();
        for (path, file) in sources
            .iter()
            .filter_map(|path| Some((path, project.code.number(path)?)))
        {
            let names = changed_functions(&workspace, &after, path);
            let pieces = project.code.pieces_of(file);
            changed.extend(
                pieces
                    .filter(|(_, piece)| names.contains(&piece.qualified))
                    .map(|(id, _)| id),
            );
        }
        let test_files = project.test_files();
        let mut unsolved = workspace.clone();
        unsolved.graft("", &test_files);
        let breakage = breakage(&project, &unsolved, &changed, &sources)?;
        Ok(Self {
            solved: carried_over(&workspace, &after, sources),
            project,
            workspace,
            test_files,
            changed,
            breakage,
        })
    }

    /// The words of the solution that the files which it changes did not have.
    fn new_words(&self, solution: &Difference) -> BTreeSet<String> {
        let mut words = text::words(&text::lossy(&solution.added.join(&b'\n')));
        for path in self.workspace.differing(&self.solved) {
            words = &words - &text::words(&self.workspace.text(path).unwrap_or_default());
        }
        words
    }
}

/// A test that fails only because its file cannot be imported says nothing of the change, and is
/// left out. So is a doctest of a changed file, whose text is the agent's to write.
fn breakage(
    project: &PythonProject,
    unsolved: &Tree,
    changed: &BTreeSet<PieceId>,
    sources: &[&str],
) -> Result<Breakage, Stop> {
    let PythonProject { code, baseline, .. } = project;
    let stable: BTreeSet<_> = baseline.stable.iter().collect();
    let is_usable =
        |test: &&TracedTest| stable.contains(&test.id) && !sources.contains(&test.file.as_str());
    let mut tests = Vec::from_iter(baseline.trace.tests.iter().filter(is_usable));
    let failures = failures_without_hangs(project, unsolved, &mut tests)?;
    let (mut failing, passing): (Vec<_>, Vec<_>) = tests
        .into_iter()
        .partition(|test| failures.failing.contains(&test.id));
    failing.retain(|test| {
        baseline
            .trace
            .run_by(code, test)
            .any(|id| changed.contains(&id))
    });
    let ids = |tests: Vec<&TracedTest>| tests.into_iter().map(|test| test.id.clone()).collect();
    Ok(Breakage {
        failing: ids(failing),
        vanished: failures.vanished,
        guards: ids(passing),
    })
}

/// A fix may end a hang. Its test would make every poor submission wait, so it is taken out.
fn failures_without_hangs(
    project: &PythonProject,
    unsolved: &Tree,
    tests: &mut Vec<&TracedTest>,
) -> Result<Failures, Stop> {
    let mut hangs = 0;
    loop {
        let ids = tests.iter().map(|test| test.id.clone()).collect();
        let outcome = project.failures_on(unsolved, ids);
        let Err(Stop::Dropped(Finding::StopsSuite(said))) = &outcome else {
            return outcome;
        };
        let hung = tests
            .iter()
            .find(|test| said.contains(&format!("{} did not end", test.id)));
        let Some(&hung) = hung.filter(|_| hangs < MAX_HANGS) else {
            return outcome;
        };
        hangs += 1;
        tests.retain(|test| function_id(test) != function_id(hung));
    }
}

/// The public fields that classes gain, without their values. A data class may have nothing else.
fn new_fields(code: &Code, workspace: &Tree) -> BTreeMap<PieceId, Vec<String>> {
    let mut fields = BTreeMap::<PieceId, Vec<String>>::new();
    for (number, file) in code.files.iter().enumerate() {
        let outline = &file.outline;
        let earlier = workspace.text(&file.path).unwrap_or_default();
        for assignment in &outline.assignments {
            let whole = outline.text(&assignment.span);
            let is_new = !whole.starts_with('_') && !earlier.contains(&whole);
            let Some(class) = assignment.class.filter(|_| is_new) else {
                continue;
            };
            let head = outline.text(&(assignment.span.start..assignment.value.start));
            let value = if assignment.value.is_empty() {
                ""
            } else {
                " ..."
            };
            let owner = PieceId {
                file: number,
                piece: class,
            };
            fields
                .entry(owner)
                .or_default()
                .push(head.trim_end().to_owned() + value);
        }
    }
    fields
}

impl<'a> Comparison<'a> for PythonComparison<'a> {
    fn workspace(&self) -> &Tree {
        &self.workspace
    }

    fn solved(&self) -> &Tree {
        &self.solved
    }

    fn test_files(&self) -> &Tree {
        &self.test_files
    }

    fn breakage(&self) -> &Breakage {
        &self.breakage
    }

    fn functions_run(&self) -> BTreeSet<(String, String)> {
        let PythonProject { code, baseline, .. } = &self.project;
        let failing = self.project.tests_among(&self.breakage.failing);
        let run: BTreeSet<_> = failing
            .iter()
            .flat_map(|test| baseline.trace.run_by(code, test))
            .collect();
        let place = |id: PieceId| {
            (
                code.files[id.file].path.clone(),
                code.piece(id).qualified.clone(),
            )
        };
        run.into_iter().map(place).collect()
    }

    fn passes(&self, solved: &Tree) -> Result<bool> {
        let mut tree = solved.clone();
        tree.graft("", &self.test_files);
        let Breakage {
            failing, guards, ..
        } = &self.breakage;
        let outcome = self
            .project
            .failures_on(&tree, failing.iter().chain(guards).cloned().collect());
        Ok(Stop::keep_finding(outcome)?.is_ok_and(|failures| failures.failing.is_empty()))
    }

    fn unfit_tests(&self, solution: &Difference) -> Result<BTreeMap<String, String>> {
        let project = &self.project;
        let ids = Ids::new(
            project.tree(),
            &project.code,
            &project.baseline.trace,
            &project.suite,
        );
        let solved = Solved::new(
            self.workspace.clone(),
            &solution.patch,
            self.test_files.clone(),
        )?;
        let words = self.new_words(solution);
        Ok(project.unfit_tests(&ids, &self.breakage, &solved, &self.changed, words))
    }

    fn describe(&self, solved: &Tree, shown: &BTreeSet<(String, String)>) -> Result<Vec<Module>> {
        let paths = Vec::from_iter(BTreeSet::from_iter(
            shown.iter().map(|(path, _)| path.as_str()),
        ));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let import_roots = self.project.import_roots();
        let modules = Vec::from_iter(paths.iter().map(|path| module_name(path, import_roots)));
        let exports = baseline::exports(&self.project.runner(), solved, &paths, &modules)?;
        let code = Code::read(&solved.filter(|path| paths.contains(&path)));
        // An import or an assignment may bind the same name.
        let is_shown = |id: &PieceId| {
            let piece = code.piece(*id);
            let place = (code.files[id.file].path.clone(), piece.qualified.clone());
            matches!(piece.kind, Kind::Function | Kind::Class) && shown.contains(&place)
        };
        let removal = Removed {
            stubs: code.pieces().map(|(id, _)| id).filter(is_shown).collect(),
            ..Removed::default()
        };
        let describer = Describer {
            code: &code,
            removal: &removal,
            exports: &exports,
            import_roots,
            attributes: &new_fields(&code, &self.workspace),
        };
        Ok(describer.modules())
    }

    fn finish(&self, tests: &GradedTests) -> Result<Finished<'a>> {
        let is_unchanged =
            |path: &str| self.workspace.bytes(path) == self.project.tree().bytes(path);
        let mut originals = self
            .project
            .originals(|path| is_unchanged(path) && !self.test_files.contains(path));
        // The grader's copy of a changed helper would hold a part of the solution.
        originals
            .helpers
            .retain(|helper| is_unchanged(&helper.path));
        Ok(Finished {
            checks: self.project.checks(tests, originals),
            standard: self.project.standard(&tests.fail_to_pass),
            wording: WORDING,
            test_command: self.project.test_command()?,
        })
    }
}
