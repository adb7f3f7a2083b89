//! Splits code of any language into tokens, and hashes them.

use std::ops::Range;

/// Words and single marks. Quotes, commas, continuations, prompts and comment signs are matters of
/// layout.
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
                        hash = mix(hash, text[at].into());
                        at += 1;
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
    (hash ^ value)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .rotate_left(29)
}
