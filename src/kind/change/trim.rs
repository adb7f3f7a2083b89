//! Takes out of a change what its tests do not need, such as refactoring and formatting beside it.
//!
//! Only whole functions and whole files go back to what they were, so the code still parses. A run
//! of the tests has the last word.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;

use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::language::Language;
use crate::language::change::{Comparison, Definition, carried_over, changed_definitions};

pub struct Trimmer<'t> {
    pub language: &'t dyn Language,
    pub before: &'t Tree,
    /// The functions that the failing tests run, each by its file and its qualified name.
    pub run: BTreeSet<(String, String)>,
    /// The words of the tests that fail without the change.
    pub tested_words: BTreeSet<String>,
}

impl Trimmer<'_> {
    /// The smallest part of the change that passes its tests.
    pub fn smallest(&self, comparison: &dyn Comparison) -> Result<Tree> {
        let whole = comparison.solved();
        let fewer_functions = self.with_needed_functions(whole);
        let attempts = [
            self.with_needed_files(&fewer_functions),
            fewer_functions,
            self.with_needed_files(whole),
        ];
        let mut tried = BTreeSet::new();
        for attempt in attempts {
            let is_whole = attempt.differing(whole).is_empty();
            if is_whole || tried.insert(attempt.digest()) && comparison.passes(&attempt)? {
                return Ok(attempt);
            }
        }
        Ok(whole.clone())
    }

    /// Functions that no failing test runs get their old text back. New ones go, unless what stays
    /// names them.
    pub fn with_needed_functions(&self, solved: &Tree) -> Tree {
        let paths = Vec::from_iter(
            self.before
                .differing(solved)
                .into_iter()
                .filter(|path| solved.contains(path)),
        );
        let mut tree = solved.clone();
        for path in &paths {
            tree.put(*path, self.with_old_functions(solved, path));
        }
        // Each round may free the helpers of what went in the last.
        loop {
            let mut has_lost = false;
            for path in &paths {
                let spare = self.spare_definitions(&tree, &paths, path);
                has_lost |= !spare.is_empty();
                let spans = spare
                    .iter()
                    .map(|own| (with_blank_lines_above(&tree, path, &own.span), ""));
                tree.put(
                    *path,
                    text::splice(tree.bytes(path).unwrap_or_default(), spans.collect()),
                );
                for own in spare.iter().filter(|own| own.name == own.qualified) {
                    remove_listings(&mut tree, self.before, &paths, &own.name);
                }
            }
            if !has_lost {
                return tree;
            }
        }
    }

    fn with_old_functions(&self, solved: &Tree, path: &str) -> Vec<u8> {
        let (old, new) = (
            self.before.bytes(path).unwrap_or_default(),
            solved.bytes(path).unwrap_or_default(),
        );
        let (earlier, later) = (
            self.language.definitions(path, old),
            self.language.definitions(path, new),
        );
        let mut edits = Vec::new();
        for function in later.iter().filter(|own| own.body.is_some()) {
            let (Some(was), Some(_)) = (the_only(&earlier, function), the_only(&later, function))
            else {
                continue;
            };
            let (old_text, new_text) = (&old[was.span.clone()], &new[function.span.clone()]);
            if !self.is_run(path, function) || layout_free(old_text) == layout_free(new_text) {
                edits.push((function.span.clone(), old_text));
            }
        }
        text::splice(new, edits)
    }

    /// The new definitions of a file that no failing test runs, and that nothing else names.
    fn spare_definitions(&self, tree: &Tree, changed: &[&str], path: &str) -> Vec<Definition> {
        let source = tree.bytes(path).unwrap_or_default();
        let earlier = self
            .language
            .definitions(path, self.before.bytes(path).unwrap_or_default());
        let mut later = self.language.definitions(path, source);
        let is_named = |own: &Definition| {
            let rest = text::splice(source, vec![(own.span.clone(), "")]);
            let others = changed.iter().filter(|other| **other != path);
            let mut texts = others
                .filter_map(|other| tree.text(other))
                .chain([text::lossy(&rest)]);
            texts.any(|text| {
                text.lines()
                    .any(|line| !lists(line, &own.name) && uses(line, &own.name))
            })
        };
        later.retain(|own| {
            let is_new = earlier.iter().all(|was| was.qualified != own.qualified);
            // A method may be called by no name, or be all that its type has.
            let is_free = own.name == own.qualified
                || !own.name.starts_with("__") && self.has_run_sibling(path, own);
            is_new
                && is_free
                && !self.is_run(path, own)
                && !self.tested_words.contains(&own.name)
                && !is_named(own)
        });
        later
    }

    /// Files go back to what they were unless a failing test runs a changed function of theirs, or
    /// they share a new word with those that stay.
    pub fn with_needed_files(&self, solved: &Tree) -> Tree {
        let paths = self.before.differing(solved);
        let old_words: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| words_of(self.before, path))
            .collect();
        let gained = |path: &str| {
            let mut words = &words_of(solved, path) - &old_words;
            if !self.before.contains(path) {
                words.extend(
                    text::words(path)
                        .into_iter()
                        .filter(|word| !old_words.contains(word)),
                );
            }
            words
        };
        let (mut kept, mut rest): (Vec<&str>, Vec<&str>) = paths.iter().partition(|path| {
            !solved.contains(path) || self.has_changed_function_run(solved, path)
        });
        let mut needed: BTreeSet<_> = kept.iter().flat_map(|path| gained(path)).collect();
        loop {
            let linked = Vec::from_iter(rest.extract_if(.., |path| {
                gained(path)
                    .iter()
                    .any(|word| is_name(word) && needed.contains(word))
            }));
            if linked.is_empty() {
                return carried_over(self.before, solved, kept);
            }
            needed.extend(linked.iter().flat_map(|path| gained(path)));
            kept.extend(linked);
        }
    }

    fn has_changed_function_run(&self, solved: &Tree, path: &str) -> bool {
        let changed = changed_definitions(
            |source| self.language.definitions(path, source),
            self.before,
            solved,
            path,
        );
        changed
            .iter()
            .any(|own| own.body.is_some() && self.is_run(path, own))
    }

    /// A type counts as run if one of its functions is.
    fn is_run(&self, path: &str, definition: &Definition) -> bool {
        let inside = format!("{}.", definition.qualified);
        let is_own = |name: &String| *name == definition.qualified || name.starts_with(&inside);
        self.run
            .iter()
            .any(|(file, name)| file == path && is_own(name))
    }

    fn has_run_sibling(&self, path: &str, method: &Definition) -> bool {
        let owner = method.qualified.trim_end_matches(&method.name);
        self.run
            .iter()
            .any(|(file, name)| file == path && name.starts_with(owner))
    }
}

/// Whether a change does more to some function's code than lay it out anew.
pub fn changes_a_function(
    language: &dyn Language,
    before: &Tree,
    after: &Tree,
    paths: &[&str],
) -> bool {
    let bodies = |tree: &Tree| {
        let mut bodies = BTreeSet::new();
        for path in paths {
            let source = tree.bytes(path).unwrap_or_default();
            let definitions = language.definitions(path, source).into_iter();
            bodies.extend(
                definitions.filter_map(|own| Some((own.name, layout_free(&source[own.body?])))),
            );
        }
        bodies
    };
    !bodies(after).is_subset(&bodies(before))
}

/// Overloads and accessors share a name, and cannot be paired by it.
fn the_only<'d>(definitions: &'d [Definition], like: &Definition) -> Option<&'d Definition> {
    let mut same = definitions
        .iter()
        .filter(|other| other.qualified == like.qualified);
    same.next().filter(|_| same.next().is_none())
}

/// Code without what a formatter changes: the breaks within brackets, spaces and the kind of quotes.
fn layout_free(code: &[u8]) -> String {
    let code = text::lossy(code).replace('\'', "\"");
    let closed = pattern!(r",?\s+([)\]])").replace_all(&code, "$1");
    let joined = pattern!(r"([(\[,])\s+").replace_all(&closed, "$1");
    let lines = joined.lines().filter(|line| !line.trim().is_empty());
    let squeezed = |line: &str| {
        let margin = line.len() - line.trim_start().len();
        format!("{margin}{}\n", line.replace([' ', '\t'], ""))
    };
    lines.map(squeezed).collect()
}

fn words_of(tree: &Tree, path: &str) -> BTreeSet<String> {
    text::words(&tree.text(path).unwrap_or_default())
}

fn is_name(word: &str) -> bool {
    word.len() > 2 && !word.starts_with(|letter: char| letter.is_ascii_digit())
}

fn uses(line: &str, name: &str) -> bool {
    line.contains(name) && text::words(line).contains(name)
}

/// Whether a line does nothing but list a name among those that are imported or exported.
fn lists(line: &str, name: &str) -> bool {
    let listing = pattern!(r#"^\s*(?:from \S+ import )?["']?(\w+)["']?(?: as \w+)?,?\s*$"#);
    listing
        .captures(line)
        .is_some_and(|found| found[1] == *name)
}

fn remove_listings(tree: &mut Tree, before: &Tree, paths: &[&str], name: &str) {
    for path in paths
        .iter()
        .filter(|path| !words_of(before, path).contains(name))
    {
        let lines = tree
            .bytes(path)
            .unwrap_or_default()
            .split_inclusive(|&byte| byte == b'\n');
        let kept = Vec::from_iter(lines.filter(|line| !lists(&text::lossy(line), name))).concat();
        tree.put(*path, kept);
    }
}

fn with_blank_lines_above(tree: &Tree, path: &str, span: &Range<usize>) -> Range<usize> {
    let above = &tree.bytes(path).unwrap_or_default()[..span.start];
    let lines = above.split_inclusive(|&byte| byte == b'\n').rev();
    let blank = lines.take_while(|line| line.trim_ascii().is_empty());
    span.start - blank.map(<[u8]>::len).sum::<usize>()..span.end
}
