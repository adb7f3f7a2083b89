//! Turns bytes into text, and has the small helpers for text that every layer uses.

use std::io::Read as _;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::base::fault::fail;

/// Reads a file that a user wrote. `what` says what it should be.
pub fn read(file: &Path, max_megabytes: u64, what: &str) -> Result<String> {
    match decode(&read_bytes(file, max_megabytes, what)?) {
        Ok(text) => Ok(text),
        Err(error) => fail!(Usage, "{}: {error}", file.display()),
    }
}

/// Reads a file that a user named, unless it is too large. `what` says what it should be.
pub fn read_bytes(file: &Path, max_megabytes: u64, what: &str) -> Result<Vec<u8>> {
    let limit = max_megabytes << 20;
    let mut bytes = Vec::new();
    // A pipe states no length, so the limit is kept while reading too.
    let length = fs_err::File::open(file).and_then(|opened| match opened.metadata()?.len() {
        stated if stated > limit => Ok(stated),
        _ => opened
            .take(limit + 1)
            .read_to_end(&mut bytes)
            .map(|read| read as u64),
    });
    match length {
        Err(error) => fail!(Usage, "{error}; give {what}"),
        Ok(length) if length > limit => {
            fail!(
                Usage,
                "{} is larger than {max_megabytes} MiB; give {what}",
                file.display()
            )
        }
        Ok(_) => Ok(bytes),
    }
}

/// Decodes what a user saved: UTF-8, or the encoding that its byte order mark names. Lines then end
/// in LF.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !is_malformed,
        "it is not valid {}; save it as UTF-8",
        encoding.name()
    );
    Ok(with_line_feeds(&text))
}

/// Like [`decode`], for a repository's files and a program's output. A byte that does not decode
/// becomes U+FFFD.
pub fn lossy(bytes: &[u8]) -> String {
    with_line_feeds(&encoding_rs::UTF_8.decode(bytes).0)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A program's output without the codes that colour it.
pub fn without_colours(output: &str) -> String {
    pattern!(r"\x1b\[[0-9;]*m")
        .replace_all(output, "")
        .into_owned()
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The last lines of a program's output, joined into one: usually its reason for failing.
pub fn last_lines(output: &str, number: usize) -> String {
    let lines: Vec<_> = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let joined = lines[lines.len().saturating_sub(number)..].join(" ");
    joined
        .chars()
        .filter(|letter| !letter.is_control())
        .take(500)
        .collect()
}

/// The names and numbers in a text.
pub fn words(text: &str) -> std::collections::BTreeSet<String> {
    let all = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    all.filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Those of the `sought` names that stand in one of the texts as a whole word.
pub fn words_among<'t>(
    sought: &[&String],
    texts: impl Iterator<Item = &'t [u8]>,
) -> std::collections::BTreeSet<String> {
    let mut found = std::collections::BTreeSet::new();
    // Short lists keep each search quick.
    let patterns = sought.chunks(500).map(|names| {
        let names = Vec::from_iter(names.iter().map(|name| regex::escape(name))).join("|");
        let whole_word = format!(r"(?-u:\b{{start-half}})({names})(?-u:\b{{end-half}})");
        let mut builder = regex::bytes::RegexBuilder::new(&whole_word);
        let pattern = builder.size_limit(usize::MAX).build();
        pattern.expect("escaped names make a valid pattern")
    });
    let patterns: Vec<_> = patterns.collect();
    for text in texts {
        let words = patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        let words: std::collections::BTreeSet<_> = words.map(|word| word.as_bytes()).collect();
        found.extend(words.into_iter().map(lossy));
    }
    found
}

/// `bytes` with each range replaced. Ranges may overlap, and come in any order.
pub fn splice(bytes: &[u8], mut edits: Vec<(Range<usize>, impl AsRef<[u8]>)>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| range.start);
    let mut result = Vec::new();
    let mut done = 0;
    for (range, replacement) in edits {
        result.extend(&bytes[done..range.start.max(done)]);
        result.extend(replacement.as_ref());
        done = done.max(range.end);
    }
    result.extend(&bytes[done..]);
    result
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}
pub(crate) use pattern;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_read_like_clean_text() {
        for bytes in [
            &b"\xEF\xBB\xBF\xC3\xA9\r\n"[..],
            b"\xFF\xFE\xE9\0\r\0\n\0",
            b"\xFE\xFF\0\xE9\0\n",
        ] {
            assert_eq!(decode(bytes).unwrap(), "é\n");
        }
    }

    #[test]
    fn no_encoding_is_guessed() {
        assert_eq!(
            decode(b"caf\xE9").unwrap_err().to_string(),
            "it is not valid UTF-8; save it as UTF-8"
        );
        assert_eq!(lossy(b"caf\xE9"), "caf\u{fffd}");
    }
}
