//! Recognises licence files by their text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use spdx::detection::scan::Scanner;
use spdx::detection::{Store, TextData};

use super::UNKNOWN;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::licenses::PERMISSIVE;

const CONFIDENCE: f32 = 0.85;
const MAX_TEXT_BYTES: usize = 200_000;
/// A file this short that names other licence files only points at them.
const MAX_POINTER_BYTES: usize = 1000;
/// Room for copyright lines and introductions around the licences in a file.
pub const MAX_OTHER_WORDS: usize = 200;

/// Rare licences that differ from a common one in a few words: each with those words, and the
/// common one. Without its appendix or with a name filled in, the common text scores higher as the
/// rare one.
const LOOKALIKES: [(&str, &str, &str); 4] = [
    ("Pixar", "comply with section 4", "Apache-2.0"),
    ("BSD-3-Clause-HP", "patent", "BSD-3-Clause"),
    ("BSD-3-Clause-Clear", "patent", "BSD-3-Clause"),
    ("BSD-3-Clause-Open-MPI", "reassurances", "BSD-3-Clause"),
];

const COPYLEFT_NAMES: &str =
    r"general\s+public\s+licen|(mozilla|eclipse|union|side)\s+public\s+licen";
const LIMITS_ON_USE: &str = concat!(
    r"commons\s+clause|non-?commercial\s+(use|purpose)|not\s+evil|(research|academic|personal)\s+(use|purposes)\s+only",
    r"|(not|no)\s+(be\s+used\s+)?(for\s+)?(any\s+)?commercial|not\s+be\s+(sold|used\s+(for|to\s+train))"
);

/// Words that no permissive licence has. One added sentence hardly lowers a text's score.
static RESTRICTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)\b({COPYLEFT_NAMES}|{LIMITS_ON_USE})")).expect("a valid pattern")
});
static STORE: LazyLock<Option<Store>> = LazyLock::new(|| Store::load_inline().ok());

/// A licence file, as the known licences in it and the words around them.
pub struct Dissected {
    pub ids: BTreeSet<String>,
    pub prose: Vec<Paragraph>,
    pub restricts_use: bool,
}

pub struct Paragraph {
    pub text: String,
    /// Whether it stands before all licences in its file.
    pub is_opening: bool,
}

pub fn is_legal_file(path: &str) -> bool {
    static LEGAL: LazyLock<Regex> = LazyLock::new(|| {
        let name =
            r"(^|/)([\w.]+[-_])?((un)?licen[cs]es?|copying\d?|copyright|notices?)([-_.][^/]*)?$";
        Regex::new(&format!(r"(?i){name}|^licen[cs]es/[^/]+$")).expect("a valid pattern")
    });
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        let extensions = "py[ix]?|[cm]?[jt]sx?|rs|go|c|h|cpp|java|rb|sh|json|toml|ya?ml|xml|html|css|svg|png|cfg|ini";
        Regex::new(&format!(r"\.({extensions})$")).expect("a valid pattern")
    });
    LEGAL.is_match(path) && !CODE.is_match(path)
}

/// The texts of the project's own licence files.
pub fn own_texts(tree: &Tree, files: &[String]) -> Vec<String> {
    files
        .iter()
        .filter(|path| is_own_license(path))
        .filter_map(|path| tree.text(path))
        .collect()
}

/// The licences in the project's own licence files.
pub fn identify_own(tree: &Tree, files: &[String]) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    let own: Vec<_> = files.iter().filter(|path| is_own_license(path)).collect();
    for path in &own {
        let Some(text) = tree.text(path).filter(|text| !text.trim().is_empty()) else {
            continue;
        };
        let found = licenses_in(&text);
        let points_elsewhere = text.len() < MAX_POINTER_BYTES
            && !RESTRICTION.is_match(&text)
            && own
                .iter()
                .any(|other| other != path && text.contains(other.as_str()));
        ids.extend(
            found
                .into_iter()
                .filter(|id| id != UNKNOWN || !points_elsewhere),
        );
    }
    ids
}

/// The restrictive licences in notices and bundled code. A copy of one of the project's own files
/// adds nothing.
pub fn identify_bundled(tree: &Tree, files: &[String]) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    let mut scanned = BTreeSet::from_iter(own_texts(tree, files));
    for text in files.iter().filter_map(|path| tree.text(path)) {
        if RESTRICTION.is_match(&text) && scanned.insert(text.clone()) {
            ids.extend(licenses_in(&text));
        }
    }
    ids
}

/// The ids of the licences in `text`, with the unknown one for terms beside them.
pub fn licenses_in(text: &str) -> BTreeSet<String> {
    let Some(store) = STORE.as_ref().filter(|_| text.len() <= MAX_TEXT_BYTES) else {
        return BTreeSet::from([UNKNOWN.to_owned()]);
    };
    let scanner = Scanner::new(store)
        .confidence_threshold(CONFIDENCE)
        .shallow_limit(0.95)
        .optimize(true);
    let result = scanner.scan(&TextData::new(text));
    let parts = result.containing.iter().map(|part| part.license.name);
    let mut ids: BTreeSet<_> = parts
        .chain(result.license.as_ref().map(|whole| whole.name))
        .map(|id| told_apart(id, text).to_owned())
        .collect();
    let is_matched = |line| {
        let mut ranges = result.containing.iter().map(|part| part.line_range);
        ranges.any(|(start, end)| (start..end).contains(&line))
    };
    let others = text
        .lines()
        .enumerate()
        .filter(|(number, _)| !is_matched(*number));
    let other_words: usize = others
        .map(|(_, line)| line.split_whitespace().count())
        .sum();
    let is_restricted =
        ids.iter().all(|id| PERMISSIVE.contains(&id.as_str())) && RESTRICTION.is_match(text);
    if ids.is_empty()
        || is_restricted
        || (result.license.is_none() && other_words > MAX_OTHER_WORDS)
    {
        ids.insert(UNKNOWN.to_owned());
    }
    ids
}

/// Splits a file into licences and the prose between them. Unlike `licenses_in`, it looks on after
/// a licence that makes up nearly all of the text.
pub fn dissect(text: &str) -> Option<Dissected> {
    let store = STORE.as_ref().filter(|_| text.len() <= MAX_TEXT_BYTES)?;
    let scanner = Scanner::new(store)
        .confidence_threshold(CONFIDENCE)
        .shallow_limit(1.0)
        .optimize(true);
    let mut parts = scanner.scan(&TextData::new(text)).containing;
    parts.sort_by_key(|part| part.line_range);
    let lines: Vec<_> = text.split('\n').collect();
    let limits_use = |text: &str| pattern!(&format!(r"(?i)\b({LIMITS_ON_USE})")).is_match(text);

    let mut file = Dissected {
        ids: BTreeSet::new(),
        prose: Vec::new(),
        restricts_use: false,
    };
    let mut between = Vec::new();
    let mut done = 0;
    for part in &parts {
        let (start, end) = part.line_range;
        let start = start.max(done);
        let end = end.max(done);
        let id = told_apart(part.license.name, text);
        file.restricts_use |= PERMISSIVE.contains(&id) && limits_use(&lines[start..end].join("\n"));
        file.ids.insert(id.to_owned());
        between.push(lines[done..start].join("\n"));
        done = end;
    }
    between.push(lines[done..].join("\n"));
    for (number, words) in between.iter().enumerate() {
        file.restricts_use |= limits_use(words);
        file.prose
            .extend(paragraphs(words).into_iter().map(|text| Paragraph {
                text,
                is_opening: number == 0,
            }));
    }
    Some(file)
}

/// A list belongs to the paragraph before it.
pub fn paragraphs(text: &str) -> Vec<String> {
    let mut paragraphs: Vec<String> = Vec::new();
    for block in pattern!(r"\n\s*\n")
        .split(text)
        .filter(|block| !block.trim().is_empty())
    {
        let is_list = pattern!(r"^\s*([-*+]|\(?\w[.)])\s+\S{3}").is_match(block);
        match paragraphs.last_mut().filter(|_| is_list) {
            Some(last) => *last += &format!("\n{block}"),
            None => paragraphs.push(block.to_owned()),
        }
    }
    paragraphs
}

pub(super) fn told_apart<'a>(id: &'a str, text: &str) -> &'a str {
    let words = text
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase();
    LOOKALIKES
        .iter()
        .find(|(rare, sign, _)| *rare == id && !words.contains(sign))
        .map_or(id, |(.., common)| common)
}

fn is_own_license(path: &str) -> bool {
    let path = path.to_lowercase();
    match path.split_once('/') {
        Some((folder, _)) => matches!(folder, "licenses" | "licences"),
        None => path.contains("licen") || path.contains("copying"),
    }
}
