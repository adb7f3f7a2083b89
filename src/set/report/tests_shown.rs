//! A task's fail-to-pass tests as a reviewer reads them: each function's code, or each scenario's
//! steps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::test_code;
use super::test_code::Parsed;
use crate::base::text;
use crate::kind::agent::domain::Stage;
use crate::task;
use crate::task::{Evidence, Grader, Node, Sketch};

/// The most bytes of test code that one task shows. A test is shown whole or not at all.
const ROOM: usize = 1_000_000;

#[derive(Serialize)]
pub struct Shown<'a> {
    pub name: &'a str,
    /// How many sets of parameters it is graded with.
    cases: usize,
    code: Option<String>,
    /// Whether it has code that found no room.
    is_left_out: bool,
    /// Whether its name or its code names a part of the cut.
    is_own: bool,
}

/// The tests to show, with the feature's own first.
pub fn of<'a>(
    folder: &Path,
    evidence: &'a Evidence,
    sketch: &Sketch,
    parsed: &Parsed,
) -> Result<Vec<Shown<'a>>> {
    let (names, cases): (Vec<_>, Vec<_>) = functions(evidence).into_iter().unzip();
    let codes = codes(folder, evidence, &names, parsed)?;
    // Scenarios and conversations are all made for their task.
    let is_library = evidence.grader.runs_project_tests();
    let parts: BTreeSet<_> = sketch
        .nodes
        .iter()
        .filter(|node| node.is_cut && is_library)
        .map(word_for)
        .collect();
    let mut ranked = Vec::new();
    for ((name, cases), code) in names.into_iter().zip(cases).zip(codes) {
        let nearness = nearness(&parts, name, code.as_deref().unwrap_or_default());
        ranked.push((
            nearness,
            Shown {
                name,
                cases,
                code,
                is_left_out: false,
                is_own: nearness > 0,
            },
        ));
    }
    ranked.sort_by_key(|(nearness, _)| Reverse(*nearness));
    let mut tests: Vec<_> = ranked.into_iter().map(|(_, test)| test).collect();
    let mut room = ROOM;
    for test in &mut tests {
        match room.checked_sub(test.code.as_ref().map_or(0, String::len)) {
            Some(left) => room = left,
            None => {
                test.code = None;
                test.is_left_out = true;
            }
        }
    }
    Ok(tests)
}

/// Each test once, with the number of its cases. Only pytest puts a case in brackets.
fn functions(evidence: &Evidence) -> Vec<(&str, usize)> {
    let has_cases = evidence.grader == Grader::Pytest;
    let mut places = BTreeMap::new();
    let mut all = Vec::new();
    for id in &evidence.fail_to_pass {
        let after_path = id.find("::").unwrap_or_default();
        let case = id[after_path..].find('[').filter(|_| has_cases);
        let name = case.map_or(&**id, |at| &id[..after_path + at]);
        let place = *places.entry(name).or_insert(all.len());
        if place == all.len() {
            all.push((name, 0));
        }
        let (_, cases) = &mut all[place];
        *cases += 1;
    }
    all
}

fn codes(
    folder: &Path,
    evidence: &Evidence,
    names: &[&str],
    parsed: &Parsed,
) -> Result<Vec<Option<String>>> {
    let mut by_name = BTreeMap::<String, String>::new();
    match evidence.grader {
        Grader::Pytest | Grader::Suite => {
            for check in task::read_checks(folder, evidence)? {
                let role = if check.is_hidden {
                    "hidden"
                } else {
                    "an example"
                };
                by_name.insert(
                    check.id.clone(),
                    format!("({role})\n{}", check.transcript()),
                );
            }
            let own_tests = names
                .iter()
                .copied()
                .filter(|&name| !by_name.contains_key(name));
            let own_tests: Vec<_> = own_tests.collect();
            let codes = test_code::of(folder, evidence, &own_tests, parsed)?;
            for (name, code) in own_tests.into_iter().zip(codes) {
                by_name.extend(code.map(|code| (name.to_owned(), code)));
            }
        }
        Grader::Scenarios => {
            for scenario in task::read_scenarios(folder)? {
                by_name.insert(scenario.name, steps(&json!(scenario.steps)));
            }
        }
        Grader::Conversations => {
            let show = |stage: &Stage| format!("{}\n  ← {}\n", stage.says, stage.expects);
            let Customers { conversations } = task::read_customers(folder)?;
            for conversation in conversations {
                by_name.insert(
                    conversation.name,
                    conversation.stages.iter().map(show).collect(),
                );
            }
        }
    }
    Ok(names
        .iter()
        .map(|&name| by_name.get(name).cloned())
        .collect())
}

/// What a test would call a part of the cut. A private or special method is reached through its
/// class.
fn word_for(node: &Node) -> &str {
    if node.name == node.file {
        return Path::new(&node.file)
            .file_stem()
            .and_then(|stem| stem.to_str())
            .unwrap_or_default();
    }
    node.name
        .rsplit('.')
        .find(|part| !part.starts_with('_'))
        .unwrap_or(&node.name)
}

/// A test that is called after a part says more of it than one that merely uses it.
fn nearness(parts: &BTreeSet<&str>, name: &str, code: &str) -> usize {
    let plain = |text: &str| text.to_lowercase().replace('_', "");
    let title = plain(name);
    let words = text::words(code);
    let is_called_after = parts.iter().any(|part| title.contains(&plain(part)));
    let is_user = parts.iter().any(|&part| words.contains(part));
    2 * usize::from(is_called_after) + usize::from(is_user)
}

fn steps(all: &Value) -> String {
    let parts = |value: &Value, sign: &str| -> String {
        let fields = value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["method", "path", "status"].contains(&key.as_str()));
        fields
            .map(|(key, field)| format!("  {sign} {key} {field}\n"))
            .collect()
    };
    let step = |step: &Value| {
        let request = &step["request"];
        let expect = &step["expect"];
        let [method, path] =
            ["method", "path"].map(|key| request[key].as_str().unwrap_or_default());
        format!(
            "{method} {path}\n{}  ← {}\n{}",
            parts(request, "→"),
            expect["status"],
            parts(expect, "←")
        )
    };
    all.as_array().into_iter().flatten().map(step).collect()
}

#[derive(serde::Deserialize)]
struct Customers {
    conversations: Vec<crate::kind::agent::domain::Conversation>,
}
