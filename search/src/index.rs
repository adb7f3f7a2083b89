//! The bodies that are sought, and one pass over a text that finds the parts which it shares with
//! them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::renamed::Renamed;
use super::tokens::{fingerprint, mix, tokens};
use super::{Body, MIN_TOKENS, RUN};

/// A shorter line, such as `else:`, stands in too many places to be sought.
const SHORTEST_PIECE: usize = 3;
const LONGEST_PIECE: usize = RUN + SHORTEST_PIECE - 1;
/// How often one body is noted for the same tokens.
pub const MAX_REPEATS: usize = 16;
/// The size of the sieves, which spare the map nearly all of the look-ups.
pub const SLOTS: usize = 1 << 22;

pub struct Index {
    pub bodies: Vec<Sought>,
    pub renamed: Renamed,
    places: HashMap<u64, Vec<Place>>,
    /// Has the fingerprints in `places`.
    sieve: FixedBitSet,
    /// A filter for the search. For the last tokens of a run or a piece, it has one bit for each
    /// length that ends so.
    lengths: Vec<u16>,
}

pub struct Sought {
    pub name: String,
    pub home: Option<(String, Range<usize>)>,
    /// For each token, whether it counts towards a copy.
    pub counts: Vec<bool>,
    /// How many counted tokens a file must share with the body to hold a copy.
    pub needed: usize,
    /// The body's lines, with the long ones in several parts.
    pub pieces: Vec<Piece>,
    /// The longer names in the body.
    pub words: BTreeSet<Vec<u8>>,
}

pub struct Piece {
    pub length: usize,
    /// The tokens that count, in it and in the short lines before it.
    pub weight: usize,
}

struct Place {
    body: usize,
    is_piece: bool,
    position: usize,
}

/// Tokens that a text shares with a body.
pub struct Hit {
    /// The number of the first matched token in the text.
    pub token: usize,
    /// The matched bytes in the text.
    pub span: Range<usize>,
    /// A run's first token in the body, or a piece's number.
    pub position: usize,
}

/// Both lists are in the order in which the hits end in the text.
#[derive(Default)]
pub struct Hits {
    pub runs: Vec<Hit>,
    pub pieces: Vec<Hit>,
}

impl Index {
    pub fn new(bodies: impl IntoIterator<Item = Body>) -> Self {
        let sieve = FixedBitSet::with_capacity(SLOTS);
        let mut index = Self {
            bodies: Vec::new(),
            renamed: Renamed::new(),
            places: HashMap::new(),
            sieve,
            lengths: vec![0; SLOTS],
        };
        for body in bodies {
            index.add(body);
        }
        index
    }

    /// The hits in a text, by the number of the body.
    pub fn hits(&self, text: &[u8]) -> BTreeMap<usize, Hits> {
        let mut found = BTreeMap::<usize, Hits>::new();
        // The latest tokens, each in two slots, so that they can be read as one slice.
        let mut hashes = [0; 2 * LONGEST_PIECE];
        let mut starts = [0; LONGEST_PIECE];
        for (number, (hash, span)) in tokens(text).enumerate() {
            let slot = number % LONGEST_PIECE;
            hashes[slot] = hash;
            hashes[slot + LONGEST_PIECE] = hash;
            starts[slot] = span.start;
            let latest = &hashes[slot + 1..slot + 1 + LONGEST_PIECE];
            let mut lengths = self.lengths[slot_of_ending(latest)];
            while lengths != 0 {
                let length = lengths.trailing_zeros() as usize;
                lengths &= lengths - 1;
                let print = fingerprint(&latest[LONGEST_PIECE - length..]);
                if length > number + 1 || !self.sieve.contains(print as usize % SLOTS) {
                    continue;
                }
                let token = number + 1 - length;
                for place in self.places.get(&print).into_iter().flatten() {
                    let hits = found.entry(place.body).or_default();
                    let list = if place.is_piece {
                        &mut hits.pieces
                    } else {
                        &mut hits.runs
                    };
                    list.push(Hit {
                        token,
                        span: starts[token % LONGEST_PIECE]..span.end,
                        position: place.position,
                    });
                }
            }
        }
        found
    }

    fn add(&mut self, Body { name, home, parts }: Body) {
        let mut text = Vec::new();
        let mut part_ends = Vec::new();
        for (part, does_count) in parts {
            text.extend(part);
            // Keeps the words of two parts apart.
            text.push(b' ');
            part_ends.push((text.len(), does_count));
        }
        let mut hashes = Vec::new();
        let mut counts = Vec::new();
        let mut words = BTreeSet::new();
        let mut line_starts = vec![0];
        let mut previous_end = 0;
        for (hash, span) in tokens(&text) {
            let (_, does_count) =
                part_ends[part_ends.partition_point(|(end, _)| *end <= span.start)];
            if text[previous_end..span.start].contains(&b'\n') {
                line_starts.push(hashes.len());
            }
            previous_end = span.end;
            hashes.push(hash);
            counts.push(does_count);
            if does_count && span.len() > 4 {
                words.insert(text[span].to_vec());
            }
        }
        let counted = |tokens: &[bool]| tokens.iter().filter(|&&does_count| does_count).count();
        if counted(&counts) < MIN_TOKENS {
            return;
        }

        let body = self.bodies.len();
        self.renamed.add(body, &text, &counts);
        for (position, run) in hashes.windows(RUN).enumerate() {
            self.note(
                run,
                Place {
                    body,
                    is_piece: false,
                    position,
                },
            );
        }
        line_starts.push(hashes.len());
        let ranges: Vec<_> = line_starts
            .windows(2)
            .flat_map(|line| pieces_of(line[0]..line[1]))
            .collect();
        let mut pieces = Vec::new();
        let mut weighed = 0;
        for (position, range) in ranges.iter().enumerate() {
            self.note(
                &hashes[range.clone()],
                Place {
                    body,
                    is_piece: true,
                    position,
                },
            );
            let end = if position + 1 == ranges.len() {
                counts.len()
            } else {
                range.end
            };
            pieces.push(Piece {
                length: range.len(),
                weight: counted(&counts[weighed..end]),
            });
            weighed = end;
        }
        let needed = counted(&counts).div_ceil(2).max(MIN_TOKENS);
        self.bodies.push(Sought {
            name,
            home,
            counts,
            needed,
            pieces,
            words,
        });
    }

    fn note(&mut self, hashes: &[u64], place: Place) {
        let print = fingerprint(hashes);
        self.sieve.insert(print as usize % SLOTS);
        self.lengths[slot_of_ending(hashes)] |= 1 << hashes.len();
        let places = self.places.entry(print).or_default();
        let of_this_body = places
            .iter()
            .rev()
            .take_while(|other| other.body == place.body);
        if of_this_body
            .filter(|other| other.is_piece == place.is_piece)
            .count()
            < MAX_REPEATS
        {
            places.push(place);
        }
    }
}

/// A line in parts of one run each. The last part takes a rest that is too short to stand alone.
fn pieces_of(line: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = line.start;
    while line.end - start >= SHORTEST_PIECE {
        let end = if line.end - start <= LONGEST_PIECE {
            line.end
        } else {
            start + RUN
        };
        pieces.push(start..end);
        start = end;
    }
    pieces
}

fn slot_of_ending(hashes: &[u64]) -> usize {
    let end = hashes.len();
    mix(
        mix(mix(0, hashes[end - 3]), hashes[end - 2]),
        hashes[end - 1],
    ) as usize
        % SLOTS
}
