//! Makes a task's checks from its fail-to-pass tests. `runtime/packages/taskmine_checks` chooses
//! them.

use std::collections::BTreeSet;

use serde_json::json;

use super::paths::Notes;
use super::{Solved, SuiteExaminer};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::runner::TestRunner;
use crate::language::suite::scripts::Script;
use crate::language::syntax::instrument::Insertion;
use crate::language::syntax::{File, descendants, instrument};
use crate::task::{Check, CheckList, Stop, SuitePlan};

/// Each slip costs a start of the runner.
const MAX_SLIPS: usize = 12;
const MAX_KEYWORD_BYTES: usize = 32;
const MAX_LITERAL_BYTES: usize = 200;

pub fn make(examiner: &SuiteExaminer) -> Result<CheckList, Stop> {
    let task = &examiner.task;
    let solved = examiner.solved()?;
    let environment = task.toolchain_environment(examiner.machine)?;
    let runner = examiner.runner(&environment)?;
    let Notes {
        mut insertions,
        functions,
        guards,
    } = Notes::of(solved, &runner);

    let restored = solved.restored.iter();
    let slips: Vec<_> = restored
        .flat_map(|&function| instrument::boundaries(&solved.code, function))
        .filter(|slip| solved.is_written(&slip.place))
        .collect();
    let slips: Vec<_> = slips.iter().step_by(slips.len() / MAX_SLIPS + 1).collect();
    for (number, slip) in slips.iter().enumerate() {
        let switch = solved.language.switch(&format!("slip{number}"));
        insertions.push((slip.function, slip.switched(&switch)));
    }
    let directions = [slips.len(), slips.len() + 1];
    let nudges = nudges(solved, directions);
    let divides = !nudges.is_empty();
    insertions.extend(nudges);
    let job = json!({
        "scripts": scripts(solved, &task.failing_project_tests()?, task.test_files()?, &examiner.plan),
        "functions": functions,
        "guards": guards,
        "slips": Vec::from_iter(slips.iter().map(|slip| slip.function)),
        "nudges": if divides { &directions[..] } else { &[] },
        "texts": texts(solved),
        "comments": comments(solved),
        "literals": literals(solved),
        "lines": solved.lines(),
        "seed": examiner.seed,
        "unfit": Vec::from_iter(task.evidence.ungraded.keys()),
        "unstated": [],
    });
    let tree = runner.instrumented(&solved.tree, &solved.code, insertions);
    let mut list = runner.make_checks(&tree, &examiner.failing_plan(), job)?;
    if task.evidence.change.is_some() && !list.checks.is_empty() {
        let unchanged = passed_before_the_change(examiner, &runner, &list)?;
        let is_unchanged = |id: &String| unchanged.contains(id);
        list.checks.retain(|check| {
            !is_unchanged(&check.id) && !check.sibling.as_ref().is_some_and(is_unchanged)
        });
    }
    Ok(list)
}

/// Where the new tests do not compile on the workspace, no check that stands among them can pass,
/// even one that shows nothing new. So the checks are tried among the old tests too.
fn passed_before_the_change(
    examiner: &SuiteExaminer,
    runner: &TestRunner,
    list: &CheckList,
) -> anyhow::Result<BTreeSet<String>> {
    let workspace = examiner.task.workspace()?;
    let mut settings = vec![(examiner.task.test_files()?.clone(), examiner.plan.clone())];
    if runner.language.needs_every_file() {
        let files = runner.language.read(workspace)?;
        let (tests, appended) = runner.language.hidden(&files, workspace);
        settings.push((
            tests,
            SuitePlan {
                appended,
                files: examiner.plan.files.clone(),
                ..files.suite
            },
        ));
    }
    let mut passed = BTreeSet::new();
    for (tests, plan) in settings {
        let has_place = |check: &&Check| {
            let file = check.frame_file();
            tests.contains(file) || plan.appended.contains_key(file)
        };
        let job = json!({"repeat": Vec::from_iter(list.checks.iter().filter(has_place))});
        let mut tree = workspace.clone();
        tree.graft("", &tests);
        passed.extend(
            runner
                .make_checks(&tree, &plan, job)?
                .checks
                .into_iter()
                .map(|check| check.id),
        );
    }
    Ok(passed)
}

/// The scripts of the tests with these ids.
pub(super) fn scripts(
    solved: &Solved,
    ids: &[String],
    test_files: &Tree,
    plan: &SuitePlan,
) -> Vec<Script> {
    let mut holders = test_files.filter(|path| plan.files.iter().any(|file| file == path));
    for (path, module) in &plan.appended {
        holders.put(path, module);
    }
    let files = holders.iter();
    let files = files.filter_map(|(path, entry)| File::read(path, &entry.bytes));
    files
        .flat_map(|(file, _)| solved.language.scripts(&file, ids, test_files))
        .collect()
}

/// The names and the short literals of all the project's code.
pub(super) fn texts(solved: &Solved) -> BTreeSet<String> {
    let mut texts = BTreeSet::new();
    for file in &solved.code.files {
        texts.extend(file.mentions.iter().map(|(name, _)| name.clone()));
        let own = file.spans("string");
        let short = own.filter(|span| span.len() <= MAX_KEYWORD_BYTES);
        texts.extend(short.map(|span| file.text(&span)));
    }
    texts.extend(literals(solved));
    texts
}

pub(super) fn comments(solved: &Solved) -> Vec<String> {
    let files = solved.code.files.iter();
    let texts = files.flat_map(|file| file.comments.iter().map(|span| file.text(span)));
    texts.collect()
}

/// Moves each quotient of the solution up or down in its last digit, under the slips of these two
/// numbers.
fn nudges(solved: &Solved, numbers: [usize; 2]) -> Vec<(usize, Insertion)> {
    let [up, down] = numbers.map(|number| solved.language.switch(&format!("slip{number}")));
    let mut insertions = Vec::new();
    for &function in &solved.restored {
        let file = solved.code.file_of(function);
        for division in instrument::divisions(&solved.code, function) {
            if let Some((before, after)) = solved.language.nudged(file, division, &up, &down) {
                let nudge = Insertion::around(division.byte_range(), before, &after);
                insertions.push((function, nudge));
            }
        }
    }
    insertions
}

pub(super) fn literals(solved: &Solved) -> BTreeSet<String> {
    let is_plain = pattern!(r#"^("[^\n]*"|'[^\n]{2,}'|\d+)$"#);
    let mut literals = BTreeSet::new();
    for &function in &solved.restored {
        let file = solved.code.file_of(function);
        for node in descendants(file.node(&solved.code.functions[function].body)) {
            let is_literal =
                pattern!("^((interpreted_)?string|number|(decimal_)?int(eger)?)(_literal)?$")
                    .is_match(node.kind());
            if is_literal && node.byte_range().len() <= MAX_LITERAL_BYTES {
                literals.insert(file.text_of(node));
            }
        }
    }
    literals.retain(|literal| is_plain.is_match(literal));
    literals
}
