//! A task's fail-to-pass tests as a reviewer reads them: each function's code, or each scenario's steps.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::Stage;
use crate::task::{self, Evidence};
use crate::text;

const MAX_TESTS: usize = 300;
const MAX_WITH_CODE: usize = 60;
const MAX_CHARACTERS: usize = 6000;

#[derive(Serialize)]
pub struct Shown<'a> {
    name: &'a str,
    /// How many sets of parameters it is graded with.
    cases: usize,
    code: Option<String>,
}

pub fn of<'a>(folder: &Path, evidence: &'a Evidence) -> Result<Vec<Shown<'a>>> {
    let is_service = evidence.service.is_some();
    let names =
        evidence.fail_to_pass.iter().map(|id| id.split_once('[').filter(|_| !is_service).map_or(&**id, |it| it.0));
    let names: Vec<_> = names.collect();
    let groups = names.chunk_by(PartialEq::eq).take(MAX_TESTS);
    let mut all: Vec<_> = groups.map(|same| Shown { name: same[0], cases: same.len(), code: None }).collect();
    let first = all.iter_mut().take(MAX_WITH_CODE);
    if is_service {
        let scenarios = task::read_scenarios(folder)?;
        first.for_each(|it| {
            it.code = scenarios.iter().find(|one| one.name == it.name).map(|one| steps(&json!(one.steps)))
        });
    } else if evidence.agent.is_some() {
        let conversations = task::read_conversations(folder)?;
        let stage = |it: &Stage| format!("{}\n  ← {}\n", it.says, it.expects);
        first.for_each(|it| {
            it.code =
                conversations.iter().find(|one| one.name == it.name).map(|one| one.stages.iter().map(stage).collect())
        });
    } else {
        let (files, mut open) = (task::read_test_files(folder)?, ("", String::new()));
        for (test, (path, name)) in first.filter_map(|it| it.name.split_once("::").map(|parts| (it, parts))) {
            if open.0 != path {
                open = (path, text::decode(files.bytes(path).unwrap_or_default()));
            }
            test.code = function(&open.1, name);
        }
    }
    for code in all.iter_mut().filter_map(|it| it.code.as_mut()).filter(|it| it.len() > MAX_CHARACTERS) {
        code.replace_range(code.floor_char_boundary(MAX_CHARACTERS).., "\n…");
    }
    Ok(all)
}

fn steps(all: &Value) -> String {
    let parts = |value: &Value, sign: &str| -> String {
        let fields = value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["method", "path", "status"].contains(&key.as_str()));
        fields.map(|(key, it)| format!("  {sign} {key} {it}\n")).collect()
    };
    let step = |it: &Value| {
        let (request, expect) = (&it["request"], &it["expect"]);
        let [method, path] = ["method", "path"].map(|key| request[key].as_str().unwrap_or_default());
        format!("{method} {path}\n{}  ← {}\n{}", parts(request, "→"), expect["status"], parts(expect, "←"))
    };
    all.as_array().into_iter().flatten().map(step).collect()
}

/// By indentation, since parsing each test file of a large set takes minutes. A method may be inherited.
fn function(text: &str, name: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let defines = |line: &str, keyword: &str, name: &str| {
        let rest =
            line.trim_start().trim_start_matches("async ").strip_prefix(keyword).and_then(|it| it.strip_prefix(name));
        rest.is_some_and(|it| it.starts_with(['(', ':']))
    };
    let mut parts = name.rsplit("::");
    let (own, class) = (parts.next()?, parts.next());
    let from = class.and_then(|class| lines.iter().position(|it| defines(it, "class ", class))).unwrap_or(0);
    let start = (from..lines.len()).chain((0..from).rev()).find(|&at| defines(lines[at], "def ", own))?;
    let depth = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let own_depth = depth(lines[start]);
    let is_inside = |line: &str| depth(line) > own_depth || line.trim_start().starts_with(')');
    let above = (0..start).rev().take_while(|&at| is_inside(lines[at]) || lines[at].trim_start().starts_with('@'));
    let first = above.filter(|&at| !is_inside(lines[at])).last().unwrap_or(start);
    let length = lines[start + 1..].iter().take_while(|it| it.trim().is_empty() || is_inside(it)).count();
    let shown: Vec<_> = lines[first..=start + length].iter().map(|it| &it[depth(it).min(own_depth)..]).collect();
    Some(shown.join("\n").trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_shown_from_its_own_class_with_its_decorators() {
        let text = "class A:\n    def test_x(self):\n        a\n    def test_y(self):\n        y\n\nclass B(A):\n    \
                    @mark(\n        1,\n    )\n    async def test_x(\n        self,\n    ):\n        b\n\n        c\n\nd = 1\n";
        assert_eq!(
            function(text, "B::test_x").unwrap(),
            "@mark(\n    1,\n)\nasync def test_x(\n    self,\n):\n    b\n\n    c"
        );
        assert_eq!(function(text, "B::test_y").unwrap(), "def test_y(self):\n    y");
        assert_eq!(function(text, "module.doctest"), None);
    }
}
