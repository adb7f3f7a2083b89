//! Which of a project's own files each of its files loads.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::base::text::pattern;
use crate::base::tree::{Tree, folder_of, folder_within};

const ENDINGS: [&str; 8] = ["", ".js", ".ts", ".cjs", ".mjs", ".cts", ".mts", ".json"];

/// Where each relative specifier stands in a file's text, and the file that it means.
pub fn specifiers(tree: &Tree, path: &str, text: &str) -> Vec<(Range<usize>, String)> {
    let resolved = |(span, target): (_, String)| Some((span, resolve(tree, &target)?));
    targets(path, text).filter_map(resolved).collect()
}

/// The same for those that mean no file, each with its path from the project's root.
pub fn unresolved(tree: &Tree, path: &str, text: &str) -> Vec<(Range<usize>, String)> {
    let missing = targets(path, text).filter(|(_, target)| resolve(tree, target).is_none());
    missing.collect()
}

fn targets(path: &str, text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let load = pattern!(
        r#"\b(?:from|import|require[\w.]*|importActual|\w*[mM]ock)\s*\(?\s*['"](\.[^'"\n]*)['"]"#
    );
    let folder = folder_of(path);
    load.captures_iter(text).filter_map(move |found| {
        let specifier = found.get(1)?;
        let target = folder_within(folder, specifier.as_str())?;
        Some((specifier.range(), target.trim_end_matches('/').to_owned()))
    })
}

pub fn loaded_by(tree: &Tree, path: &str) -> BTreeSet<String> {
    specifiers(tree, path, &tree.text(path).unwrap_or_default())
        .into_iter()
        .map(|(_, file)| file)
        .collect()
}

/// The `roots`, and all that they load, looking only into the files that it `enters`.
pub fn closure(
    tree: &Tree,
    roots: BTreeSet<String>,
    enters: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let mut pending = Vec::from_iter(roots.iter().cloned());
    let mut found = roots;
    while let Some(path) = pending.pop() {
        for file in loaded_by(tree, &path) {
            if found.insert(file.clone()) && enters(&file) {
                pending.push(file);
            }
        }
    }
    found
}

/// The file that Node or TypeScript would take for a path from the project's root.
pub fn resolve(tree: &Tree, target: &str) -> Option<String> {
    let path = folder_within("", target)?.trim_end_matches('/').to_owned();
    if path.is_empty() {
        let package: serde_json::Value = serde_json::from_str(&tree.text("package.json")?).ok()?;
        let main = package["main"]
            .as_str()
            .filter(|main| main.contains(char::is_alphanumeric));
        return main
            .and_then(|main| resolve(tree, main))
            .or_else(|| resolve(tree, "index"));
    }
    let typed = pattern!(r"\.([cm]?)js$")
        .replace(&path, ".${1}ts")
        .into_owned();
    let forms = [path.clone(), typed, format!("{path}/index")];
    forms
        .iter()
        .flat_map(|form| ENDINGS.map(|ending| format!("{form}{ending}")))
        .find(|file| tree.contains(file))
}
