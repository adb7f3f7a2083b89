//! Tells from their text which data files some code reads, and takes the hidden tests' data out of
//! a workspace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

use super::stem;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::python::needs::has_word;

/// The parts of paths that stand in the strings of some code.
#[derive(Default)]
pub struct Names(BTreeSet<String>);

/// How closely code names a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    Not,
    /// The code names a folder above the file, at this depth.
    Folder(usize),
    Stem,
    Whole,
}

impl Names {
    pub fn of(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut names = BTreeSet::new();
        for text in texts {
            let text = text.as_ref();
            let is_in_string = |part: &regex::Match| {
                text[..part.start()].ends_with(['"', '\'', '`', '/'])
                    && text[part.end()..].starts_with(['"', '\'', '`', '/'])
            };
            names.extend(
                pattern!(r"[\w.@-]+")
                    .find_iter(text)
                    .filter(is_in_string)
                    .map(|word| word.as_str().to_owned()),
            );
        }
        Self(names)
    }

    pub fn of_code(tree: &Tree) -> Self {
        Self::of(
            tree.paths()
                .filter(|path| code_files::is_code(path))
                .filter_map(|path| tree.text(path)),
        )
    }

    pub fn naming(&self, path: &str) -> Naming {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        // Code names these for many reasons, and they hold more than data.
        let is_telling =
            |folder: &str| !pattern!(r"^(src|lib|tests?|specs?|__tests__)$").is_match(folder);
        let named = folders
            .split('/')
            .enumerate()
            .filter(|(_, folder)| self.0.contains(*folder) && is_telling(folder));
        match named.last() {
            _ if self.0.contains(name) => Naming::Whole,
            _ if self.0.contains(stem(path)) => Naming::Stem,
            Some((depth, _)) => Naming::Folder(depth),
            None => Naming::Not,
        }
    }
}

/// The code of the tests and of the project, with the hidden tests and without them.
pub struct Hiding<'a> {
    before: &'a Tree,
    after: Tree,
    lost: Names,
    left: Names,
    /// The names in the remaining files that list the contents of folders.
    listing: Names,
}

impl<'a> Hiding<'a> {
    pub fn new(before: &'a Tree, after: &Tree) -> Self {
        let left = Names::of_code(after);
        let changed = before.filter(|path| before.entry(path) != after.entry(path));
        let lost = Names(&Names::of_code(&changed).0 - &left.0);
        let lists = pattern!(r"readdir|read_dir|listdir|iterdir|scandir|glob\w*[(!]|walk\(");
        let code = after
            .paths()
            .filter(|path| code_files::is_code(path))
            .filter_map(|path| after.text(path));
        Self {
            before,
            after: after.clone(),
            lost,
            left,
            listing: Names::of(code.filter(|text| lists.is_match(text))),
        }
    }

    /// Whether hidden code named a file more closely than any that is left.
    pub fn was_named_only_there(&self, path: &str) -> bool {
        let lost = self.lost.naming(path);
        let left = self.left.naming(path);
        // `load("a")` in a hidden test is closer than "fixtures" in the helper, unless that takes
        // all that is there.
        lost > left && self.listing.naming(path) == Naming::Not
    }

    /// Takes the hidden tests' entries out of a data file that other tests read too.
    pub fn trim(&self, tree: &mut Tree, path: &str) {
        let Some(text) = tree.text(path) else { return };
        let trimmed = match path.rsplit('.').next() {
            Some("json") => self.without_sections(path, &text),
            Some("ambr") => self.without_snapshots(path, &text),
            _ => None,
        };
        if let Some(trimmed) = trimmed {
            tree.put(path, trimmed);
        }
    }

    /// Takes the hidden tests' sections out of a file that the tests read by its keys, as in
    /// `CASES["parse"]`.
    fn without_sections(&self, path: &str, text: &str) -> Option<String> {
        let mut sections: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        if self.left.naming(path) < Naming::Stem {
            return None;
        }
        let is_asked_for = |tree: &Tree, key: &str| {
            let forms = [
                format!("\"{key}\""),
                format!("'{key}'"),
                format!("cases.{key}"),
                format!("{}.{key}", stem(path)),
            ];
            let mut code = tree
                .paths()
                .filter(|path| code_files::is_code(path))
                .filter_map(|path| tree.text(path));
            code.any(|code| {
                forms
                    .iter()
                    .any(|form| code.to_lowercase().contains(&form.to_lowercase()))
            })
        };
        if !sections.iter().all(|(key, value)| {
            value.get().starts_with(['[', '{']) && is_asked_for(self.before, key)
        }) {
            return None;
        }
        let all = sections.len();
        sections.retain(|key, _| is_asked_for(&self.after, key));
        let rest = serde_json::to_string_pretty(&sections).ok()?;
        (sections.len() < all).then(|| rest + "\n")
    }

    /// syrupy keeps the snapshots of one test file together, each under the name of its test.
    fn without_snapshots(&self, path: &str, text: &str) -> Option<String> {
        let folder = path.rsplit_once("__snapshots__/")?.0;
        let tests = self
            .after
            .text(&format!("{folder}{}.py", stem(path)))
            .unwrap_or_default();
        let entry = pattern!(r"(?ms)^# name: (?:[A-Z]\w*\.)*(\w+).*?^# ---\n?");
        let kept = entry.replace_all(text, |found: &regex::Captures| {
            if has_word(&tests, &found[1]) {
                found[0].to_owned()
            } else {
                String::new()
            }
        });
        (kept != text).then(|| kept.into_owned())
    }
}

/// The files other than code that the tests name, and the real code does not.
pub fn of_tests(tree: &Tree, by_tests: &Names, by_real_code: &Names) -> Vec<String> {
    let is_theirs = |path: &&str| match (by_tests.naming(path), by_real_code.naming(path)) {
        (Naming::Whole, real) => real < Naming::Stem,
        (Naming::Stem, real) => real == Naming::Not && path.ends_with(".json"),
        (Naming::Folder(_), real) => real == Naming::Not,
        (Naming::Not, _) => false,
    };
    let data = tree
        .paths()
        .filter(|path| !code_files::is_code(path) && !path.ends_with(".d.ts"));
    data.filter(is_theirs).map(String::from).collect()
}

/// Whether a file is one that people or tools read too, so that it stays though only hidden tests
/// read it.
pub fn is_of_the_project(path: &str) -> bool {
    let is_document = pattern!(
        r"(?i)^(readme|licen[cs]e|copying|notice|change|history|news|contributing|docs?/)"
    );
    let is_settings = pattern!(
        r"(^|/)(\.[^/]+|package\.json|[jt]sconfig[\w.-]*\.json|Cargo\.toml|py\.typed|mocha\.opts)$"
    );
    is_document.is_match(path) || is_settings.is_match(path) || path.ends_with(".pyi")
}
