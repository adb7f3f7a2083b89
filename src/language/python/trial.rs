//! Tries a task's fail-to-pass tests on stubs, mutants and changed constants, in one process and
//! its forks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::code::module_name;
use super::needs::Knowledge;
use super::probe::TestRunner;
use super::solved::Solved;
use crate::base::text;
use crate::base::text::pattern;
use crate::language::Standard;
use crate::task::{Finding, Stop, mutant_budget};

const MAX_MUTANTS: usize = 50;

#[derive(Default, Deserialize)]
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
    /// The path, the line and the kind of each mutant that survived.
    pub survivors: Vec<(String, usize, String)>,
    pub lines: usize,
    pub lines_covered: usize,
    /// Path, line, and the text or number there that a hidden test depends on.
    pub texts: Vec<(String, usize, Value)>,
    /// Path, line, type and message of each exception that a test expects and that no `raise` of
    /// the project made.
    pub accidents: Vec<(String, usize, String, String)>,
}

pub struct TrialRequest<'a> {
    pub solved: &'a Solved,
    pub tests: &'a [String],
    pub statement: &'a str,
    pub knowledge: &'a Knowledge,
    pub standard: &'a Standard,
    /// Whether the trial ends as soon as the task cannot meet its standard.
    pub ends_when_lost: bool,
}

impl Trial {
    pub fn run(runner: &TestRunner, request: &TrialRequest) -> Result<Self, Stop> {
        let TrialRequest {
            solved,
            statement,
            knowledge,
            standard,
            ..
        } = *request;
        let mut restored = BTreeMap::new();
        let mut stub_lines = BTreeMap::new();
        let mut modules = Vec::new();
        for file in &solved.changed {
            let first_lines = solved
                .interfaces(file, statement)
                .into_iter()
                .map(|piece| piece.lines.start);
            restored.insert(&file.path, &file.restored);
            stub_lines.insert(&file.path, first_lines.collect::<Vec<_>>());
            modules.push(module_name(
                &file.path,
                &runner.environment.recipe.import_roots,
            ));
        }
        let lines: usize = solved.changed.iter().map(|file| file.restored.len()).sum();
        let job = json!({
            "probe": "trial",
            "select": request.tests,
            "seconds": runner.limits.whole_suite_seconds(),
            "restored": restored,
            "stubs": stub_lines,
            "modules": modules,
            "seed": standard.seed,
            "floor": request.ends_when_lost.then_some(standard.floor),
            "spared": standard.spared,
            "is_package": solved.is_package,
            "imports": stated_imports(statement, |name| solved.defines(name)),
            "mutants": mutant_budget(lines, MAX_MUTANTS),
            "originals": solved.originals,
            "hidden_text": knowledge.hidden,
            "near_text": knowledge.near,
            "readable_text": knowledge.readable,
        });
        let report = runner.probe(&solved.tree, job)?;
        if let Some(trial) = report.trial.filter(|trial| !trial.tests.is_empty()) {
            return Ok(trial);
        }
        let cause = if report.timed_out {
            "they take too long".into()
        } else {
            text::last_lines(&report.output, 2)
        };
        Err(Finding::Untried(format!("the tests cannot be tried in forks: {cause}")).into())
    }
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
