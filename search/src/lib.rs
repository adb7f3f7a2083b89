//! Finds copies of code, whatever their layout, comments, wrapping, markup and names of variables.
//! It parses no language.
//!
//! Each source has it read all the code of its environment, byte by byte. It is a crate of its own
//! so that a debug build can optimise it alone.

mod index;
mod lines;
mod markup;
mod renamed;
mod runs;
mod tokens;

use std::collections::BTreeMap;
use std::ops::Range;

use self::index::{Hit, Index, Sought};
pub use self::tokens::{fingerprint, mix, tokens};

/// A leak is half of a body in one place, and at least so many tokens.
pub const MIN_TOKENS: usize = 40;
/// The number of tokens in a row that make one fingerprint.
pub const RUN: usize = 8;

/// A function's body without its comments.
#[derive(Clone)]
pub struct Body {
    pub name: String,
    /// The file and the bytes of the original, which do not count as a copy.
    pub home: Option<(String, Range<usize>)>,
    /// Each part, and whether it counts. The text of a string does not, since a statement may have
    /// to give it.
    pub parts: Vec<(Vec<u8>, bool)>,
}

/// The bodies that are long enough to be sought. Results give each by its number.
pub struct Search(Index);

impl Search {
    pub fn new(bodies: impl IntoIterator<Item = Body>) -> Self {
        Self(Index::new(bodies))
    }

    pub fn is_empty(&self) -> bool {
        self.0.bodies.is_empty()
    }

    pub fn name(&self, body: usize) -> &str {
        &self.0.bodies[body].name
    }

    pub fn in_bytecode(&self, bytes: &[u8]) -> Vec<usize> {
        (0..self.0.bodies.len())
            .filter(|&body| is_compiled_in(&self.0.bodies[body], bytes))
            .collect()
    }

    /// The first copy of each body, by its number. `path` is given if the text may be a body's
    /// home.
    pub fn in_text(&self, text: &[u8], path: Option<&str>) -> BTreeMap<usize, Range<usize>> {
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
