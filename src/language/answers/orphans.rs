//! Takes the statements and modules that only hidden tests used out of a workspace.

use std::collections::BTreeSet;
use std::ops::Range;

use super::statements::{Role, Statement};
use super::{statements, stem};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::base::{code_files, text};
use crate::language::python::needs::has_word;
use crate::language::syntax::File;

pub struct Sweep<'a> {
    /// The project with all its tests.
    pub before: &'a Tree,
    /// The files that belong to the tests, whole or in part.
    pub files: &'a BTreeSet<String>,
    /// Whether a statement in one of those may go, by its file, its text and its role.
    pub may_go: &'a dyn Fn(&str, &str, Role) -> bool,
    /// Whether one of those files may go whole.
    pub is_spare: &'a dyn Fn(&str) -> bool,
}

impl Sweep<'_> {
    /// `tree` is `before` without the hidden tests. Gives the path and text of each statement that
    /// went.
    pub fn run(&self, tree: &mut Tree) -> Vec<(String, Vec<u8>)> {
        let mut removed = Vec::new();
        loop {
            let lost = self.lost_words(tree);
            let earlier = tree.clone();
            let changed = self
                .files
                .iter()
                .filter(|path| self.is_changed(&earlier, path));
            let once_in_changed: BTreeSet<_> = changed
                .flat_map(|path| words_of(self.before, path))
                .collect();
            for path in self.files {
                let Some(entry) = earlier.entry(path) else {
                    continue;
                };
                if (self.is_spare)(path)
                    && once_in_changed.contains(stem(path))
                    && is_imported(self.before, path)
                    && !is_named(&earlier, path)
                {
                    tree.remove(path);
                } else if self.is_changed(&earlier, path)
                    || !text::words(&text::lossy(&entry.bytes)).is_disjoint(&lost)
                {
                    let texts = self.orphans(&earlier, path, &lost);
                    removed.extend(texts.iter().map(|text| (path.clone(), text.clone())));
                    for text in texts.iter() {
                        remove(tree, path, text);
                    }
                }
            }
            if *tree == earlier {
                return removed;
            }
        }
    }

    fn is_changed(&self, tree: &Tree, path: &str) -> bool {
        tree.entry(path) != self.before.entry(path)
    }

    /// The words that some file has lost.
    fn lost_words(&self, tree: &Tree) -> BTreeSet<String> {
        let changed = self.files.iter().filter(|path| self.is_changed(tree, path));
        changed
            .flat_map(|path| &words_of(self.before, path) - &words_of(tree, path))
            .collect()
    }

    /// The statements of a file that only the hidden tests used. `lost` has the words that left the
    /// tests.
    fn orphans(&self, tree: &Tree, path: &str, lost: &BTreeSet<String>) -> Vec<Vec<u8>> {
        let read = |tree: &Tree| File::read(path, &tree.entry(path)?.bytes);
        let Some((file, _)) = read(tree) else {
            return Vec::new();
        };
        let Some((old_file, _)) = read(self.before) else {
            return Vec::new();
        };
        let all = statements::of(&file);
        let used = used_words(&file, &all);
        let used_before = used_words(&old_file, &statements::of(&old_file));
        let imports = all
            .iter()
            .filter(|statement| statement.role == Role::Import);
        let imported: BTreeSet<_> = imports.flat_map(|statement| &statement.gives).collect();

        let is_used_elsewhere = |name: &String| is_taken_from(tree, path, name);
        let was_used = |name: &String| {
            used_before.contains(name)
                || (lost.contains(name) && is_taken_from(self.before, path, name))
        };
        let is_orphan = |statement: &&Statement| {
            let names = || statement.gives.iter();
            let changes_import =
                statement.role != Role::Import && names().any(|name| imported.contains(name));
            !changes_import
                && statement.gives.is_disjoint(&used)
                && names().any(was_used)
                && !names().any(is_used_elsewhere)
                && (self.may_go)(path, &file.text(&statement.span), statement.role)
        };
        all.iter()
            .filter(is_orphan)
            .map(|statement| file.bytes[statement.span.clone()].to_vec())
            .collect()
    }
}

/// Takes a statement that starts a line out of a file, with the blank lines after it.
pub fn remove(tree: &mut Tree, path: &str, statement: &[u8]) {
    let Some(bytes) = tree.bytes(path) else {
        return;
    };
    let line_start = |at: usize| {
        bytes[..at]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |newline| newline + 1)
    };
    let has_own_lines = |&at: &usize| {
        if !bytes[at..].starts_with(statement) || !bytes[line_start(at)..at].trim_ascii().is_empty()
        {
            return false;
        }
        let mut lines = bytes[at + statement.len()..].split(|&byte| byte == b'\n');
        let rest = lines.next().unwrap_or_default().trim_ascii();
        rest.is_empty() || rest.starts_with(b"#") || rest.starts_with(b"//")
    };
    let Some(start) = (0..bytes.len()).find(has_own_lines) else {
        return;
    };
    let mut lines = bytes[start + statement.len()..].split_inclusive(|&byte| byte == b'\n');
    let line_end = start + statement.len() + lines.next().map_or(0, <[u8]>::len);
    let blank_lines: usize = lines
        .take_while(|line| line.trim_ascii().is_empty())
        .map(<[u8]>::len)
        .sum();
    let rest = [
        &bytes[..line_start(start)],
        &bytes[line_end + blank_lines..],
    ]
    .concat();
    tree.put(path, rest);
}

fn words_of(tree: &Tree, path: &str) -> BTreeSet<String> {
    text::words(&tree.text(path).unwrap_or_default())
}

/// The words of a file's code, but for each name within the statements that give it.
fn used_words(file: &File, all: &[Statement]) -> BTreeSet<String> {
    // A title such as "edge cases" does not use the name `cases`, though a format or a doctest may.
    let is_prose = |span: &Range<usize>| {
        let text = file.text(span);
        text.contains(' ') && !text.contains('{') && !text.contains(">>>")
    };
    let mut code = file.bytes.to_vec();
    for span in file.spans("string").filter(is_prose) {
        code[span].fill(b' ');
    }
    let mut used = BTreeSet::new();
    for statement in all {
        used.extend(
            &text::words(&String::from_utf8_lossy(&code[statement.span.clone()]))
                - &statement.gives,
        );
    }
    for statement in all {
        code[statement.span.clone()].fill(b' ');
    }
    &used | &text::words(&String::from_utf8_lossy(&code))
}

/// Whether another file may take `name` from the one at `path`.
fn is_taken_from(tree: &Tree, path: &str, name: &str) -> bool {
    // The definitions in these files reach other files that never name them.
    let is_ambient = pattern!(r"(^|/)(conftest|__init__|index)\.\w+$|\.(rs|go)$").is_match(path);
    let definition = pattern!(
        r"(?m)\b(?:const|static|fn|def|function|class|macro_rules!)\s+(\w+)\s*[:(<{]|^(\w+) ="
    );
    let has_its_own = |text: &str| {
        let mut defined = definition
            .captures_iter(text)
            .filter_map(|found| found.get(1).or(found.get(2)));
        defined.any(|own| own.as_str() == name)
    };
    let can_reach_it = |text: &str| {
        if is_ambient {
            !has_its_own(text)
        } else {
            has_word(text, stem(path))
        }
    };
    other_code(tree, path).any(|text| has_word(&text, name) && can_reach_it(&text))
}

fn is_imported(tree: &Tree, path: &str) -> bool {
    let imports = |line: &str| {
        has_word(line, stem(path)) && pattern!(r"\b(import|from|require)\b").is_match(line)
    };
    other_code(tree, path).any(|text| text.lines().any(imports))
}

fn is_named(tree: &Tree, path: &str) -> bool {
    let is_in_title = |line: &str| pattern!(r"^\s*(#|//|(it|test|describe)\()").is_match(line);
    other_code(tree, path).any(|text| {
        text.lines()
            .any(|line| has_word(line, stem(path)) && !is_in_title(line))
    })
}

fn other_code(tree: &Tree, path: &str) -> impl Iterator<Item = String> {
    let is_other = move |other: &&str| {
        *other != path && code_files::family_of(other) == code_files::family_of(path)
    };
    tree.paths()
        .filter(is_other)
        .filter_map(|other| tree.text(other))
}
