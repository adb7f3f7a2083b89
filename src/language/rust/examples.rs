//! Turns doc tests into one ordinary test file, which a submission cannot change and which compiles
//! only once.

use std::collections::BTreeMap;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::base::text::pattern;
use crate::base::tree::Tree;

const FILE: &str = "tests/doc_examples.rs";

/// Each example is a file of its own, so that the compiler names those that do not work here.
pub fn add(tree: &Tree, files: &mut Tree) {
    let mut lines = BTreeMap::<&str, String>::new();
    for path in tree.paths().filter(|path| path.ends_with(".rs")) {
        let Some((home, module)) = path
            .split_once("src/")
            .filter(|split| tree.contains(&format!("{}src/lib.rs", split.0)))
        else {
            continue;
        };
        let module = pattern!(r"\W").replace_all(module.trim_end_matches(".rs"), "_");
        for (number, (code, panics)) in (1..).zip(examples(&tree.text(path).unwrap_or_default())) {
            let name = format!("{module}_{number}");
            let attribute = if panics { "#[should_panic] " } else { "" };
            let call = if pattern!(r"\bfn main\b").is_match(&code) {
                "let _ = main();"
            } else {
                ""
            };
            let body = if pattern!(r"Ok::<[^\n]*>\(\(\)\)\s*$").is_match(&code) {
                format!("{{ (|| {{\n{code}}})().unwrap() }}")
            } else {
                format!("{{\n{code};{call}}}")
            };
            files.put(format!("{home}tests/doc_examples/{name}.in"), body);
            *lines.entry(home).or_default() += &format!(
                "#[test] {attribute}fn {name}() {{ include!(\"doc_examples/{name}.in\") }}\n"
            );
        }
    }
    for (home, lines) in lines {
        let manifest = tree.text(&format!("{home}Cargo.toml")).unwrap_or_default();
        if pattern!(r"(?m)^autotests *= *false").is_match(&manifest) {
            files.put(
                format!("{home}Cargo.toml"),
                format!("{manifest}\n[[test]]\nname = \"doc_examples\"\npath = \"{FILE}\"\n"),
            );
        }
        files.put(
            format!("{home}{FILE}"),
            format!(
                "#![allow(warnings)]\n#[macro_use] extern crate {};\n{lines}",
                library(&manifest)
            ),
        );
    }
}

/// The 2015 edition needs it declared.
fn library(manifest: &str) -> String {
    let manifest = manifest.parse::<toml::Table>().unwrap_or_default();
    let name = ["lib", "package"]
        .iter()
        .find_map(|table| manifest.get(*table)?.get("name")?.as_str());
    name.unwrap_or_default().replace('-', "_")
}

pub fn remove(files: &mut Tree, path: &str) -> bool {
    let Some((home, name)) = path
        .split_once("tests/doc_examples/")
        .filter(|_| files.contains(path))
    else {
        return false;
    };
    let list = files.text(&format!("{home}{FILE}")).unwrap_or_default();
    let others: String = list
        .split_inclusive('\n')
        .filter(|line| !line.contains(&format!("/{name}\"")))
        .collect();
    files.put(format!("{home}{FILE}"), others);
    files.remove(path);
    true
}

/// The code of each, and whether it must panic.
fn examples(source: &str) -> Vec<(String, bool)> {
    let comment = |line: &str| Some(pattern!(r"^\s*//[/!] ?(.*)").captures(line)?[1].to_owned());
    let text: String = source
        .lines()
        .map(|line| comment(line).unwrap_or_default() + "\n")
        .collect();
    let mut found = Vec::new();
    let mut open = None;
    for event in Parser::new(&text) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(marks))), _) => {
                let is_run = marks
                    .split([',', ' '])
                    .all(|mark| matches!(mark, "" | "rust" | "should_panic"));
                open = is_run.then(|| (String::new(), marks.contains("should_panic")));
            }
            (Event::Text(lines), Some((code, _))) => {
                *code += &pattern!(r"(?m)^ *#( |$)").replace_all(&lines, "")
            }
            (Event::End(_), _) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}
