//! Makes what developers wrote of a change fit for its statement. Nothing may lead to the change,
//! to its people or to its tests, or spell out its code.

use std::collections::BTreeSet;

use crate::base::text::{self, pattern};
use crate::language::manual;

/// A shorter line of the solution, such as `return None`, gives nothing away.
const TELLING_CHARACTERS: usize = 14;

#[derive(Default)]
pub struct Scrubber {
    people: BTreeSet<String>,
    /// The solution's lines, without their spaces.
    code: Vec<String>,
    /// The names that only the solution has, and that the agent need not use.
    private_names: BTreeSet<String>,
    /// The words of the changed code. One of those after an `@` is a decorator, and no person.
    words: BTreeSet<String>,
}

impl Scrubber {
    pub fn new<'t>(
        people: impl Iterator<Item = &'t String>,
        code: &[&str],
        private_names: BTreeSet<String>,
    ) -> Self {
        let people = people.flat_map(|name| text::words(name));
        // Prose in a docstring may well be repeated.
        let is_code = |line: &&&str| line.contains(['=', '(', '[']) && !line.starts_with(">>>");
        let lines = code
            .iter()
            .filter(is_code)
            .map(|line| squeezed(line.trim_end_matches([':', ';', '{', ','])));
        Self {
            people: people.filter(|word| word.chars().count() > 2).collect(),
            code: lines
                .filter(|line| line.len() >= TELLING_CHARACTERS)
                .collect(),
            private_names,
            words: BTreeSet::new(),
        }
    }

    pub fn knowing(self, lines: &[String]) -> Self {
        let words = text::words(&lines.join("\n"));
        Self { words, ..self }
    }

    /// The sentences of a paragraph that may stay, on one line.
    pub fn paragraph(&self, paragraph: &str) -> Option<String> {
        let line = without_references(&manual::one_line(&without_references(paragraph)));
        // A sentence that only adds that tests came along would be lost for that word.
        let aside = pattern!(
            r"(?i)(,|,? (with|and|plus|[&+])) (add\w* )?((some|more|new|unit|regression|a) )*tests?( and \w+)?(\.|$)"
        );
        let line = aside.replace_all(&line, "$7");
        let mut kept = Vec::new();
        for sentence in sentences(&line) {
            if !self.gives_away(sentence) && sentence.contains(char::is_alphabetic) {
                kept.push(sentence.trim());
            }
        }
        let text = kept.join(" ");
        let text = text.trim_end_matches([',', ';', ':', '-', ' ']);
        (text.split(' ').count() > 1).then(|| text.to_owned())
    }

    fn gives_away(&self, sentence: &str) -> bool {
        let is_about_the_making = pattern!(concat!(
            r"(?i)\b(test_\w+|\w+_test|tests?|testing|coverage|changelog|commits?|pull request|PRs?|reviews?|reviewers?",
            r"|thanks?|reported by|contributed|patch by|co-authored|signed-off|generated with|cherry.pick\w*|rebased?",
            r"|issues?|CVE|GHSA)\b|\bTest[A-Z]\w*|\w@\w|\bwww\.|\.(com|org|io)/"
        ));
        let is_hash = |word: &String| {
            pattern!(r"^[0-9a-f]{7,40}$").is_match(word)
                && word.contains(char::is_alphabetic)
                && word.contains(char::is_numeric)
        };
        let words = text::words(sentence);
        let plain = squeezed(sentence);
        let mut mentions = pattern!(r"@([\w-]+)").captures_iter(sentence);
        is_about_the_making.is_match(sentence)
            || mentions.any(|found| !self.words.contains(&found[1]))
            || words.iter().any(is_hash)
            || !words.is_disjoint(&self.people)
            || !words.is_disjoint(&self.private_names)
            || self.code.iter().any(|line| plain.contains(line))
    }
}

fn squeezed(text: &str) -> String {
    text.replace([' ', '\t', '`'], "")
}

/// Without the numbers of issues and requests, and the words and brackets that only hold them.
fn without_references(text: &str) -> String {
    let reference = pattern!(concat!(
        r"(?i)[,;]?\s*(\b(fix(e[sd]|ing)?|clos(e[sd]?|ing)|resolv(e[sd]?|ing)|refs?|see|for|in|from|of|via|per|and|by|(related|due) to|part of):?\s+)*",
        r"(\b(issues?|bugs?|prs?|pull( request)?s?)\s*)?",
        r"([:{](issue|pr|user|gh\w*|pull|cve)[:}]`[^`]*`|`[^`<]*#\d+[^`]*`_*|\[[^\]]*#\d+\](\([^)]*\))?|\[@[\w-]+\](\([^)]*\))?",
        r"|[\w./-]*#\d+\b|\b(issue|gh-|bpo-|pr) ?\d+\b|<?https?://[^\s)>]*[^\s).,>]>?)_?"
    ));
    // The address of a link goes with its markup.
    let text = pattern!(r"\[([^\]#@]*)\]\([^)]*\)").replace_all(text, "$1");
    let text = pattern!(r"`([^`<#]+?) ?<http[^`>]*>`_+").replace_all(&text, "$1");
    // Any other mention of a person takes its sentence with it.
    let text = pattern!(r"(?i),? (by|from) @[\w-]+|\s\(@[\w-]+\)").replace_all(&text, "");
    let text = reference.replace_all(&text, "");
    let text =
        pattern!(r"\s\([\s,;]*\)|\s\[[\s,;]*\]|^\([\s,;]*\)|^\[[\s,;]*\]").replace_all(&text, "");
    let text =
        pattern!(r"(?i)\s\((thanks|by|patch|reported|contributed)\b[^)]*\)").replace_all(&text, "");
    let text = pattern!(r"([^.])\.\.(\s|$)").replace_all(&text, "$1.$2");
    text.trim_start_matches([':', ',', '.', '-', ' '])
        .to_owned()
}

pub fn sentences(line: &str) -> Vec<&str> {
    let ends = pattern!(r"[^.]{2}[.!?] +[A-Z`]").find_iter(line);
    manual::split_before(line, ends.map(|end| end.end() - 1))
}
