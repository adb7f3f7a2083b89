//! What a change asks for, in the words of its commits, its changelog entries and its manual.

use std::collections::BTreeSet;

use serde::Serialize;

use super::groups::Group;
use super::scrub::{Scrubber, sentences};
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::language::manual::{self, Passage};

const MAX_TITLE_CHARACTERS: usize = 100;
const MAX_ENTRIES: usize = 12;
const MAX_NOTES: usize = 8;
const WORDS_OF_AN_EXPLANATION: usize = 14;
/// A message says what is wanted first, and how it was done later.
const PARAGRAPHS_PER_MESSAGE: usize = 2;
const MAX_PARAGRAPH_CHARACTERS: usize = 700;

#[derive(Serialize)]
pub struct Request {
    #[serde(skip)]
    pub title: Option<String>,
    /// What the changelog is to say.
    pub entries: Vec<String>,
    /// What the commits say beyond the title.
    pub notes: Vec<String>,
    /// What the manual is to say.
    pub passages: Vec<Passage>,
}

/// The documents on the two sides of a change.
pub struct Documents<'t> {
    pub before: &'t Tree,
    pub after: &'t Tree,
    /// The names of the changed code. Of a step that holds many things, only what has one is told.
    pub names: &'t BTreeSet<String>,
}

impl Request {
    pub fn of(group: &Group, documents: &Documents, scrubber: &Scrubber) -> Self {
        let is_share = group.first().focus.is_some();
        let is_meant = |text: &str| !is_share || !text::words(text).is_disjoint(documents.names);
        let mut entries = Vec::new();
        let mut passages = Vec::new();
        let edits = group.works.iter().flat_map(|work| &work.step.edits);
        for path in BTreeSet::from_iter(edits.map(|edit| edit.path.as_str())) {
            let new_in = |split: fn(&str) -> Vec<String>| {
                let [old, mut new] = [documents.before, documents.after]
                    .map(|tree| split(&tree.text(path).unwrap_or_default()));
                new.retain(|text| {
                    !old.contains(text) && is_written_by(group, path, text) && is_meant(text)
                });
                Vec::from_iter(new.iter().filter_map(|text| scrubber.paragraph(text)))
            };
            if manual::is_changelog(path) || is_fragment(path) {
                entries.extend(new_in(entries_of));
            } else if manual::is_manual(path) {
                passages.extend(Passage::of(path, &new_in(manual::paragraphs).join("\n\n")));
            }
        }
        entries.truncate(MAX_ENTRIES);
        passages.truncate(2);

        let mut notes = notes_of(group, scrubber);
        notes.retain(|note| is_meant(note));
        let openings = notes
            .iter()
            .chain(&entries)
            .map(|text| sentences(text)[0].trim());
        let title = openings
            .map(|text| text.trim_end_matches('.'))
            .find(|text| is_title(text));
        let title = title
            .filter(|_| !is_share || entries.len() <= 1)
            .map(capitalised);
        let is_told = |note: &str| title.iter().chain(&entries).any(|told| is_same(told, note));
        notes.retain(|note| !is_told(note) && is_about_behaviour(note, documents.names));
        notes.truncate(MAX_NOTES);
        Self {
            title,
            entries,
            notes: notes.iter().map(|note| capitalised(note)).collect(),
            passages,
        }
    }
}

/// What the messages say, with that of the step which wrote the most code first.
pub fn notes_of(group: &Group, scrubber: &Scrubber) -> Vec<String> {
    let mut works = Vec::from_iter(group.works.iter().filter(|work| !work.sources.is_empty()));
    works.sort_by_cached_key(|&work| std::cmp::Reverse(Group::of(work.clone()).lines()));
    let mut notes: Vec<String> = Vec::new();
    for message in works.iter().flat_map(|work| &work.step.messages) {
        for paragraph in paragraphs_of(message) {
            let note = scrubber
                .paragraph(&paragraph)
                .filter(|note| !is_chatter(note));
            notes.extend(note.filter(|note| notes.iter().all(|told| !is_same(told, note))));
        }
    }
    notes
}

/// The subject and the first paragraphs of running text. In a squashed request, each item of the
/// list is the subject of a commit.
fn paragraphs_of(message: &str) -> Vec<String> {
    let message = message.replace("\r\n", "\n");
    let message = pattern!(r"(?ms)^\s*```.*?^\s*```|<!--.*?-->").replace_all(&message, "\n");
    let is_other = pattern!(
        r"(?m)\A\s*(Merged? |Revert |#|-{3}|\[[ x]\])|^(    |\t|\s*>>>|\s*\||[A-Z][\w]*(-\w+)+: )"
    );
    let tag = pattern!(
        r"(?i)^\s*([*-] +)?((feat(ure)?|fix|bug(fix)?|enh|perf|api|maint|refactor)(\([^)]*\))?!?: *|\[\w+\]:? *)?"
    );
    let all = pattern!(r"\n([ \t]*\n)+").split(&message);
    let prose = all.filter(|paragraph| {
        !is_other.is_match(paragraph) && paragraph.len() <= MAX_PARAGRAPH_CHARACTERS
    });
    // The items of a list become sentences.
    let joined = |paragraph: &str| {
        let untagged = tag.replace(paragraph, "");
        pattern!(r"[.:]?\n *[*-] +")
            .replace_all(&untagged, ". ")
            .into_owned()
    };
    prose.take(1 + PARAGRAPHS_PER_MESSAGE).map(joined).collect()
}

/// The items of a changelog, or the paragraphs of one that has no lists.
fn entries_of(changelog: &str) -> Vec<String> {
    let text = changelog.replace("\r\n", "\n");
    let items = pattern!(r"(?m)^ *[-*+] +(.+(?:\n +(?:[^\s*+-]|[*+-]\S).*)*)").captures_iter(&text);
    let items = Vec::from_iter(items.map(|found| found[1].to_owned()));
    if items.is_empty() {
        manual::paragraphs(&text)
    } else {
        items
    }
}

/// Whether a file is one entry of a changelog that a tool puts together.
fn is_fragment(path: &str) -> bool {
    pattern!(r"(?i)(^|/)(change(s|log)(\.d)?|news(fragments|\.d)?|upcoming_changes|\.changeset)/[^/]+\.(md|rst|txt|feature|bugfix)$")
        .is_match(path)
}

/// Other steps in between may have written in the same document.
fn is_written_by(group: &Group, path: &str, text: &str) -> bool {
    let edits = group.works.iter().flat_map(|work| &work.step.edits);
    let added = edits
        .filter(|edit| edit.path == path)
        .flat_map(|edit| &edit.added);
    let written: BTreeSet<_> = added.flat_map(|line| text::words(line)).collect();
    let words = text::words(text);
    2 * words.intersection(&written).count() > words.len()
}

/// Whether it speaks only of the work on the change.
fn is_chatter(note: &str) -> bool {
    let is_upkeep =
        pattern!(r"(?i)^(simplify|refactor|tighten|backport|change names)\b|\b(fixme|todo)\b");
    is_upkeep.is_match(note) || pattern!(concat!(
        r"(?i)\b(wip|typos?|lint\w*|flake8|ruff|black|mypy|pyright|clippy|rustfmt|prettier|eslint|pre-commit|pep ?8|fixup|oops|nits?",
        r"|whitespace fix\w*|clean ?up|tidy|reformat\w*|bump\w*|readme|docstrings?|docs?|documentation|feedback|suggestions?|conflicts?|CI)\b",
        r"|^(minor|misc|more|small|various|fix|update|format\w*|refactor\w*|simplify)( \w+)?\.?$|^update \S+\.\w+$"
    ))
    .is_match(note) && note.len() <= MAX_TITLE_CHARACTERS
}

/// A short remark that names none of the changed code, such as "Do not rename variables", is about
/// the state of a branch. It would read as a demand.
pub fn is_about_behaviour(note: &str, names: &BTreeSet<String>) -> bool {
    // A function may be called `get` or `text`, which every other sentence holds.
    let is_code = |name: &String| {
        name.contains('_')
            || name.chars().any(char::is_uppercase)
            || note.contains(&format!("`{name}"))
            || note.contains(&format!("{name}("))
    };
    let words = text::words(note);
    note.split(' ').count() >= WORDS_OF_AN_EXPLANATION || words.intersection(names).any(is_code)
}

fn is_title(text: &str) -> bool {
    text.split(' ').count() > 1 && text.len() <= MAX_TITLE_CHARACTERS
}

fn is_same(one: &str, other: &str) -> bool {
    text::words(&one.to_lowercase()) == text::words(&other.to_lowercase())
}

/// A name of the code keeps its case.
fn capitalised(text: &str) -> String {
    match pattern!(r"^([a-z])([a-z]*[ ,].*)$").captures(text) {
        Some(found) => found[1].to_uppercase() + &found[2],
        None => text.to_owned(),
    }
}
