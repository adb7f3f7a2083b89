//! What the agent gets: the cut tree without the failing tests, and without copies of the removed code.

use std::collections::BTreeSet;

use super::Quarry;
use crate::language::python::outline::Outline;
use crate::language::python::probe::TracedTest;
use crate::language::python::{mask, suite};
use crate::leak::{Finder, Leak};
use crate::text::pattern;
use crate::tree::Tree;

impl Quarry<'_> {
    /// Takes copies out of documents, and deletes unused files that hold one. Gives a copy that has to stay.
    /// Those in tests are left for later, since they may go with the tests that are hidden.
    pub(super) fn seal(&self, tree: &mut Tree, finder: &Finder) -> Option<Leak> {
        let trace = &self.baseline.trace;
        loop {
            let leak = finder.search(&tree.filter(|path| !self.suite.files.contains(path))).into_iter().next()?;
            let path = leak.path.as_str();
            let is_source = self.code.number(path).is_some_and(|file| self.units.sources.contains(&file));
            let is_vendored = pattern!(r"(^|/)(_?vendor(ed)?|third_?party)/").is_match(path);
            if is_source && !is_vendored || trace.modules.contains_key(path) || trace.opened.contains(path) {
                return Some(leak);
            }
            let bytes = tree.bytes(path).unwrap_or_default().to_vec();
            match leak.span.filter(|_| pattern!(r"(?i)\.(md|rst|txt)$|(^|/)(readme|pkg-info)$").is_match(path)) {
                Some(span) => {
                    let start = bytes[..span.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
                    let end = span.end + bytes[span.end..].iter().take_while(|&&byte| byte != b'\n').count();
                    tree.put(path, [&bytes[..start], &bytes[end..]].concat());
                }
                None => tree.remove(path),
            }
        }
    }

    pub(super) fn hide(&self, tree: &mut Tree, failing: &[&TracedTest]) {
        let definition = |test: &TracedTest| self.suite.definition(&self.code, test);
        let functions: BTreeSet<_> = failing.iter().filter_map(|test| definition(test)).collect();
        let stays = |test: &&TracedTest| definition(test).is_none_or(|id| !functions.contains(&id));
        let mut visible = BTreeSet::new();
        for test in self.baseline.trace.tests.iter().filter(stays) {
            let outer = suite::classes(test).first().copied().unwrap_or_default();
            visible.extend(self.code.number(&test.file).map(|file| (file, outer.to_owned())));
        }
        mask::hide(&self.code, tree, &functions, &visible);
    }

    /// A Python file that the edits have left unparsable.
    pub(super) fn spoilt_file<'w>(&self, workspace: &'w Tree) -> Option<&'w str> {
        let mut changed = workspace
            .iter()
            .filter(|(path, _)| path.ends_with(".py") && workspace.bytes(path) != self.tree.bytes(path));
        changed.find(|(_, entry)| !Outline::of(entry.bytes.clone()).parses).map(|(path, _)| path)
    }
}
