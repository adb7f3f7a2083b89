//! The running text of a document or a docstring, without its markup.

use serde::Serialize;

use crate::base::text::pattern;

const MAX_PARAGRAPHS: usize = 3;
const MAX_CHARACTERS: usize = 1200;

/// What one file of the project says of a feature. Each paragraph is one line.
#[derive(Serialize)]
pub struct Passage {
    pub path: String,
    pub paragraphs: Vec<String>,
}

impl Passage {
    /// The opening paragraphs of a text, if it has any.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let mut room = MAX_CHARACTERS;
        let mut fits = |paragraph: &String| {
            let left = room.checked_sub(paragraph.len());
            room = left.unwrap_or(0);
            left.is_some()
        };
        let mut opening = paragraphs(text);
        opening.truncate(MAX_PARAGRAPHS);
        opening.retain(&mut fits);
        (!opening.is_empty()).then(|| Self {
            path: path.to_owned(),
            paragraphs: opening,
        })
    }
}

/// The first sentence of a docstring, without its full stop.
pub fn first_sentence(docstring: &str) -> Option<String> {
    let paragraph = paragraphs(docstring).into_iter().next()?;
    let end = pattern!(r"[^.]{2}\. ").find(&paragraph);
    let sentence = &paragraph[..end.map_or(paragraph.len(), |end| end.end())];
    let sentence = sentence.trim_end().trim_end_matches(['.', ':']);
    (sentence.len() <= 200).then(|| sentence.to_owned())
}

/// A name such as `HTTPReader` or `read_http` as words in lower case.
pub fn in_words(name: &str) -> String {
    let words = pattern!(r"[A-Z]+[a-z\d]*|[a-z\d]+").find_iter(name);
    Vec::from_iter(words.map(|word| word.as_str().to_lowercase())).join(" ")
}

/// A paragraph on one line. References become their names, and links their text.
pub fn one_line(paragraph: &str) -> String {
    let line = Vec::from_iter(paragraph.split_whitespace()).join(" ");
    let line = pattern!(r"`([^`<]+?) ?(?:<[^`>]*>)?`__?\b").replace_all(&line, "$1");
    let line = pattern!(r"`([^`<]*?[^`<=]) ?<[^`>]*>`").replace_all(&line, "`$1`");
    let line = pattern!(r"(?:(?::[\w-]+)+:|\{\w+\})`[~!]?\.?([^`]*)`|``([^`]*)``")
        .replace_all(&line, "`$1$2`");
    let line = pattern!(r"\[([^\]]*)\](\([^)]*\)|\[[^\]]*\])").replace_all(&line, "$1");
    let line = pattern!(r" ?<?https?://\S+| ?\[\w+\]_").replace_all(&line, "");
    match line.strip_suffix(':') {
        Some(rest) => format!("{}.", rest.trim_end_matches([':', ' '])),
        None => line.into_owned(),
    }
}

/// Documentation without its pointers to the project's issues, requests and commits. Other links may
/// be a part of what is asked, as a standard or an example's input is.
pub fn without_pointers(documentation: &str) -> String {
    pattern!(concat!(
        r" ?<?https?://\S+/(issues?|pulls?|commits?|merge_requests|discussions)/[0-9a-f]+[\w#/-]*>?",
        r"| ?[:{](issue|pr|pull|user|gh\w*)[:}]`[^`]*`| \((gh-|#)\d+\)"
    ))
    .replace_all(documentation, "")
    .into_owned()
}

/// The paragraphs of running text. Code, lists, tables, directives and notices are left out.
pub fn paragraphs(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n");
    let text = pattern!(r"(?ms)^\s*```.*?^\s*```+[ \t]*$").replace_all(&text, "\n");
    // In a docstring, the first line has no margin and the others share one.
    let later_lines = text.lines().skip(1).filter(|line| !line.trim().is_empty());
    let margin_of = |line: &str| line.len() - line.trim_start().len();
    let margin = later_lines.map(margin_of).min().unwrap_or(0);
    let is_prose = |paragraph: &&str| {
        let is_other = pattern!(concat!(
            r"(?m)[~=^*-]{4}|\A\s*([:.>#|<$!@*+\[(-]|\d+\. |\w+:\s*$|(import|from|def|class) \S+( import |\(|:|$))",
            r"|(?i)copyright|\bspdx\b|\blicen[cs]ed?\b|\bauthors?:|\S@\S+\.|\b(todo|fixme)\b"
        ));
        margin_of(paragraph) <= margin
            && paragraph.trim().contains(' ')
            && !is_other.is_match(paragraph)
    };
    let all = pattern!(r"\n([ \t]*\n)+").split(text.trim_start_matches('\n'));
    all.filter(is_prose).map(one_line).collect()
}

#[test]
fn a_summary_does_not_end_at_an_abbreviation() {
    let summary = first_sentence("Gives a size (i.e. 13 kB). More.");
    assert_eq!(summary.as_deref(), Some("Gives a size (i.e. 13 kB)"));
}

#[test]
fn only_running_text_is_quoted() {
    let text = "Sizes\n=====\n\n.. module:: sizes\n\nUse :func:`~.sizes.show` or\n[this](https://a.example)::\n\n    \
                show(1, 2)\n\n```\nx = 1\n\ny = 2\n```\n\n>>> show(3)\n\nCopyright A. Person\n\n``show`` rounds.\n";
    assert_eq!(
        paragraphs(text),
        ["Use `sizes.show` or this.", "`show` rounds."]
    );
}

#[test]
fn a_target_goes_and_a_placeholder_stays() {
    assert_eq!(
        one_line(":ref:`rows <a>`, :ref:`cells<b>`"),
        "`rows`, `cells`"
    );
    assert_eq!(one_line("`default=<value>`"), "`default=<value>`");
}
