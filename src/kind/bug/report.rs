//! The statement of a bug: what a user ran, what it gave, and what it should give.

use anyhow::Result;
use serde_json::json;

use super::hunt::Bug;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Template;
use crate::graph::{Graph, Role};
use crate::language::Cutter;
use crate::task::{Mining, Statement};

pub fn statement<'t>(
    mining: Mining,
    cutter: &dyn Cutter,
    bug: &Bug,
    workspace: &Tree,
    template: &'t Template,
) -> Result<Statement<'t>> {
    let project = &mining.snapshot.name;
    let found = &bug.found;
    let mut examples = Vec::new();
    for (check, wrong) in found.checks.iter().zip(&found.wrong_answers) {
        let wrong = Vec::from_iter(wrong.iter().map(|answer| as_reported(answer)));
        examples.push(json!({"program": check.program, "frame": check.frame_file(), "wrong": wrong, "right": check.answers}));
    }
    let subject = subject(cutter.graph(), bug).unwrap_or_else(|| project.clone());
    let title = match found.wrong_answers[0]
        .last()
        .map(|answer| as_reported(answer))
    {
        Some(answer) if answer.starts_with("raises ") => {
            format!("Unexpected error with `{subject}`")
        }
        _ => format!("Wrong result with `{subject}`"),
    };
    let values = json!({
        "project": project,
        "language": cutter.wording(),
        "examples": examples,
        "test_command": cutter.command_of_tests(workspace)?,
    });
    Ok(Statement::new(title, template, values))
}

/// The last class or function of the project that the report calls, or else the last method.
pub fn subject(graph: &Graph, bug: &Bug) -> Option<String> {
    let called = called_names(&bug.found.checks.first()?.program);
    let public = || graph.units.iter().filter(|unit| unit.role != Role::Private);
    let owner = called
        .iter()
        .rfind(|word| public().any(|unit| unit.owner == **word));
    let member = called
        .iter()
        .rfind(|word| *word != "new" && public().any(|unit| unit.name == **word));
    owner.or(member).cloned()
}

/// Without the `show` that reports a value, since the project may have a method of that name.
fn called_names(program: &str) -> Vec<String> {
    let project_code = pattern!(r"(^|[^\w.])show\(").replace_all(program, "$1(");
    let called = pattern!(r"(\w+)(?:\(|\.|::)").captures_iter(&project_code);
    Vec::from_iter(called.map(|found| found[1].to_owned()))
}

/// A user would not list the classes that an exception derives from.
fn as_reported(answer: &str) -> String {
    let raised = pattern!("^stops early with ").replace(answer, "raises ");
    let error = pattern!(r"^(raises \S+?)(?: < [\w.$]+)*(?:: $|(: |$))");
    error.replace(&raised, "$1$2").into_owned()
}

#[test]
fn only_a_show_of_the_project_can_be_the_subject() {
    assert_eq!(called_names("out = parse(1)\nshow(out)"), ["parse"]);
    assert_eq!(called_names("show(error.show())"), ["error", "show"]);
}

#[test]
fn an_error_is_reported_by_its_class_and_its_message() {
    let answers = [
        "raises KeyError < LookupError < Exception: 'a'",
        "stops early with a panic: no memory",
        "raises StopIteration < Exception: ",
        "'raises x < y'",
    ];
    assert_eq!(
        answers.map(as_reported),
        [
            "raises KeyError: 'a'",
            "raises a panic: no memory",
            "raises StopIteration",
            "'raises x < y'"
        ]
    );
}
