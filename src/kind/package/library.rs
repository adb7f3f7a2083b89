//! `library` tasks: the whole project from one specification.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Original, Reference, given, slice};
use crate::base::tree::Tree;
use crate::kind::cuts::CutCandidate;
use crate::language::python::extract;
use crate::language::python::probe::TracedTest;
use crate::language::python::project::PythonProject;
use crate::task::{Finding, Package, Stop};

/// The least share of the stable tests that must be graded, for the task to be about the whole
/// library.
const MIN_GRADED_SHARE: f64 = 0.5;

/// The same library without the functions that no test runs, if most of it is left then.
pub fn without_untested(original: &Original, candidate: &CutCandidate) -> Option<CutCandidate> {
    let graph = &original.units.graph;
    let is_untested = |unit: &usize| graph.units[*unit].tests.is_clear();
    let tested = CutCandidate {
        spared: (0..graph.units.len()).filter(is_untested).collect(),
        ..candidate.clone()
    };
    let is_new = !candidate.is_trimmed && !tested.spared.is_empty();
    (is_new && tested.is_most(graph)).then(|| CutCandidate {
        is_trimmed: true,
        ..candidate.clone()
    })
}

/// A trimmed library has only what the tests run and what that names.
pub fn reference<'a>(
    original: &Original<'a>,
    candidate: &CutCandidate,
    tests: &[&TracedTest],
) -> Result<Reference<'a>, Stop> {
    let PythonProject { suite, helpers, .. } = original.project;
    let stable = original.units.tests.len();
    if (tests.len() as f64) < MIN_GRADED_SHARE * stable as f64 {
        let example = original
            .unusable
            .values()
            .next()
            .map_or_else(String::new, |reason| format!("; for one, {reason}"));
        return Err(Finding::TooFewTests(format!(
            "{} of {stable} can be graded{example}",
            tests.len()
        ))
        .into());
    }
    let mut files = original.files.clone();
    if candidate.is_trimmed {
        let request = slice::request(original, tests);
        let tested = extract::extract(&original.runner(), original.project.tree(), &request)?.files;
        files = files.filter(|path| !path.ends_with(".py"));
        files.graft("", &tested.filter(|path| original.files.contains(path)));
    }
    let package = Package {
        name: original.name().to_owned(),
        version: original
            .declared
            .version
            .clone()
            .unwrap_or_else(|| "0.1.0".into()),
        modules: original.modules.clone(),
        root: original.root.clone(),
        scripts: original.declared.scripts.clone(),
        original: original.name().to_owned(),
        original_modules: original.modules.clone(),
    };
    Ok(Reference {
        package,
        environment: original.environment.clone(),
        given: given::of(original, candidate, &files)?,
        files,
        test_files: test_files(original, tests)?,
        test_folders: suite.folders.iter().cloned().collect(),
        helpers: helpers.clone(),
    })
}

/// The project's test files, trimmed to the graded tests. The modules that only support them stay
/// whole.
fn test_files(original: &Original, tests: &[&TracedTest]) -> Result<Tree> {
    let PythonProject {
        suite, baseline, ..
    } = original.project;
    let tree = original.project.tree();
    let files_with_tests: BTreeSet<_> = baseline
        .trace
        .tests
        .iter()
        .map(|test| test.file.as_str())
        .collect();
    let is_support = |path: &&str| {
        !files_with_tests.contains(path) && baseline.trace.modules.contains_key(*path)
    };
    let mut request = original.request(tests);
    request.whole = request.suite.iter().copied().filter(is_support).collect();
    let trimmed = extract::extract(&original.runner(), tree, &request)?.files;

    let mut files =
        tree.filter(|path| suite.files.contains(path) && !files_with_tests.contains(path));
    files.graft("", &trimmed.filter(|path| suite.files.contains(path)));
    Ok(files)
}
