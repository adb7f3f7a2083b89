//! JSON as Python writes it, which may hold `NaN`, `Infinity` and halves of surrogate pairs.

use std::borrow::Cow;

use regex::Captures;
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::text::pattern;

const CONSTANTS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();

/// A number that is not finite reads as null, and a lone surrogate as U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    // Most texts need no mending, and some are large.
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&without_constants(text))))
}

/// Puts null for `NaN` and the infinities outside strings. No line moves.
pub fn without_constants(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut mended = String::new();
    let mut copied = 0;
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at] == b'"' {
            at = end_of_string(text, at);
        } else if let Some(constant) = CONSTANTS
            .iter()
            .find(|constant| bytes[at..].starts_with(constant.as_bytes()))
        {
            mended.push_str(&text[copied..at]);
            mended.push_str("null");
            at += constant.len();
            copied = at;
        } else {
            at += 1;
        }
    }
    if copied == 0 {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(mended + &text[copied..])
    }
}

/// A JSON string as the bytes that Python read it from: `errors="surrogateescape"` keeps each byte
/// that is no UTF-8 as a surrogate from U+DC80 on.
pub struct Bytes(pub Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(BytesVisitor)
    }
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = Bytes;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a string")
    }

    /// `serde_json` gives a lone surrogate in the three bytes that UTF-8 would have for it.
    fn visit_bytes<E>(self, mut rest: &[u8]) -> Result<Bytes, E> {
        let mut bytes = Vec::with_capacity(rest.len());
        while let Err(error) = str::from_utf8(rest) {
            let (valid, surrogate) = rest.split_at(error.valid_up_to());
            bytes.extend_from_slice(valid);
            match surrogate {
                [0xED, middle @ (0xB2 | 0xB3), last, ..] => {
                    bytes.push(((middle & 0x03) << 6) | (last & 0x3F))
                }
                _ => bytes.extend_from_slice(REPLACEMENT),
            }
            rest = surrogate.get(3..).unwrap_or_default();
        }
        bytes.extend_from_slice(rest);
        Ok(Bytes(bytes))
    }
}

/// The place after the string that opens at `start`.
fn end_of_string(text: &str, start: usize) -> usize {
    for (offset, _) in text[start + 1..].match_indices('"') {
        let quote = start + 1 + offset;
        let backslashes = text[..quote]
            .bytes()
            .rev()
            .take_while(|&byte| byte == b'\\')
            .count();
        if backslashes % 2 == 0 {
            return quote + 1;
        }
    }
    text.len()
}

fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    // Escaped backslashes and whole pairs are matched only to be passed over.
    let escape = pattern!(
        r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?<lone>\\ud[89a-f][0-9a-f]{2})"
    );
    escape.replace_all(text, |found: &Captures| match found.name("lone") {
        Some(_) => r"\ufffd".to_owned(),
        None => found[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn constants_become_null_and_the_same_words_in_strings_stay() {
        let text = r#"[NaN, -Infinity, "NaN \" Infinity \\", Infinity, -1]"#;
        assert_eq!(
            parse::<Value>(text).unwrap(),
            json!([null, null, "NaN \" Infinity \\", null, -1])
        );
    }

    #[test]
    fn only_a_surrogate_without_its_partner_is_replaced() {
        let text = r#"{"\udc00": "\ud83d \uD83D\uDE00 \\ud83d \ud83d\ud83d\ude00"}"#;
        assert_eq!(
            parse::<Value>(text).unwrap(),
            json!({"\u{fffd}": "\u{fffd} 😀 \\ud83d \u{fffd}😀"})
        );
    }

    #[test]
    fn escaped_bytes_come_back() {
        let Bytes(bytes) = serde_json::from_str(r#""caf\udce9 \udc80 \u00e9 \ud83d""#).unwrap();
        assert_eq!(bytes, b"caf\xE9 \x80 \xC3\xA9 \xEF\xBF\xBD");
    }
}
