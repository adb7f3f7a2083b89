//! Builds all faults of a lab into a project at once. A function gets a copy of its body for each,
//! behind a switch, so a fault may be any edit.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::paths::Notes;
use super::{Solved, checks};
use crate::base::fault::fail;
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::environment::ToolchainEnvironment;
use crate::grading::bug::FaultLab;
use crate::language::suite;
use crate::language::suite::runner::TestRunner;
use crate::language::syntax::instrument::Insertion;
use crate::task::SuitePlan;

/// How often copies that do not compile are taken out. A compiler finds some errors only once
/// others are gone.
const BUILDS: usize = 8;

/// Another body of a function.
struct Copy {
    /// The function's place in the lab.
    suspect: usize,
    /// The name of its switch.
    name: String,
    /// The statements, or the one expression of a function that has no braces.
    text: String,
}

pub fn run(
    lab: &FaultLab,
    environment: &ToolchainEnvironment,
    plan: &SuitePlan,
    mut job: Value,
) -> Result<Value> {
    let language =
        suite::language_named(&environment.service.language).context("its language is unknown")?;
    let runner = TestRunner {
        language,
        environment,
        seconds: lab.limits.suite_seconds,
        megabytes: lab.limits.memory_megabytes,
        checks: &[],
    };
    let solved = Solved {
        language,
        tree: lab.with_tests(),
        code: lab.code.clone(),
        restored: lab
            .functions
            .iter()
            .map(|suspect| suspect.function)
            .collect(),
        new_lines: None,
    };
    let notes = Notes::of(&solved, &runner);
    let mut copies = copies(lab, &solved);
    let tree = compiling(&runner, &solved, &notes, plan, &mut copies)?;

    let has_copy = |name: String| copies.iter().any(|copy| copy.name == name);
    if let Some(faults) = job["faults"].as_array_mut() {
        faults.retain(|fault| has_copy(format!("fault{}", fault["number"])));
    }
    for (place, &function) in solved.restored.iter().enumerate() {
        let branches = notes.guards.iter().filter(|(_, owner)| **owner == function);
        let marks = branches.map(|(mark, _)| *mark).chain([function]);
        let mut stubs = language.stubs(
            solved.code.file_of(function),
            &solved.code.functions[function],
        );
        stubs.retain(|(name, _)| has_copy(format!("{name}{place}")));
        job["functions"][place]["marks"] = json!(Vec::from_iter(marks));
        job["functions"][place]["stubs"] =
            json!(Vec::from_iter(stubs.iter().map(|(name, _)| name)));
    }
    let test_files = lab.checks.test_files().cloned().unwrap_or_default();
    job["scripts"] = json!(checks::scripts(&solved, lab.tests, &test_files, plan));
    job["texts"] = json!(checks::texts(&solved));
    job["comments"] = json!(checks::comments(&solved));
    job["literals"] = json!(checks::literals(&solved));
    job["guards"] = json!({});
    runner.try_faults(&tree, plan, job)
}

/// One for each fault and each stub.
fn copies(lab: &FaultLab, solved: &Solved) -> Vec<Copy> {
    let mut copies = Vec::new();
    for (place, suspect) in lab.functions.iter().enumerate() {
        let file = solved.code.file_of(suspect.function);
        let function = &solved.code.functions[suspect.function];
        let span = file.statements(&function.body);
        let mut add = |name, text| {
            copies.push(Copy {
                suspect: place,
                name,
                text,
            })
        };
        for (number, fault) in &suspect.faults {
            let edit = (
                fault.start - span.start..fault.end - span.start,
                &fault.text,
            );
            let edited = text::splice(&file.bytes[span.clone()], vec![edit]);
            add(format!("fault{number}"), text::lossy(&edited));
        }
        for (name, value) in solved.language.stubs(file, function) {
            let is_braced = file.is_braced(&function.body);
            add(
                format!("{name}{place}"),
                if is_braced {
                    format!("return {value};")
                } else {
                    value
                },
            );
        }
    }
    copies
}

/// The tree with all copies that compile. The others are taken out of the list.
fn compiling(
    runner: &TestRunner,
    solved: &Solved,
    notes: &Notes,
    plan: &SuitePlan,
    copies: &mut Vec<Copy>,
) -> Result<Tree> {
    let mut printed = String::new();
    for _ in 0..BUILDS {
        let switched = copies.chunk_by(|one, other| one.suspect == other.suspect);
        let mut insertions = notes.insertions.clone();
        insertions
            .extend(switched.map(|own| (solved.restored[own[0].suspect], switch(solved, own))));
        let tree = runner.instrumented(&solved.tree, &solved.code, insertions);
        let errors: Vec<(String, usize)>;
        (errors, printed) = runner.try_faults(&tree, plan, json!({}))?;
        if errors.is_empty() {
            return Ok(tree);
        }
        let blamed: BTreeSet<_> = errors
            .iter()
            .filter_map(|(path, line)| label_above(&tree, path, *line))
            .collect();
        let before = copies.len();
        copies.retain(|copy| !blamed.contains(&copy.name));
        // An error outside any copy, such as a label that is now there twice, costs the function.
        if copies.len() == before {
            copies.retain(|copy| !blamed.contains(&format!("in{}", copy.suspect)));
        }
        if copies.len() == before {
            break;
        }
    }
    let log = runner.environment.machine.cache.log("bugs", &printed);
    fail!(
        Broken,
        "it does not compile with faults built in and switched off ({log})"
    )
}

/// Puts the copies of one function before its body. Each starts with a label, by which an error of
/// the compiler is traced to it.
fn switch(solved: &Solved, copies: &[Copy]) -> Insertion {
    let place = copies[0].suspect;
    let function = solved.restored[place];
    let body = &solved.code.functions[function].body;
    let is_on = |name: &str| solved.language.switch(name);
    let is_braced = solved.code.file_of(function).is_braced(body);
    let labelled = |copy: &Copy| format!("/*taskmine {}*/ {}\n", copy.name, copy.text);
    let (last, others) = copies.split_last().expect("a function with a copy");
    let branch = |copy: &Copy| match is_braced {
        true => format!("if ({}) {{{}}} else ", is_on(&copy.name), labelled(copy)),
        false => format!("{} ? ({}) : ", is_on(&copy.name), labelled(copy)),
    };
    let others = String::from_iter(others.iter().map(branch));
    // Most calls then ask one switch, and not one for each copy.
    let is_any_on = is_on(&format!("in{place}"));
    let own = format!("/*taskmine in{place}*/");
    let last = labelled(last);
    if is_braced {
        let before = format!("{{ {own}\nif ({is_any_on}) {{ {others}{{{last}}} }} else {own} ");
        Insertion::around(body.clone(), before, " }")
    } else {
        Insertion::around(
            body.clone(),
            format!("({is_any_on} ? ({others}({last})) : "),
            ")",
        )
    }
}

fn label_above(tree: &Tree, path: &str, line: usize) -> Option<String> {
    let text = tree.text(path)?;
    let label = pattern!(r"/\*taskmine (\w+)\*/");
    let labels = text
        .lines()
        .take(line)
        .flat_map(|line| label.captures_iter(line));
    labels.last().map(|found| found[1].to_owned())
}
