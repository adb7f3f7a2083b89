//! Lets tests that load a build's output load its sources. A build would have to run again for each
//! submission and each mutant, and its output would hold the solution.

use serde_json::Value;

use super::layout::TESTS;
use super::loads;
use crate::base::code_files;
use crate::base::text::{self, pattern};
use crate::base::tree::{Tree, folder_within};

/// Rewrites the paths in the tests, and the entries of the top package and of these members.
pub fn lead_to_sources<'a>(tree: &mut Tree, members: impl Iterator<Item = &'a String>) {
    let mut homes: Vec<_> = members.map(String::as_str).collect();
    let is_workspace = !homes.is_empty();
    homes.push("");
    let tests = tree.filter(|path| code_files::is_code(path) && pattern!(TESTS).is_match(path));
    for path in tests.paths() {
        let text = tests.text(path).unwrap_or_default();
        let mut edits = Vec::new();
        for (span, target) in loads::unresolved(tree, path, &text) {
            let home = homes
                .iter()
                .find(|home| target.starts_with(**home))
                .unwrap_or(&"");
            // A file that reads a bundle's text at its top can still run its other tests.
            let only_finds = text[..span.start]
                .trim_end_matches(['(', '"', '\''])
                .ends_with("require.resolve");
            let entry = || source_of(tree, home, "index").filter(|_| only_finds);
            if let Some(source) = source_of(tree, home, &target[home.len()..]).or_else(entry) {
                let up = if path.contains('/') {
                    "../".repeat(path.matches('/').count())
                } else {
                    "./".into()
                };
                // TypeScript wants the name that a file will have.
                edits.push((span, up + &pattern!(r"\.ts$").replace(&source, ".js")));
            }
        }
        if !edits.is_empty() {
            tree.put(path, text::splice(text.as_bytes(), edits));
        }
    }
    for home in homes.into_iter().filter(|_| is_workspace) {
        lead_entries(tree, home);
    }
}

/// Whether all of the project's files that a test loads at its top are there.
pub fn can_load(tree: &Tree, path: &str) -> bool {
    let text = tree.text(path).unwrap_or_default();
    let is_at_top = |at: usize| {
        let line = text[..at].rsplit('\n').next().unwrap_or_default();
        pattern!(r"^(import|const|let|var|\} from)\b").is_match(line)
    };
    loads::unresolved(tree, path, &text)
        .iter()
        .all(|(span, _)| !is_at_top(span.start))
}

/// The file that a build would turn into `output`. That is a path from the package's folder.
fn source_of(tree: &Tree, home: &str, output: &str) -> Option<String> {
    let below =
        pattern!(r"^((dist|build|out|cjs|esm?|es\d+|commonjs|module)(/|$))+").replace(output, "");
    let below = pattern!(r"\.[cm]?js$").replace(&below, "");
    let outside_lib = pattern!("^lib(/|$)").replace(&below, "");
    let guesses = [&below, &outside_lib]
        .map(|rest| ["src", "source"].map(|folder| format!("{home}{folder}/{rest}")));
    guesses
        .iter()
        .flatten()
        .find_map(|guess| loads::resolve(tree, guess))
}

fn lead_entries(tree: &mut Tree, home: &str) {
    fn lead(entry: &mut Value, source: &dyn Fn(&str) -> Option<String>) {
        match entry {
            Value::String(path) => *path = source(path).unwrap_or(path.clone()),
            Value::Object(inner) => inner.values_mut().for_each(|entry| lead(entry, source)),
            _ => {}
        }
    }
    let source = |entry: &str| {
        let output = folder_within("", entry)?;
        let output = output.trim_end_matches('/');
        let is_missing = !tree.contains(&format!("{home}{output}"));
        let source = source_of(tree, home, output).filter(|_| is_missing)?;
        Some(format!("./{}", &source[home.len()..]))
    };
    let path = format!("{home}package.json");
    let before = tree.json(&path).unwrap_or_default();
    let mut package = before.clone();
    for key in ["main", "module", "exports"] {
        if let Some(entry) = package.get_mut(key) {
            lead(entry, &source);
        }
    }
    if package != before {
        tree.put(path, format!("{package:#}\n"));
    }
}

#[test]
fn tests_and_entries_lead_to_the_sources_of_a_build() {
    let mut tree = Tree::of(&[
        ("src/index.js", ""),
        (
            "test/a.js",
            "import a from '../index';\nimport b from '../b/dist/esm/c.js';\n",
        ),
        ("test/b.js", "import bundle from '../bundle';\n"),
        (
            "b/package.json",
            r#"{"exports": {"import": "./dist/c.js"}}"#,
        ),
        ("b/src/c.ts", ""),
    ]);
    lead_to_sources(&mut tree, ["b/".to_owned()].iter());
    assert_eq!(
        tree.text("test/a.js").unwrap(),
        "import a from '../src/index.js';\nimport b from '../b/src/c.js';\n"
    );
    assert_eq!(
        tree.json("b/package.json").unwrap()["exports"]["import"],
        "./src/c.ts"
    );
    assert!(can_load(&tree, "test/a.js") && !can_load(&tree, "test/b.js"));
}
