//! Finds copies of code by runs of tokens, whatever their layout, quoting and comments. It knows no language.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read as _;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use crate::source::{self, Limits};
use crate::text::pattern;
use crate::tree::Tree;

/// A leak is half of a body in one place, and at least so many tokens.
pub const MIN_TOKENS: usize = 40;
/// So many tokens in a row make one fingerprint.
pub const RUN: usize = 8;
const MAX_REPEATS: usize = 16;
const SIEVE_BITS: usize = 1 << 22;
const MAX_ARCHIVE_DEPTH: usize = 3;
const ARCHIVE_LIMITS: Limits = Limits { max_bytes: 256 << 20, max_files: 50_000 };

/// A function's body without its comments.
pub struct Body {
    pub name: String,
    /// Its own place, where it is no copy.
    pub home: Option<(String, Range<usize>)>,
    /// Each part, and whether it counts. The text of a string does not, since a statement may have to give it.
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

pub struct Finder {
    bodies: Vec<Sought>,
    /// For each fingerprint, the bodies and positions that have it.
    runs: HashMap<u64, Vec<(usize, usize)>>,
    /// Spares the map nearly all of the look-ups.
    sieve: FixedBitSet,
}

struct Sought {
    name: String,
    home: Option<(String, Range<usize>)>,
    counts: Vec<bool>,
    needed: usize,
    words: BTreeSet<Vec<u8>>,
}

/// Where a run starts in a file, by token and by bytes, and where in a body.
struct Hit {
    token: usize,
    span: Range<usize>,
    position: usize,
}

impl Finder {
    pub fn new(bodies: impl IntoIterator<Item = Body>) -> Self {
        let mut finder =
            Self { bodies: Vec::new(), runs: HashMap::new(), sieve: FixedBitSet::with_capacity(SIEVE_BITS) };
        for Body { name, home, parts } in bodies {
            let (mut hashes, mut counts, mut words) = (Vec::new(), Vec::new(), BTreeSet::new());
            for (text, does_count) in &parts {
                for (hash, span) in tokens(text) {
                    hashes.push(hash);
                    counts.push(*does_count);
                    words.extend((*does_count && span.len() > 4).then(|| text[span].to_vec()));
                }
            }
            let counted = counts.iter().filter(|&&it| it).count();
            if counted < MIN_TOKENS {
                continue;
            }
            for (position, run) in hashes.windows(RUN).map(fingerprint).enumerate() {
                let (number, places) = (finder.bodies.len(), finder.runs.entry(run).or_default());
                if places.iter().rev().take_while(|(body, _)| *body == number).count() < MAX_REPEATS {
                    places.push((number, position));
                }
                finder.sieve.insert(run as usize % SIEVE_BITS);
            }
            finder.bodies.push(Sought { name, home, counts, needed: counted.div_ceil(2).max(MIN_TOKENS), words });
        }
        finder
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    pub fn search(&self, tree: &Tree) -> Vec<Leak> {
        let leaks = |(path, entry): (&str, &crate::tree::Entry)| {
            let found = self.in_file(path, &entry.bytes, 0).into_iter();
            found
                .map(|(body, span)| Leak { body: self.bodies[body].name.clone(), path: path.to_owned(), span })
                .collect::<Vec<_>>()
        };
        tree.iter().filter(|_| !self.is_empty()).flat_map(leaks).collect()
    }

    /// Takes copies out of the documents among the `searched` files, and deletes the others that hold one. It stops at
    /// a copy in a file that is in use, and gives that.
    pub fn scrub(
        &self,
        tree: &mut Tree,
        searched: impl Fn(&str) -> bool,
        is_in_use: impl Fn(&str) -> bool,
    ) -> Option<Leak> {
        loop {
            let leak = self.search(&tree.filter(&searched)).into_iter().next()?;
            let path = leak.path.as_str();
            if is_in_use(path) {
                return Some(leak);
            }
            match leak.span.filter(|_| pattern!(r"(?i)\.(md|rst|txt)$|(^|/)(readme|pkg-info)$").is_match(path)) {
                Some(span) => tree.put(path, without_lines(tree.bytes(path).unwrap_or_default(), span)),
                None => tree.remove(path),
            }
        }
    }

    /// The text without the lines that hold a copy.
    pub fn without_copies(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        while let Some(span) = self.in_file("", &bytes, MAX_ARCHIVE_DEPTH).into_iter().find_map(|(_, span)| span) {
            bytes = without_lines(&bytes, span);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn in_file(&self, path: &str, bytes: &[u8], depth: usize) -> Vec<(usize, Option<Range<usize>>)> {
        if let Some(inner) = Some(bytes).filter(|_| depth < MAX_ARCHIVE_DEPTH).and_then(open) {
            let found = inner.iter().flat_map(|(path, entry)| self.in_file(path, &entry.bytes, depth + 1));
            return found.map(|(body, _)| (body, None)).collect();
        }
        if path.ends_with(".pyc") || path.ends_with(".pyo") {
            return (0..self.bodies.len())
                .filter(|&body| self.bodies[body].is_compiled_in(bytes))
                .map(|it| (it, None))
                .collect();
        }
        let mut hits = BTreeMap::<usize, Vec<Hit>>::new();
        let (mut hashes, mut starts) = ([0; RUN], [0; RUN]);
        for (index, (hash, span)) in tokens(bytes).enumerate() {
            hashes.copy_within(1.., 0);
            hashes[RUN - 1] = hash;
            starts[index % RUN] = span.start;
            let run = fingerprint(&hashes);
            if index + 1 >= RUN && self.sieve.contains(run as usize % SIEVE_BITS) {
                for &(body, position) in self.runs.get(&run).into_iter().flatten() {
                    let span = starts[(index + 1) % RUN]..span.end;
                    let home = self.bodies[body].home.as_ref();
                    if home.is_none_or(|(file, own)| file != path || !own.contains(&span.start)) {
                        hits.entry(body).or_default().push(Hit { token: index + 1 - RUN, span, position });
                    }
                }
            }
        }
        hits.into_iter().filter_map(|(body, hits)| Some((body, Some(self.bodies[body].copy_among(&hits)?)))).collect()
    }
}

impl Sought {
    /// The first stretch, at most twice as long as the body, that holds enough of it.
    fn copy_among(&self, hits: &[Hit]) -> Option<Range<usize>> {
        let (mut in_body, mut in_file) = (HashMap::<usize, usize>::new(), HashMap::<usize, usize>::new());
        let mut first = 0;
        for hit in hits {
            let mut tally = |hit: &Hit, change: isize| {
                for offset in (0..RUN).filter(|offset| self.counts[hit.position + offset]) {
                    for (map, key) in [(&mut in_body, hit.position + offset), (&mut in_file, hit.token + offset)] {
                        match map.remove(&key).unwrap_or_default().saturating_add_signed(change) {
                            0 => {}
                            number => drop(map.insert(key, number)),
                        }
                    }
                }
            };
            tally(hit, 1);
            while hits[first].token + 2 * self.counts.len() < hit.token {
                tally(&hits[first], -1);
                first += 1;
            }
            // Both, so that one line elsewhere does not stand for ten like it in the body.
            if in_body.len().min(in_file.len()) >= self.needed {
                let end = hits[first].token + 2 * self.counts.len();
                let last = hits.iter().take_while(|hit| hit.token <= end).last()?;
                return Some(hits[first].span.start..last.span.end);
            }
        }
        None
    }

    /// Bytecode keeps the function's name, and the names that it uses.
    fn is_compiled_in(&self, bytes: &[u8]) -> bool {
        let has = |word: &[u8]| bytes.windows(word.len()).any(|window| window == word);
        let own_name = self.name.rsplit([' ', '.']).next().filter(|name| !name.is_empty());
        let found = || self.words.iter().filter(|word| has(word)).count();
        own_name.is_some_and(|name| has(name.as_bytes())) && found() >= (self.words.len() * 2 / 3).max(3)
    }
}

fn without_lines(bytes: &[u8], span: Range<usize>) -> Vec<u8> {
    let start = bytes[..span.start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let end = span.end + bytes[span.end..].iter().take_while(|&&byte| byte != b'\n').count();
    [&bytes[..start], &bytes[end..]].concat()
}

/// The files of an archive, or the one file of a compressed one.
fn open(bytes: &[u8]) -> Option<Tree> {
    let is_gzip = bytes.starts_with(b"\x1f\x8b");
    if !is_gzip && !bytes.starts_with(b"PK\x03\x04") && bytes.get(257..262) != Some(b"ustar") {
        return None;
    }
    source::unpack(bytes, ARCHIVE_LIMITS).ok().or_else(|| {
        let (mut plain, mut tree) = (Vec::new(), Tree::default());
        flate2::read::MultiGzDecoder::new(bytes).take(ARCHIVE_LIMITS.max_bytes).read_to_end(&mut plain).ok()?;
        tree.put("file", plain);
        Some(tree)
    })
}

/// Words and single marks. Quotes, commas, continuations, prompts and comment signs are matters of layout.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = (u64, Range<usize>)> {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte > 127;
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            at += match text.get(at..)? {
                [] => return None,
                [b'>', b'>', b'>', ..] | [b'.', b'.', b'.', ..] => 3,
                // A notebook keeps its code in JSON strings.
                [b'\\', b'n', ..] => 2,
                [b'"' | b'\'' | b',' | b'\\' | b'#' | ..=b' ', ..] => 1,
                [first, ..] => {
                    let mut hash = u64::from(*first);
                    at += 1;
                    while is_word(*first) && at < text.len() && is_word(text[at]) {
                        (hash, at) = (mix(hash, text[at].into()), at + 1);
                    }
                    return Some((hash, start..at));
                }
            };
        }
    })
}

pub fn fingerprint(hashes: &[u64]) -> u64 {
    hashes.iter().fold(0, |all, &hash| mix(all, hash))
}

pub fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = "negative = b < 0\nremaining = abs(b)\nproduct = 0\nwhile remaining > 0:\n    if remaining % 2 == 1:\n        \
        product = add(product, a)\n    a = add(a, a)\n    remaining //= 2\nif negative:\n    product = -product\nlog('done', product)\nreturn product\n";

    fn leaks(body: &str, path: &str, bytes: impl AsRef<[u8]>) -> usize {
        let mut tree = Tree::default();
        tree.put(path, bytes);
        Finder::new([Body { name: "ops.py mul".into(), home: None, parts: vec![(body.into(), true)] }])
            .search(&tree)
            .len()
    }

    #[test]
    fn a_copy_is_found_in_any_layout() {
        for prefix in ["", ">>> ", "# ", "\t\t"] {
            let copy: String = BODY
                .lines()
                .map(|line| format!("{prefix}{}\r\n", line.replace(" = ", "=").replace('\'', "\"")))
                .collect();
            assert_eq!(leaks(BODY, "notes.md", format!("Like this:\n{copy}")), 1, "{prefix:?}");
        }
        assert_eq!(
            leaks(BODY, "a.ipynb", serde_json::json!(BODY.split_inclusive('\n').collect::<Vec<_>>()).to_string()),
            1
        );
    }

    #[test]
    fn a_small_part_or_scattered_parts_are_no_leak() {
        let (start, end) = BODY.split_at(BODY.len() / 2);
        assert_eq!(leaks(BODY, "a", start), 0);
        assert_eq!(leaks(BODY, "a", format!("{start} {} {end}", "word ".repeat(200))), 0);
        let line = "total = add(total, next(parts), 1)\n";
        assert_eq!(leaks(&line.repeat(10), "a", line.repeat(2)), 0);
    }

    #[test]
    fn archives_and_bytecode_are_opened() {
        let inner = Tree::of(&[("calc/ops.py", BODY)]).to_tar_gz().unwrap();
        let mut outer = Tree::default();
        outer.put("dist/calc.tar.gz", &inner);
        assert_eq!(leaks(BODY, "backup.tar", outer.to_tar().unwrap()), 1);
        assert_eq!(leaks(BODY, "ops.pyc", b"\xcb\r\r\n\x03mul\x08negative\x09remaining\x07product"), 1);
        assert_eq!(leaks(BODY, "ops.pyc", b"\xcb\r\r\n\x03mul\x13NotImplementedError"), 0);
    }
}
