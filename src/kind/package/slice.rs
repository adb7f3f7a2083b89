//! The part of a project that some tests need.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Original;
use crate::base::text;
use crate::base::tree::Tree;
use crate::language::python::code::{Code, PieceId};
use crate::language::python::extract::{self, Request};
use crate::language::python::mask;
use crate::language::python::probe::TracedTest;
use crate::language::python::project::PythonProject;

/// A few functions that no test runs stay whole, since checks with other inputs often reach them.
const MAX_IDLE_PERCENT: usize = 15;

/// Asks for the functions that `tests` run, and for all that those name.
pub fn request<'r>(original: &'r Original, tests: &'r [&'r TracedTest]) -> Request<'r> {
    let code = &original.project.code;
    let place = |id: PieceId| {
        (
            code.files[id.file].path.as_str(),
            code.piece(id).lines.start,
        )
    };
    // A variable may name a module of settings.
    let variables = original.environment.recipe.variables.values();
    let named_modules: Vec<_> = variables
        .map(|value| value.replace('.', "/") + ".py")
        .collect();

    let mut request = original.request(tests);
    request.ran = Some(
        run_by(original, tests)
            .into_iter()
            .map(place)
            .filter(|(path, _)| original.files.contains(path))
            .collect(),
    );
    request.whole = request
        .suite
        .iter()
        .copied()
        .filter(|path| named_modules.iter().any(|named| named == path))
        .collect();
    request
}

/// The tests, with what they need of the sources that are `wanted`. Where much of that is only
/// named, and never runs, nothing could grade it: such functions become stubs, and what only they
/// name is left out.
pub fn for_tests(
    original: &Original,
    tests: &[&TracedTest],
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Tree> {
    let PythonProject { code, suite, .. } = original.project;
    let mut request = request(original, tests);
    request.sources.retain(|path| is_wanted(path));
    for ran in request.ran.iter_mut() {
        ran.retain(|(path, _)| is_wanted(path));
    }
    let mut tree = original.project.tree().clone();
    let full = extract::extract(&original.runner(), &tree, &request)?.files;

    let is_source = |path: &str| full.contains(path) && !suite.files.contains(path);
    mask::stub(code, &mut tree, idle_functions(original, tests, is_source));
    let stubbed = Code::read(&tree.filter(is_source));
    for (path, line) in request.ran.iter_mut().flatten() {
        *line = moved_line(code, &stubbed, path, *line).unwrap_or(*line);
    }
    let lean = extract::extract(&original.runner(), &tree, &request)?.files;

    let [full_lines, lean_lines] = [&full, &lean].map(|files| code_lines(&files.filter(is_source)));
    let is_mostly_run = 100 * lean_lines >= (100 - MAX_IDLE_PERCENT) * full_lines;
    Ok(if is_mostly_run { full } else { lean })
}

/// The lines of all Python files that are not blank.
pub fn code_lines(tree: &Tree) -> usize {
    let texts = tree
        .iter()
        .filter(|(path, _)| path.ends_with(".py"))
        .map(|(_, entry)| text::lossy(&entry.bytes));
    texts
        .map(|text| text.lines().filter(|line| !line.trim().is_empty()).count())
        .sum()
}

fn run_by(original: &Original, tests: &[&TracedTest]) -> BTreeSet<PieceId> {
    let PythonProject {
        code,
        baseline,
        helpers,
        ..
    } = original.project;
    let run_helpers = tests
        .iter()
        .flat_map(|test| baseline.trace.run_by(code, test))
        .filter(|&id| helpers.holds(code, id));
    original.units.run_by(tests).chain(run_helpers).collect()
}

/// The functions of these files that neither the tests nor an import run.
fn idle_functions(
    original: &Original,
    tests: &[&TracedTest],
    is_source: impl Fn(&str) -> bool,
) -> BTreeSet<PieceId> {
    let PythonProject { code, baseline, .. } = original.project;
    let trace = &baseline.trace;
    let on_import = trace.modules.values().flatten().chain(&trace.outside_tests);
    let mut busy = run_by(original, tests);
    busy.extend(on_import.filter_map(|&edge| trace.callee(code, edge)));
    let is_idle = |&id: &PieceId| {
        let piece = code.piece(id);
        // The trace sees such a function only in the first test that calls it.
        let is_cached = piece.decorators.iter().any(|name| name.contains("cache"));
        piece.body.is_some() && !is_cached && !busy.contains(&id)
    };
    let files = (0..code.files.len()).filter(|&file| is_source(&code.files[file].path));
    let pieces = files.flat_map(|file| code.pieces_of(file));
    pieces.map(|(id, _)| id).filter(is_idle).collect()
}

/// Where the function that starts at a line of `before` starts in `after`, which has the same
/// functions with other bodies.
fn moved_line(before: &Code, after: &Code, path: &str, line: usize) -> Option<usize> {
    let id = before.function_at(path, line)?;
    let name = &before.piece(id).qualified;
    let mut old = before
        .pieces_of(id.file)
        .filter(|(_, piece)| piece.qualified == *name);
    let mut new = after
        .pieces_of(after.number(path)?)
        .filter(|(_, piece)| piece.qualified == *name);
    let (_, moved) = new.nth(old.position(|(other, _)| other == id)?)?;
    Some(moved.lines.start)
}
