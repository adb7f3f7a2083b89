//! Makes a task's checks, and tries them and its fail-to-pass tests on stubs and mutants. Each is
//! one process and its forks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::code::module_name;
use super::probe::{Report, TestRunner};
use super::solved::{Changed, Solved};
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::Standard;
use crate::sandbox::runtime;
use crate::source::Packed;
use crate::task::{CheckList, Finding, FunctionScore, Replayed, Stop, mutant_budget};

const MAX_MUTANTS: usize = 50;
const MAX_SOURCES: usize = 60;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The fail-to-pass tests that took part: those that pass without the other tests before them.
    pub tests: BTreeSet<String>,
    pub failed_imports: Vec<String>,
    /// The tests that fail when the solution gets other random numbers.
    pub drawing: Vec<String>,
    /// The tests that each stub passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    /// The further tests that pass when constructors and generators return a stub's value too.
    pub passed_by_blunt_stubs: BTreeSet<String>,
    pub killed: usize,
    pub killed_outside: usize,
    pub killed_hidden: usize,
    /// The path, the line and the kind of each mutant that survived.
    pub survivors: Vec<(String, usize, String)>,
    /// The path and the line of each of the others.
    killed_at: Vec<(String, usize)>,
    pub lines: usize,
    pub lines_covered: usize,
    /// The hidden checks that take a path of their own, or that alone notice a mutant.
    pub unshown: Vec<String>,
    pub replayed: Replayed,
}

pub struct TrialRequest<'a> {
    pub solved: &'a Solved,
    /// The project's own fail-to-pass tests.
    pub tests: &'a [String],
    /// The pass-to-pass tests that mutants are tried on too. A change must keep what the lines did
    /// that it rewrites, and only those tests say what that is.
    pub guards: &'a [String],
    pub statement: &'a str,
    pub standard: &'a Standard,
}

impl Trial {
    /// How the mutants of each function fared.
    pub fn function_scores(&self, solved: &Solved) -> Vec<FunctionScore> {
        let mut scores = Vec::new();
        for file in &solved.changed {
            for function in file.functions() {
                let holds = |path: &String, line: &usize| {
                    *path == file.path && function.lines.contains(line)
                };
                scores.push(FunctionScore {
                    place: (file.path.clone(), function.span.start),
                    killed: self
                        .killed_at
                        .iter()
                        .filter(|(path, line)| holds(path, line))
                        .count(),
                    survived: self
                        .survivors
                        .iter()
                        .filter(|(path, line, _)| holds(path, line))
                        .count(),
                });
            }
        }
        scores
    }

    /// With `ends_when_lost`, it ends as soon as the task cannot meet its standard.
    pub fn run(
        runner: &TestRunner,
        request: &TrialRequest,
        checks: &CheckList,
        ends_when_lost: bool,
    ) -> Result<Self, Stop> {
        let mut job = request.job(runner, "trial");
        job["select"] = json!([request.tests, request.guards].concat());
        job["guards"] = json!(request.guards);
        job["check_list"] = json!(checks.checks);
        job["preloaded"] = json!(checks.setting["modules"].as_array().unwrap_or(&Vec::new()));
        job["floor"] = json!(ends_when_lost.then_some(request.standard.floor));
        job["spared"] = json!(request.standard.spared);
        job["is_package"] = json!(request.solved.is_package);
        let is_of_solution = |name: &str| request.solved.defines(name);
        job["imports"] = json!(stated_imports(request.statement, is_of_solution));
        let tree = &request.solved.tree;
        let try_all = || {
            let mut report = runner.probe(tree, job.clone())?;
            let trial = report.trial.take().filter(|trial| !trial.tests.is_empty());
            Ok(trial.ok_or_else(|| untried("the tests cannot be tried in forks", &report)))
        };
        // `verify` wants the whole trial, and takes nothing on trust.
        let outcome = if ends_when_lost {
            cached(runner, tree, &job, try_all)?
        } else {
            try_all()?
        };
        Ok(outcome.map_err(Finding::Untried)?)
    }
}

/// No check may use the `unstated` names, or have one of the `unfit` ids.
pub fn make_checks(
    runner: &TestRunner,
    request: &TrialRequest,
    unstated: &BTreeSet<String>,
    unfit: &[&String],
) -> Result<CheckList, Stop> {
    let mut job = request.job(runner, "checks");
    job["sources"] = json!(nearest_sources(request.solved));
    job["unstated"] = json!(unstated);
    job["unfit"] = json!(unfit);
    job["unsolved"] = json!(
        request
            .solved
            .is_change
            .then(|| earlier_files(request.solved))
    );
    let tree = &request.solved.tree;
    let outcome = cached(runner, tree, &job, || {
        let mut report = runner.probe(tree, job.clone())?;
        let checks = report.checks.take();
        Ok(checks.ok_or_else(|| untried("no checks can be made of the tests", &report)))
    })?;
    Ok(outcome.map_err(Finding::Untried)?)
}

/// What the workspace has in the place of each file of the solution: base64, or nothing.
///
/// The tests' helpers go back too. A new one may import what the change adds, and then every program
/// that uses it would seem to show the change.
fn earlier_files(solved: &Solved) -> BTreeMap<&str, Option<Packed>> {
    let paths = solved.workspace.differing(&solved.tree).into_iter();
    paths
        .filter(|path| !solved.test_files.contains(path) || solved.workspace.contains(path))
        .map(|path| (path, solved.workspace.bytes(path).map(Packed::of_bytes)))
        .collect()
}

/// The source files in which the words of the solution's inputs may be defined.
fn nearest_sources(solved: &Solved) -> Vec<String> {
    let nearness = |path: &str| {
        let shared_folders = |file: &Changed| {
            let pairs = path.split('/').zip(file.path.split('/'));
            pairs.take_while(|(one, other)| one == other).count()
        };
        solved.changed.iter().map(shared_folders).max()
    };
    let mut paths: Vec<_> = solved.sources().paths().map(str::to_owned).collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse(nearness(path)));
    paths.truncate(MAX_SOURCES);
    paths
}

/// These probes cost the most, and a cut that comes again with other prose or limits for the agent
/// asks the same of them.
fn cached<T: Serialize + DeserializeOwned>(
    runner: &TestRunner,
    tree: &Tree,
    job: &Value,
    probe: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let key = runner
        .key_of(tree)
        .with(runtime::pytest_probe().digest())
        .with_json(job);
    runner.machine.cache.value("trials", &key.hex(), probe)
}

impl TrialRequest<'_> {
    /// What both probes are told.
    fn job(&self, runner: &TestRunner, probe: &str) -> Value {
        let solved = self.solved;
        let import_roots = &runner.environment.recipe.import_roots;
        let mut restored = BTreeMap::new();
        let mut stub_lines = BTreeMap::new();
        let mut modules = BTreeMap::new();
        for file in &solved.changed {
            let interfaces = solved.stubbed(file, self.statement);
            let first_lines = interfaces.iter().map(|piece| piece.lines.start);
            restored.insert(&file.path, &file.restored);
            stub_lines.insert(&file.path, first_lines.collect::<Vec<_>>());
            modules.insert(&file.path, module_name(&file.path, import_roots));
        }
        let lines: usize = solved.changed.iter().map(|file| file.restored.len()).sum();
        json!({
            "probe": probe,
            "select": self.tests,
            "seconds": runner.limits.whole_suite_seconds(),
            "restored": restored,
            "stubs": stub_lines,
            "modules": Vec::from_iter(modules.values()),
            "seed": self.standard.seed,
            "lines": lines,
            "mutants": mutant_budget(lines, MAX_MUTANTS),
            "originals": solved.originals,
        })
    }
}

fn untried(failure: &str, report: &Report) -> String {
    let cause = if report.timed_out {
        "they take too long".into()
    } else {
        text::last_lines(&report.output, 2)
    };
    format!("{failure}: {cause}")
}

/// The imports of the solution's names that a statement gives as inline code, however its template
/// words the rest.
fn stated_imports(statement: &str, is_of_solution: impl Fn(&str) -> bool) -> Vec<String> {
    let mut imports = Vec::new();
    for event in pulldown_cmark::Parser::new(statement) {
        if let pulldown_cmark::Event::Code(code) = event
            && let Some(import) = pattern!(r"^from [\w.]+ import (\w+)$").captures(&code)
            && is_of_solution(&import[1])
        {
            imports.push(code.to_string());
        }
    }
    imports
}

#[test]
fn an_import_is_found_under_any_wording() {
    let statement = "Get it by `from calc.ops import mul`, as with `from os import sep`.\n```\n\
         `from a import mul`\n```";
    assert_eq!(
        stated_imports(statement, |name| name == "mul"),
        ["from calc.ops import mul"]
    );
}

#[test]
fn the_project_before_a_change_has_its_old_helpers_and_the_new_tests() {
    let mut workspace = crate::base::tree::Tree::default();
    workspace.put("tests/util.py", "");
    let mut tests = crate::base::tree::Tree::default();
    tests.put("tests/util.py", "import added\n");
    tests.put("tests/test_added.py", "import added\n");
    let patch = "diff --git a/added.py b/added.py\nnew file mode 100644\n--- /dev/null\n+++ b/added.py\n@@ -0,0 +1 @@\n+A = 1\n";
    let solved = Solved::new(workspace, patch.as_bytes(), tests).unwrap();
    let earlier = earlier_files(&solved);
    let is_there = earlier.iter().map(|(path, bytes)| (*path, bytes.is_some()));
    assert_eq!(
        Vec::from_iter(is_there),
        [("added.py", false), ("tests/util.py", true)]
    );
}
