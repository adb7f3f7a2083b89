//! A file that lists sources, one on each line.

use std::path::Path;

use anyhow::Result;

use crate::base::fault::fail;
use crate::base::text;

const MAX_MEGABYTES: u64 = 4;

/// Each source's line number and text. `#` starts a comment at the start of a line or after a
/// space.
pub fn read_list(path: &Path) -> Result<Vec<(usize, String)>> {
    let what = "a text file with one source on each line";
    let text = text::read(path, MAX_MEGABYTES, what)?;
    if text.contains('\0') {
        fail!(Usage, "{} is not text; give {what}", path.display());
    }
    let lines = (1..).zip(text.lines().map(without_comment));
    Ok(lines
        .filter(|(_, line)| !line.is_empty())
        .map(|(number, line)| (number, line.to_owned()))
        .collect())
}

fn without_comment(line: &str) -> &str {
    let opens_comment = |at: &usize| {
        line[..*at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace)
    };
    let end = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(opens_comment)
        .unwrap_or(line.len());
    line[..end].trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::fault::Blame;
    use crate::source::fixtures::{Playground, blame};

    #[test]
    fn a_list_keeps_its_line_numbers() {
        let playground = Playground::new();
        fs_err::write(
            playground.path("list"),
            "\u{feff}# all\r\n\r\n  a/b  # why\r\n./c#d\t",
        )
        .unwrap();
        assert_eq!(
            read_list(&playground.path("list")).unwrap(),
            [(3, "a/b".into()), (4, "./c#d".into())]
        );
    }

    #[test]
    fn what_is_no_list_is_a_usage_error() {
        let playground = Playground::new();
        playground.write("", &[("binary", "a\0"), ("huge", &"a".repeat(5 << 20))]);
        for name in ["binary", "huge", "missing", ""] {
            assert_eq!(
                blame(read_list(&playground.path(name))),
                Blame::Usage,
                "{name}"
            );
        }
    }
}
