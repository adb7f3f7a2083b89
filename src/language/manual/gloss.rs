//! A sentence or a heading, shortened to follow a colon in a title.

use super::prose::in_words;
use crate::base::text::pattern;

const MAX_CHARACTERS: usize = 90;
/// What is cut shorter than this says nothing.
const MIN_CHARACTERS: usize = 25;

/// `name` is what the title has named already.
pub fn gloss(text: &str, name: &str) -> String {
    let mut text = without_subject(without_label(text, name), name);
    if text.chars().count() > MAX_CHARACTERS {
        // The main clause says more than the condition before it.
        let condition = pattern!(r"^(Given|When|If|For|Using|Once|After) [^,]+, ");
        text = shortened(&condition.replace(&text, ""));
    }
    if text.matches('`').count() % 2 == 1 {
        text = text.replace('`', "");
    }
    // A word with further capitals is a name, and so may each word of a heading be.
    let is_sentence = pattern!(r"^[A-Z][a-z-]* [^A-Z]|^(An?|The) ").is_match(&text);
    match text.split_at_checked(1).filter(|_| is_sentence) {
        Some((first, rest)) => first.to_lowercase() + rest,
        None => text,
    }
}

/// "Tab: a view of rows" without its first word.
fn without_label<'a>(text: &'a str, name: &str) -> &'a str {
    let labelled = pattern!(r"^(.+?)(?::| --?| [–—]) +(.+)").captures(text);
    match labelled.map(|found| found.extract().1) {
        Some([label, rest]) if in_words(label) == in_words(name) => rest,
        _ => text,
    }
}

fn without_subject(text: &str, name: &str) -> String {
    let named =
        pattern!(r"^(?i:(?:the|an?) )?`?(\w+)(?:\([^)]*\))?`?(?: type| class| object)? (.*)");
    let text = match named.captures(text).filter(|found| &found[1] == name) {
        Some(found) if pattern!("^(is|provides|represents) ").is_match(&found[2]) => {
            format!("This class {}", &found[2])
        }
        _ => text.to_owned(),
    };
    let opening = pattern!(concat!(
        r"(?i)^(((this|the|a) )?(`\S+` )?(sub)?(module|package|file|class|function|method) )?",
        r"((is |that )?(implements|implementing|provides|contains|defines|holds|has) |(an? |the )?implementation of )",
        r"|^this (module|package|class|function) (is (meant|used|intended) to represent |represents |is )?"
    ));
    opening.replace(&text, "").into_owned()
}

/// Ends before a clause if it can, and else before a phrase.
fn shortened(text: &str) -> String {
    let start: String = text.chars().take(MAX_CHARACTERS).collect();
    if start.len() == text.len() {
        return start;
    }
    let clause =
        pattern!(r"[,;:] | \(| - | (that|which|whose|where|when|and|by|with|for|using|so) ");
    let phrase = pattern!(r" (in|into|of|on|to|from|as|at|or) ");
    let last_of = |joint: &&regex::Regex| {
        let ends = joint.find_iter(&start).map(|found| found.start());
        ends.filter(|&end| end > MIN_CHARACTERS).last()
    };
    let end = [clause, phrase].iter().find_map(last_of);
    let rest = &start[..end.or(start.rfind(' ')).unwrap_or(0)];
    let dangling = pattern!(r"( (and|or|but|that|which|of|to|an?|the))+$");
    dangling.replace(rest, "").into_owned()
}

#[test]
fn a_gloss_is_short_and_starts_with_what_the_code_is() {
    let very = "very ".repeat(20);
    for (text, expected) in [
        (
            "This module implements a lexer for templates",
            "a lexer for templates",
        ),
        ("Shell Completion", "Shell Completion"),
        ("tab: a view of rows", "a view of rows"),
        ("URL parsing", "URL parsing"),
        ("The Tab type provides a view of rows", "a view of rows"),
        ("`Tab(x)` is the table of `x`", "the table of `x`"),
        ("This class is meant to represent rows", "rows"),
        (
            &format!("Turns a table into a tree of rows, {very}"),
            "turns a table into a tree of rows",
        ),
        (
            &format!("Draws each of the table's rows in {very}"),
            "draws each of the table's rows",
        ),
        (
            &format!("Draws each of the table's rows and, {very}"),
            "draws each of the table's rows",
        ),
        (&format!("Given a {very}table, draws it"), "draws it"),
    ] {
        assert_eq!(gloss(text, "Tab"), expected);
    }
}
