//! Finds copies of code, whatever their layout, comments, wrapping, markup and names of variables.
//! It parses no language.

mod index;
mod lines;
mod markup;
mod renamed;
mod runs;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::index::{Hit, Index, Sought};
pub use self::tokens::{fingerprint, mix, tokens};
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::source::nested;
use crate::source::nested::Opened;

/// A leak is half of a body in one place, and at least so many tokens.
pub const MIN_TOKENS: usize = 40;
/// The number of tokens in a row that make one fingerprint.
pub const RUN: usize = 8;

/// A function's body without its comments.
pub struct Body {
    pub name: String,
    /// The file and the bytes of the original, which do not count as a copy.
    pub home: Option<(String, Range<usize>)>,
    /// Each part, and whether it counts. The text of a string does not, since a statement may have
    /// to give it.
    pub parts: Vec<(Vec<u8>, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Leak {
    pub body: String,
    /// The file in the tree. For a copy inside an archive, the archive.
    pub path: String,
    /// The bytes of the copy, if the file is plain text.
    pub span: Option<Range<usize>>,
}

pub struct Finder(Index);

impl Finder {
    pub fn new(bodies: impl IntoIterator<Item = Body>) -> Self {
        Self(Index::new(bodies))
    }

    pub fn is_empty(&self) -> bool {
        self.0.bodies.is_empty()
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
        while let Some(span) = self.in_text(&text, None).into_values().next() {
            text = without_lines(&text, span);
        }
        text
    }

    fn leaks_in(&self, path: &str, bytes: &[u8]) -> Vec<Leak> {
        if self.is_empty() {
            return Vec::new();
        }
        let leak = |(body, span): (usize, _)| Leak {
            body: self.0.bodies[body].name.clone(),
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
            (0..self.0.bodies.len())
                .filter(|&body| is_compiled_in(&self.0.bodies[body], bytes))
                .collect()
        } else if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            // The search reads bytes, which UTF-16 keeps apart.
            self.in_text(text::lossy(bytes).as_bytes(), None)
                .into_keys()
                .collect()
        } else {
            let copies = self.in_text(bytes, Some(path).filter(|_| depth == 0));
            return copies
                .into_iter()
                .map(|(body, span)| (body, Some(span)))
                .collect();
        };
        bodies.into_iter().map(|body| (body, None)).collect()
    }

    /// The first copy of each body, by its number. `path` is given if the text may be a body's
    /// home.
    fn in_text(&self, text: &[u8], path: Option<&str>) -> BTreeMap<usize, Range<usize>> {
        let is_at_home = |body: &Sought, span: Range<usize>| {
            body.home
                .as_ref()
                .is_some_and(|(file, own)| Some(file.as_str()) == path && own.contains(&span.start))
        };
        let mut copies = BTreeMap::new();
        let mut search = |text: &[u8], to_original: &dyn Fn(Range<usize>) -> Range<usize>| {
            for (number, mut hits) in self.0.hits(text) {
                let body = &self.0.bodies[number];
                let is_elsewhere = |hit: &Hit| !is_at_home(body, to_original(hit.span.clone()));
                hits.runs.retain(is_elsewhere);
                hits.pieces.retain(is_elsewhere);
                let copy = runs::copy_among(body, &hits.runs, RUN)
                    .or_else(|| lines::copy_among(body, &hits.pieces));
                if let Some(span) = copy {
                    copies.entry(number).or_insert_with(|| to_original(span));
                }
            }
        };
        search(text, &|span| span);
        markup::for_each_layer(text, search);
        for (number, mut hits) in self.0.renamed.hits(text) {
            let body = &self.0.bodies[number];
            hits.retain(|hit| !is_at_home(body, hit.span.clone()));
            if let Some(span) = runs::copy_among(body, &hits, renamed::LENGTH) {
                copies.entry(number).or_insert(span);
            }
        }
        copies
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

/// Bytecode keeps the function's name, and the names that it uses.
fn is_compiled_in(body: &Sought, bytes: &[u8]) -> bool {
    let has = |word: &[u8]| bytes.windows(word.len()).any(|window| window == word);
    let own_name = body
        .name
        .rsplit([' ', '.'])
        .next()
        .filter(|name| !name.is_empty());
    let found = || body.words.iter().filter(|word| has(word)).count();
    own_name.is_some_and(|name| has(name.as_bytes()))
        && found() >= (body.words.len() * 2 / 3).max(3)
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
