//! Reading text as people save it.

use std::io::Read as _;
use std::ops::Range;
use std::path::Path;

use crate::base::fault::fail;

/// A file of the user's. `what` says what it should be.
pub fn read(file: &Path, max_megabytes: u64, what: &str) -> anyhow::Result<String> {
    let (mut bytes, limit) = (Vec::new(), max_megabytes << 20);
    let length = fs_err::File::open(file).and_then(|file| match file.metadata()?.len() {
        stated if stated > limit => Ok(stated),
        _ => file.take(limit + 1).read_to_end(&mut bytes).map(|read| read as u64),
    });
    match length {
        Err(error) => fail!(Usage, "{error}; give {what}"),
        Ok(length) if length > limit => {
            fail!(Usage, "{} is larger than {max_megabytes} MiB; give {what}", file.display())
        }
        Ok(_) => Ok(decode(&bytes)),
    }
}

/// Decodes UTF-8 or UTF-16 by its mark, else UTF-8, else Latin-1. Drops the mark and turns CRLF into LF.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().map(|&byte| char::from(byte)).collect(),
        },
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The last lines of a program's output, joined into one: usually its reason for failing.
pub fn last_lines(output: &str, number: usize) -> String {
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let joined = lines[lines.len().saturating_sub(number)..].join(" ");
    joined.chars().filter(|it| !it.is_control()).take(500).collect()
}

/// The names and numbers in a text.
pub fn words(text: &str) -> std::collections::BTreeSet<String> {
    let all = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    all.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// `bytes` with each range replaced. Ranges may overlap, and come in any order.
pub fn splice(bytes: &[u8], mut edits: Vec<(Range<usize>, impl AsRef<[u8]>)>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (Vec::new(), 0);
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
        for bytes in [&b"\xEF\xBB\xBF\xC3\xA9\r\n"[..], b"\xE9\n", b"\xFF\xFE\xE9\0\r\0\n\0", b"\xFE\xFF\0\xE9\0\n"] {
            assert_eq!(decode(bytes), "é\n");
        }
    }
}
