//! Where a test stands in a file, which results are its own, and how it is hidden.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::language::syntax::File;
use crate::language::syntax::mask::apply;

#[derive(Debug, Clone)]
pub struct TestLocation {
    /// The test's bytes, with its attributes.
    pub span: Range<usize>,
    /// Where its first statement can go, if it notes its own start in the trace.
    pub entry: Option<usize>,
    /// A group holds tests, and has no result of its own.
    pub is_group: bool,
    /// The test's ids start with the first of these, end with the last, and hold the others
    /// between.
    pub id_parts: Vec<String>,
    pub feeders: Vec<Feeder>,
}

/// A statement that gives tests their cases: a loop around them, or a call of the function that
/// declares them.
#[derive(Debug, Clone)]
pub struct Feeder {
    pub span: Range<usize>,
    /// The code is removed when all tests within this range are.
    pub feeds: Range<usize>,
}

impl TestLocation {
    /// How much of the id it accounts for, if it can be its own.
    pub fn fit(&self, id: &str) -> Option<usize> {
        let [first, between @ .., last] = &self.id_parts[..] else {
            return None;
        };
        let mut rest = id.strip_prefix(&**first)?.strip_suffix(&**last)?;
        for part in between {
            rest = rest.split_once(&**part)?.1;
        }
        (!self.is_group).then(|| self.id_parts.iter().map(String::len).sum())
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.span != other.span
            && self.span.start <= other.span.start
            && other.span.end <= self.span.end
    }

    /// The file without the chosen sites and those that they leave empty, and whether a test is
    /// left.
    pub fn hide(file: &File, all: &[Self], chosen: &BTreeSet<usize>) -> (Vec<u8>, bool) {
        let is_gone = |site: &Self| {
            chosen
                .iter()
                .any(|&index| all[index].span == site.span || all[index].holds(site))
        };
        let tests = || all.iter().filter(|location| !location.is_group);
        let is_emptied = |group: &Self| {
            let mut inside = tests()
                .filter(|test| group.holds(test) && !tests().any(|inner| test.holds(inner)))
                .peekable();
            inside.peek().is_some() && inside.all(is_gone)
        };
        let is_left = |span: &Range<usize>| {
            tests()
                .any(|test| span.contains(&test.span.start) && !is_gone(test) && !is_emptied(test))
        };
        let gone = || {
            all.iter()
                .filter(|location| is_gone(location) || is_emptied(location))
        };
        let idle = gone()
            .flat_map(|site| &site.feeders)
            .filter(|feeder| !is_left(&feeder.feeds) && !is_left(&feeder.span));
        let lines = |span: &Range<usize>| {
            let start = file
                .indent(span.start)
                .map(|_| file.bytes[..span.start].trim_ascii_end().len());
            (start.unwrap_or(span.start)..span.end, String::new())
        };
        let edits = gone()
            .map(|site| &site.span)
            .chain(idle.map(|feeder| &feeder.span))
            .map(lines)
            .collect();
        (
            apply(&file.bytes, edits).to_vec(),
            tests().any(|test| !is_gone(test) && !is_emptied(test)),
        )
    }
}
