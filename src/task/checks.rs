//! `tests/checks.json`: the checks that are judged outside a submission's process.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::text::pattern;
use serde_json::Value;

use super::{CHECKS, PLAN, Plan, Task, parse_json};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckList {
    /// What the language's observer needs before it runs a program. Only the grader reads it.
    pub setting: Value,
    /// The examples, those that explain most first, and then the hidden checks.
    pub checks: Vec<Check>,
}

/// A small program, and what it shows on the reference solution.
#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    /// The place among the tests where it runs. A program that stands alone has none.
    pub frame: String,
    pub program: String,
    pub answers: Vec<String>,
    /// The functions of the solution that it runs, the outermost first.
    pub functions: Vec<String>,
    /// Whether its inputs are those of the project's own test or document.
    pub is_original: bool,
    pub is_hidden: bool,
    /// For a hidden check, the example that takes the same path through the solution.
    pub sibling: Option<String>,
}

/// The hidden checks that a cheat may pass which knows only the examples.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replayed {
    /// The nearest example gives their answers, with its words and numbers swapped.
    pub passed: Vec<String>,
    /// Their answers are those of some other example, or are one of few.
    pub guessable: Vec<String>,
}

impl CheckList {
    pub fn examples(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.is_hidden)
    }

    pub fn hidden(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.is_hidden)
    }

    pub fn ids(&self) -> BTreeSet<&String> {
        self.checks.iter().map(|check| &check.id).collect()
    }

    /// Makes examples of these hidden checks.
    pub fn show(&mut self, ids: &BTreeSet<String>) {
        for check in &mut self.checks {
            if ids.contains(&check.id) {
                check.is_hidden = false;
                check.sibling = None;
            }
        }
    }
}

/// A frame is a file. Java adds `@` and a second file, and Rust `@` and a number.
pub fn parts_of_frame(frame: &str) -> Vec<&str> {
    // A folder's name may hold `@` too.
    match pattern!(r"^(.*\.\w+)@(\d+|.*\.java)$").captures(frame) {
        Some(found) => found.extract::<2>().1.to_vec(),
        None => vec![frame],
    }
}

impl Check {
    /// The file whose names its program uses. Python's programs bring their own.
    pub fn frame_file(&self) -> &str {
        parts_of_frame(&self.frame)[0]
    }

    /// The program, with each answer on a line below it.
    pub fn transcript(&self) -> String {
        let answers = self.answers.iter().map(|answer| format!("\n=> {answer}"));
        self.program.clone() + &answers.collect::<String>()
    }

    /// The exception that it ends in, if any.
    pub fn exception(&self) -> Option<&str> {
        let mut answers = self.answers.iter();
        answers.find_map(|answer| answer.strip_prefix("raises "))
    }
}

impl Task {
    /// Only a library task has any, and none of format 1.
    pub fn check_list(&self) -> Result<CheckList> {
        match self.files.bytes(CHECKS) {
            Some(bytes) => parse_json(CHECKS, bytes),
            None => Ok(CheckList::default()),
        }
    }

    /// The fail-to-pass tests that came with the project.
    pub fn failing_project_tests(&self) -> Result<Vec<String>> {
        let list = self.check_list()?;
        let checks = list.ids();
        let tests = self.evidence.fail_to_pass.iter();
        Ok(tests.filter(|id| !checks.contains(id)).cloned().collect())
    }

    /// Gives the task these checks in the place of any earlier ones. They count as fail-to-pass
    /// tests, so that no harness can leave them out.
    pub fn set_checks(&mut self, list: &CheckList) -> Result<()> {
        let mut fail_to_pass = self.failing_project_tests()?;
        fail_to_pass.extend(list.checks.iter().map(|check| check.id.clone()));

        let counts = &mut self.evidence.tests;
        counts.fail_to_pass = fail_to_pass.len();
        counts.checks = list.checks.len();
        self.evidence.fail_to_pass = fail_to_pass.clone();
        let plan = Plan {
            fail_to_pass,
            ..self.plan()?
        };
        self.files
            .put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        self.files
            .put(CHECKS, serde_json::to_string_pretty(list)? + "\n");
        self.write_examples()
    }
}

#[test]
fn a_frame_is_split_only_behind_a_file() {
    assert_eq!(parts_of_frame("src/lib.rs@12"), ["src/lib.rs", "12"]);
    assert_eq!(
        parts_of_frame("a/A.java@a/B.java"),
        ["a/A.java", "a/B.java"]
    );
    for whole in ["", "packages/@scope/a.test.js", "lib.v1@2/a.test.js"] {
        assert_eq!(parts_of_frame(whole), [whole]);
    }
}
