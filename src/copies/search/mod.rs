//! Finds copies of code in trees of files, with their archives and bytecode, and takes them out.
//! The crate in the top folder `search/` does the matching.

#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};
pub use taskmine_search::Body;
use taskmine_search::Search;

use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::source::nested;
use crate::source::nested::Opened;

#[derive(Debug, Serialize, Deserialize)]
pub struct Leak {
    pub body: String,
    /// The file in the tree. For a copy inside an archive, the archive.
    pub path: String,
    /// The bytes of the copy, if the file is plain text.
    pub span: Option<Range<usize>>,
}

pub struct Finder(Search);

impl Finder {
    pub fn new(bodies: impl IntoIterator<Item = Body>) -> Self {
        Self(Search::new(bodies))
    }

    /// Takes out the bodies of which `tree` has a copy.
    pub fn drop_copied(bodies: &mut Vec<Body>, tree: &Tree) {
        let copies = Self::new(bodies.clone()).search(tree);
        bodies.retain(|body| copies.iter().all(|copy| copy.body != body.name));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn search(&self, tree: &Tree) -> Vec<Leak> {
        tree.iter()
            .flat_map(|(path, entry)| self.leaks_in(path, &entry.bytes))
            .collect()
    }

    /// Takes copies out of the documents among the `searched` files, and deletes the others that
    /// hold one or cannot be searched. It stops at a copy in a file that is in use, and gives
    /// that.
    pub fn scrub(
        &self,
        tree: &mut Tree,
        searched: impl Fn(&str) -> bool,
        is_in_use: impl Fn(&str) -> bool,
    ) -> Option<Leak> {
        for (path, entry) in tree.filter(searched).iter() {
            let is_document =
                pattern!(r"(?i)\.(md|rst|txt)$|(^|/)(readme|pkg-info)$").is_match(path);
            match self.leaks_in(path, &entry.bytes).into_iter().next() {
                Some(leak) if is_in_use(path) => return Some(leak),
                Some(leak) if is_document && leak.span.is_some() => {
                    tree.put(path, self.cleaned(&entry.bytes))
                }
                Some(_) => tree.remove(path),
                None if is_unsearchable(&entry.bytes) && !is_in_use(path) => tree.remove(path),
                None => {}
            }
        }
        None
    }

    /// The text without the lines that hold a copy.
    pub fn without_copies(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.cleaned(text.as_bytes())).into_owned()
    }

    fn cleaned(&self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        while let Some(span) = self.0.in_text(&text, None).into_values().next() {
            text = without_lines(&text, span);
        }
        text
    }

    fn leaks_in(&self, path: &str, bytes: &[u8]) -> Vec<Leak> {
        if self.is_empty() {
            return Vec::new();
        }
        let leak = |(body, span): (usize, _)| Leak {
            body: self.0.name(body).into(),
            path: path.into(),
            span,
        };
        self.in_file(path, bytes, 0).into_iter().map(leak).collect()
    }

    /// The number of each body that has a copy, and the bytes of that. `depth` counts the archives
    /// around the file.
    fn in_file(
        &self,
        path: &str,
        bytes: &[u8],
        depth: usize,
    ) -> Vec<(usize, Option<Range<usize>>)> {
        let bodies: Vec<usize> = if let Opened::Files(inner) = nested::open(bytes, depth) {
            let found = inner
                .iter()
                .flat_map(|(path, entry)| self.in_file(path, &entry.bytes, depth + 1));
            found.map(|(body, _)| body).collect()
        } else if path.ends_with(".pyc") || path.ends_with(".pyo") {
            self.0.in_bytecode(bytes)
        } else if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            // The search reads bytes, which UTF-16 keeps apart.
            self.0
                .in_text(text::lossy(bytes).as_bytes(), None)
                .into_keys()
                .collect()
        } else {
            let copies = self.0.in_text(bytes, Some(path).filter(|_| depth == 0));
            return copies
                .into_iter()
                .map(|(body, span)| (body, Some(span)))
                .collect();
        };
        bodies.into_iter().map(|body| (body, None)).collect()
    }
}

/// Whether a file is or holds an archive that cannot be opened. Nothing can say that such a file
/// has no copy.
pub fn is_unsearchable(bytes: &[u8]) -> bool {
    fn is_closed(bytes: &[u8], depth: usize) -> bool {
        match nested::open(bytes, depth) {
            Opened::Plain => false,
            Opened::Files(inner) => inner
                .iter()
                .any(|(_, entry)| is_closed(&entry.bytes, depth + 1)),
            Opened::Closed => true,
        }
    }
    is_closed(bytes, 0)
}

fn without_lines(bytes: &[u8], span: Range<usize>) -> Vec<u8> {
    let start = bytes[..span.start]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |at| at + 1);
    let end = span.end
        + bytes[span.end..]
            .iter()
            .take_while(|&&byte| byte != b'\n')
            .count();
    [&bytes[..start], &bytes[end..]].concat()
}
