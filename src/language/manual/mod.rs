//! A project's manual, as a statement may quote it.

mod gloss;
mod prose;
mod search;

pub use self::gloss::gloss;
pub use self::prose::{Passage, first_sentence, in_words, one_line, paragraphs, without_pointers};
pub use self::search::{Sought, news_of, section_on};
use crate::base::text::pattern;

/// Whether a file says what the project does, and not where it comes from or how to work on it.
pub fn is_manual(path: &str) -> bool {
    let is_aside = pattern!(
        r"(?i)change|history|news|release|whats.?new|upgrad|migrat|contrib|develop|licen[cs]e|author|credit|install|conduct|faq|donat|switching|compar|alternatives|/_"
    );
    pattern!(r"(?i)^(readme(\.(md|rst|txt))?|docs?/.*\.(md|rst))$").is_match(path)
        && !is_aside.is_match(path)
}

pub fn is_changelog(path: &str) -> bool {
    pattern!(r"(?i)^(docs?/(\w+/)?)?(change(s|log)|history|news|releases?)(\.(md|rst|txt))?$")
        .is_match(path)
}

/// A section starts at a heading.
pub fn sections(text: &str) -> Vec<&str> {
    let start = pattern!(r#"(?m)^(```(?s:.*?)^```|#+ |\S.*\r?\n[-=~^"*+]{3,}\r?$)"#);
    let starts = start
        .find_iter(text)
        .filter(|found| !found.as_str().starts_with("```"));
    split_before(text, starts.map(|found| found.start()))
}

pub fn split_before(text: &str, starts: impl Iterator<Item = usize>) -> Vec<&str> {
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let pairs = bounds.windows(2);
    pairs.map(|pair| &text[pair[0]..pair[1]]).collect()
}

/// A manual's text without badges, links to the project, commands that fetch it, and directives
/// that only pull docstrings in.
pub fn plain(text: &str) -> String {
    let text = pattern!(
        r"(?m)^ *\.\. (\|[^|\n]*\| )?(image|figure|toctree|auto\w+|include|raw)::.*\n( +:.*\n)*"
    )
    .replace_all(text, "");
    let text =
        pattern!(r"\[?!\[[^\]]*\]\([^)]*\)(\]\([^)]*\))?|<img [^>]*>").replace_all(&text, "");
    let text = pattern!(
        r"(?im)^.*\b((pip3?|conda|uv|poetry|npm|pnpm|yarn) (install|add)|git clone)\b.*\n|^\.\. _[^:\n]*: *http.*\n"
    )
    .replace_all(&text, "");
    let text = pattern!(concat!(
        r"https?://(www\.)?(github|gitlab|codeberg|bitbucket|pypi|raw\.",
        r#"|[\w-]+\.(readthedocs|github\.io|gitlab\.io))[^\s)>"'`]*"#
    ))
    .replace_all(&text, "");
    // A link that has lost its address is only its text. After a name, the brackets are code.
    let text = pattern!(r"(^|[\s*(])\[([^\]]*)\]\(\)").replace_all(&text, "$1$2");
    pattern!(r"\n\s*\n(\s*\n)+")
        .replace_all(text.trim(), "\n\n")
        .into_owned()
}

#[test]
fn a_document_does_not_lead_to_the_original() {
    let text = "# Calc\n[![ci](https://a.example/b.svg)](https://a.example)\n\n\n\
                $ pip install calc\nSee [it](https://github.com/a/calc), \
                [its manual](https://a.github.io/calc/) and `jobs[0]()`.\n";
    assert_eq!(plain(text), "# Calc\n\nSee it, its manual and `jobs[0]()`.");
}
