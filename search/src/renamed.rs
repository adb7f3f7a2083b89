//! Finds the runs of tokens that a text shares with a body, once their variables are renamed.
//!
//! Calls, members, keywords and numbers must stay. Functions that differ in those do different
//! things.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::index::{Hit, MAX_REPEATS, SLOTS};
use super::tokens::{mix, tokens};

/// The tokens in a run. It is longer than an exact run, since a token that may be any variable says
/// little.
pub const LENGTH: usize = 16;
/// A run with fewer words that stay, such as `a=a, b=b, c=c`, stands in too much code.
const MIN_FIXED_WORDS: usize = 2;
/// The outline is a rolling hash. Each new token shifts it by this many bits, so a token drops out
/// after `LENGTH` more.
const SHIFT: usize = u64::BITS as usize / LENGTH;

pub struct Renamed {
    /// By a run's fingerprint: the number of its body, and its first token there.
    places: HashMap<u64, Vec<(usize, usize)>>,
    /// Has the runs' outlines, which cost less than their fingerprints.
    sieve: FixedBitSet,
}

#[derive(Clone, Copy, Default)]
struct Token {
    hash: u64,
    start: usize,
    role: Role,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Mark,
    FixedWord,
    Variable,
}

impl Renamed {
    pub fn new() -> Self {
        Self {
            places: HashMap::new(),
            sieve: FixedBitSet::with_capacity(SLOTS),
        }
    }

    /// `counts` says of each token whether it is code, and not the text of a string.
    pub fn add(&mut self, body: usize, text: &[u8], counts: &[bool]) {
        for_each_run(text, |position, _, outline, run| {
            let code = run
                .iter()
                .zip(&counts[position..])
                .filter(|(_, does_count)| **does_count);
            if code
                .filter(|(token, _)| token.role == Role::FixedWord)
                .count()
                < MIN_FIXED_WORDS
            {
                return;
            }
            self.sieve.insert(slot(outline));
            let places = self.places.entry(fingerprint(run)).or_default();
            if places
                .iter()
                .rev()
                .take_while(|(other, _)| *other == body)
                .count()
                < MAX_REPEATS
            {
                places.push((body, position));
            }
        });
    }

    /// The hits in a text, by the number of the body.
    pub fn hits(&self, text: &[u8]) -> BTreeMap<usize, Vec<Hit>> {
        let mut found = BTreeMap::<usize, Vec<Hit>>::new();
        for_each_run(text, |token, span, outline, run| {
            if !self.sieve.contains(slot(outline)) {
                return;
            }
            for &(body, position) in self.places.get(&fingerprint(run)).into_iter().flatten() {
                found.entry(body).or_default().push(Hit {
                    token,
                    span: span.clone(),
                    position,
                });
            }
        });
        found
    }
}

/// Gives each run with the number of its first token, its bytes, and its outline: a hash in which
/// all variables are one.
fn for_each_run(text: &[u8], mut visit: impl FnMut(usize, Range<usize>, u64, &[Token])) {
    // The latest tokens, each in two slots, so that they can be read as one slice.
    let mut latest = [Token::default(); 2 * LENGTH];
    let mut outline = 0;
    for (number, (hash, span)) in tokens(text).enumerate() {
        let token = Token {
            hash,
            start: span.start,
            role: role(text, &span),
        };
        let slot = number % LENGTH;
        latest[slot] = token;
        latest[slot + LENGTH] = token;
        outline <<= SHIFT;
        if token.role != Role::Variable {
            outline ^= mix(0, hash);
        }
        if number + 1 >= LENGTH {
            let run = &latest[slot + 1..slot + 1 + LENGTH];
            visit(number + 1 - LENGTH, run[0].start..span.end, outline, run);
        }
    }
}

fn slot(outline: u64) -> usize {
    mix(0, outline) as usize % SLOTS
}

/// A variable is known by where it first stands in the run, so two runs agree if one renaming turns
/// one into the other.
fn fingerprint(run: &[Token]) -> u64 {
    let value = |token: &Token| match token.role {
        Role::Variable => run
            .iter()
            .take_while(|first| first.hash != token.hash)
            .count() as u64,
        Role::Mark | Role::FixedWord => mix(0, token.hash),
    };
    run.iter().map(value).fold(0, mix)
}

fn role(text: &[u8], span: &Range<usize>) -> Role {
    match text[span.start] {
        b'A'..=b'Z' => Role::FixedWord,
        b'a'..=b'z' | b'_' => {
            let is_member = span.start > 0 && text[span.start - 1] == b'.';
            let is_call = span.end < text.len() && text[span.end] == b'(';
            if is_member || is_call || is_keyword(&text[span.start..span.end]) {
                Role::FixedWord
            } else {
                Role::Variable
            }
        }
        _ => Role::Mark,
    }
}

/// Whether a word decides what code does, in any of the languages.
#[rustfmt::skip]
fn is_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"if" | b"elif" | b"else" | b"for" | b"while" | b"loop" | b"match" | b"switch" | b"case" | b"break" | b"continue"
            | b"return" | b"yield" | b"await" | b"raise" | b"throw" | b"try" | b"except" | b"catch" | b"finally" | b"with"
            | b"and" | b"or" | b"not" | b"in" | b"of" | b"is" | b"new" | b"del" | b"true" | b"false" | b"null" | b"nil"
    )
}
