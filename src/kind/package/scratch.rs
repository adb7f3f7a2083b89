//! `scratch` tasks: one feature, with all that it needs, as a package of its own.

use std::collections::BTreeSet;

use anyhow::Result;

use super::slice::{self, code_lines};
use super::{Original, Reference, given};
use crate::base::fault::fail;
use crate::base::tree::Tree;
use crate::config;
use crate::environment::PythonEnvironment;
use crate::graph::{self, Cut, Demands, Narrowing};
use crate::kind::cuts::CutCandidate;
use crate::language::python::code::Code;
use crate::language::python::extract;
use crate::language::python::probe::TracedTest;
use crate::language::python::project::PythonProject;
use crate::language::python::rename::Renaming;
use crate::language::python::{needs, test_suite};
use crate::task::{Finding, Package, Stop};

/// The name that FeatureBench's from-scratch tasks ask for too.
const MODULE: &str = "agent_code";
/// A feature is offered with little and with more of the code around it: a share of its own lines,
/// and so many more.
const SURROUNDINGS: [(f64, usize); 2] = [(0.3, 15), (2.0, 100)];
/// For how many cuts per wanted task the contents of the package are worked out ahead.
const FORESEEN_PER_TASK: usize = 6;
const FORESEEN_SPARE: usize = 100;

/// Plans the cuts, the best first.
pub fn cuts(original: &Original) -> Result<Vec<Cut>> {
    let graph = &original.units.graph;
    let settings = original.project.mining.settings;
    let narrowing = Narrowing::new(graph, |test| !original.unusable.contains_key(&test));
    let max_lines = max_lines(original, graph.units.iter().map(|unit| unit.lines).sum());
    let demands = Demands {
        min_tests: settings.tests.min_fail_to_pass(),
        must_hide: false,
        max_files: usize::MAX,
    };
    // A package leaves no other code behind, so a cut may break any number of tests.
    let wanted = config::Cut {
        max_broken: 1.0,
        ..settings.cut.clone()
    };
    let with_surroundings = |cut: Cut| {
        let rooms = SURROUNDINGS.map(|(share, more)| (share * cut.lines as f64) as usize + more);
        let widened =
            rooms.map(|room| narrowing.within(&cut, room.min(max_lines.saturating_sub(cut.lines))));
        // The package is named for the feature, which must therefore be a good part of it.
        let is_mostly_feature =
            |wide: &Cut| 3 * graph.lines_of(wide.units.intersection(&cut.units)) >= wide.lines;
        widened.into_iter().filter(is_mostly_feature).collect()
    };
    let mut planned = match graph::plan(graph, &wanted, demands, with_surroundings) {
        Ok(planned) => planned,
        Err(why) => fail!(Unsuitable, "{why}"),
    };
    planned.retain(|cut| cut.lines <= max_lines);
    planned.truncate(
        settings
            .cut
            .max_tasks
            .saturating_mul(FORESEEN_PER_TASK)
            .saturating_add(FORESEEN_SPARE),
    );
    let mut cuts = completed(original, &narrowing, &planned)?;
    graph::rank(&mut cuts, graph, &wanted);
    if cuts.is_empty() {
        fail!(
            Unsuitable,
            "each feature needs more than {max_lines} lines of the library to run; \
             raise [package] max_share or --max-lines"
        );
    }
    Ok(cuts)
}

/// Gives the cut's top-level module the name of the package.
pub fn renaming(original: &Original, cut: &Cut) -> Result<Renaming> {
    Renaming::new(home_module(original, cut), MODULE)
}

/// A path of the package as the project has it.
pub fn original_path(original: &Original, cut: &Cut, path: &str) -> String {
    path.replacen(MODULE, home_module(original, cut), 1)
}

pub fn reference<'a>(
    original: &Original<'a>,
    candidate: &CutCandidate,
    tests: &[&TracedTest],
) -> Result<Reference<'a>, Stop> {
    let cut = &candidate.cut;
    let PythonProject { suite, helpers, .. } = original.project;
    let tree = original.project.tree();
    let module = home_module(original, cut);
    let is_inside = |path: &str| top_module(original, path) == Some(module);
    let is_of_tests = |path: &str| suite.files.contains(path);

    let mut extracted = slice::for_tests(original, tests, is_inside)?;
    check_code(original, &extracted.filter(|path| !is_of_tests(path)))?;
    let is_data = |path: &str| {
        !path.ends_with(".py")
            && (original.files.contains(path) && is_inside(path) || is_of_tests(path))
    };
    extracted.graft("", &named_data(&extracted, &tree.filter(is_data)));

    let files = extracted.filter(|path| !is_of_tests(path));
    let renaming = renaming(original, cut)?;
    let package = Package {
        name: MODULE.into(),
        version: "0.1.0".into(),
        modules: vec![MODULE.into()],
        root: original.root.clone(),
        original: original.name().to_owned(),
        original_modules: vec![module.to_owned()],
        ..Package::default()
    };
    Ok(Reference {
        package,
        environment: environment(original, &extracted, &renaming),
        given: renaming.tree(&given::of(original, candidate, &files)?),
        files: renaming.tree(&files),
        test_files: renaming.tree(&extracted.filter(is_of_tests)),
        test_folders: suite
            .folders
            .iter()
            .map(|folder| renaming.text(folder))
            .collect(),
        helpers: helpers.with_paths(|path| renaming.text(path)),
    })
}

fn top_module<'p>(original: &Original, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(&original.root)?.split(['/', '.']).next()
}

fn home_module<'o>(original: &'o Original, cut: &Cut) -> &'o str {
    let first_unit = cut
        .units
        .first()
        .map(|&unit| &original.units.graph.units[unit]);
    first_unit
        .and_then(|unit| top_module(original, &unit.file))
        .unwrap_or_default()
}

/// The most lines that a package may have, of a library with `library_lines`.
fn max_lines(original: &Original, library_lines: usize) -> usize {
    let settings = original.project.mining.settings;
    settings
        .cut
        .max_lines
        .min((settings.package.max_share * library_lines as f64) as usize)
}

/// The original's environment, with arguments and variables that fit the extracted files.
fn environment<'a>(
    original: &Original<'a>,
    extracted: &Tree,
    renaming: &Renaming,
) -> PythonEnvironment<'a> {
    let names_path_in = |tree: &Tree, argument: &str| {
        tree.paths()
            .any(|path| path.starts_with(argument.trim_start_matches("./")))
    };
    let mut environment = original.environment.clone();
    let recipe = &mut environment.recipe;
    recipe.pytest_args.retain(|argument| {
        names_path_in(extracted, argument) || !names_path_in(original.project.tree(), argument)
    });
    for text in recipe
        .pytest_args
        .iter_mut()
        .chain(recipe.variables.values_mut())
    {
        *text = renaming.text(text);
    }
    environment
}

/// Refuses extracted code that cannot be a task.
fn check_code(original: &Original, extracted: &Tree) -> Result<(), Finding> {
    let mining = original.project.mining;
    let lines = code_lines(extracted);
    let library_lines = code_lines(&original.files);
    if lines as f64 > mining.settings.package.max_share * library_lines as f64 {
        return Err(Finding::TooMuchOfLibrary {
            lines,
            of: library_lines,
        });
    }
    if !mining.settings.cut.has_room_for(lines) {
        return Err(Finding::WrongSize(lines));
    }
    Ok(())
}

/// Each cut with the tests of all that its package would hold. A cut whose package is too large is
/// left out.
fn completed(original: &Original, narrowing: &Narrowing, cuts: &[Cut]) -> Result<Vec<Cut>> {
    let Original { project, units, .. } = original;
    let tests_of = |cut: &Cut| Vec::from_iter(cut.broken.ones().map(|test| &units.tests[test]));
    let tests: Vec<_> = cuts.iter().map(tests_of).collect();
    let requests: Vec<_> = tests
        .iter()
        .map(|tests| slice::request(original, tests))
        .collect();
    let Some(first) = requests.first() else {
        return Ok(Vec::new());
    };
    let kept_stretches = extract::foresee(&original.runner(), project.tree(), first, &requests)?;

    let max_lines = max_lines(original, code_lines(&original.files));
    let mut seen_test_lists = BTreeSet::new();
    let mut completed = Vec::new();
    for (cut, stretches) in cuts.iter().zip(kept_stretches) {
        let held = stretches
            .iter()
            .flat_map(|(path, first, last)| units.starting_in(&project.code, path, *first..=*last));
        let held: BTreeSet<_> = held.collect();
        if held
            .iter()
            .map(|&unit| units.graph.units[unit].lines)
            .sum::<usize>()
            > max_lines
        {
            continue;
        }
        let cut = narrowing.completed(cut, &held);
        if seen_test_lists.insert(Vec::from_iter(cut.broken.ones())) {
            completed.push(cut);
        }
    }
    Ok(completed)
}

/// The runner's settings, and the files of `data` that the code names by their own name or their
/// folder's.
fn named_data(code: &Tree, data: &Tree) -> Tree {
    let code = Code::read(code);
    let mut one_word_strings = String::new();
    for outline in code.files.iter().map(|file| &file.outline) {
        let strings = outline
            .prose
            .iter()
            .filter(|(_, is_comment)| !is_comment)
            .map(|(span, _)| outline.text(span));
        one_word_strings.extend(
            strings
                .filter(|text| !text.contains(' '))
                .map(|text| text + "\n"),
        );
    }
    let holds_code = |folder: &str| code.files.iter().any(|file| file.path.starts_with(folder));
    let is_named = |path: &str| {
        let name = path
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or(path);
        needs::has_word(&one_word_strings, name)
    };
    data.filter(|path| {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        test_suite::is_runner_settings(path)
            || is_named(path)
            || folders.filter(|folder| !holds_code(folder)).any(is_named)
    })
}
