//! The folders of `src/` are layers. These tests read the source, and fail on an import that goes
//! against them.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::support::files;

/// Each layer, with the ones that it may import.
const LAYERS: [(&str, &str); 16] = [
    ("base", ""),
    ("config", "base"),
    ("source", "base config"),
    ("sandbox", "base config source"),
    ("model", "base config sandbox"),
    ("graph", "base config"),
    ("copies", "base config source"),
    (
        "environment",
        "base config source sandbox model graph copies",
    ),
    (
        "task",
        "base config source sandbox model graph copies environment",
    ),
    (
        "language",
        "base config source sandbox model graph copies environment task",
    ),
    (
        "grading",
        "base config source sandbox model graph copies environment task language",
    ),
    ("gate", "base config copies environment task grading"),
    (
        "kind",
        "base config source sandbox model graph copies environment task language grading",
    ),
    (
        "pipeline",
        "base config source sandbox model graph copies environment task language grading gate kind",
    ),
    (
        "set",
        "base config source sandbox model graph copies environment task language grading gate \
         kind pipeline",
    ),
    (
        "cli",
        "base config source sandbox model graph copies environment task language grading gate \
         kind pipeline set",
    ),
];

/// The path and the text of each Rust file in a layer.
fn sources(layer: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .join(layer);
    let rust_files = files(&folder)
        .into_iter()
        .filter(|(path, _)| path.extension() == Some("rs".as_ref()));
    rust_files
        .map(|(path, bytes)| {
            (
                format!("{layer}/{}", path.display()),
                String::from_utf8(bytes).unwrap(),
            )
        })
        .collect()
}

/// The layers that a file names. A form that this cannot follow counts as a layer that nobody may
/// import.
fn imports(text: &str) -> BTreeSet<&str> {
    let import = Regex::new(r"\bcrate::(?:\{([\w\s,]+)\}|(\w+|\{|\*))|\b(super::super)::").unwrap();
    let lists = import
        .captures_iter(text)
        .map(|found| found.extract::<1>().1[0]);
    lists
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn each_layer_imports_only_what_it_may() {
    let mut violations = Vec::new();
    for (layer, allowed) in LAYERS {
        for (path, text) in sources(layer) {
            let is_allowed =
                |name: &&str| *name == layer || allowed.split(' ').any(|other| other == *name);
            let forbidden = imports(&text).into_iter().filter(|name| !is_allowed(name));
            violations.extend(forbidden.map(|name| format!("{path} imports {name}")));
        }
    }
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn every_form_of_import_is_seen() {
    let text = "use crate::gate::Proven;\nuse crate::{kind, task};\nuse crate::{a::b};\n\
         fn f() { super::super::set::g(crate::cli::X) }";
    assert_eq!(
        imports(text),
        BTreeSet::from(["gate", "kind", "task", "{", "super::super", "cli"])
    );
}

#[test]
fn the_layers_are_all_of_the_source_and_form_no_circle() {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    let found: BTreeSet<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    let names = LAYERS.map(|(layer, _)| layer);
    assert_eq!(
        found,
        names
            .iter()
            .chain(&["main.rs"])
            .map(ToString::to_string)
            .collect()
    );
    for (position, (layer, allowed)) in LAYERS.iter().enumerate() {
        assert!(
            allowed
                .split_whitespace()
                .all(|other| names[..position].contains(&other)),
            "{layer}"
        );
    }
}

#[test]
fn the_gates_name_no_language_and_no_kind() {
    let name = Regex::new(
        r"(?i:python|pytest|javascript|typescript|cargo|\b(rust|feature|scratch|library|backend|deploy)\b)|KindName|Grading|Grader",
    )
    .unwrap();
    let sources = sources("gate");
    assert!(sources.len() >= 7);
    for (path, text) in sources {
        assert_eq!(name.find(&text).map(|found| found.as_str()), None, "{path}");
    }
}
