//! Recognises licence files by their text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use spdx::detection::scan::Scanner;
use spdx::detection::{Store, TextData};

use super::{PERMISSIVE, UNKNOWN};
use crate::tree::Tree;

const CONFIDENCE: f32 = 0.85;
const MAX_TEXT_BYTES: usize = 200_000;
/// A file this short that names other licence files only points at them.
const MAX_POINTER_BYTES: usize = 1000;
/// Room for copyright lines and introductions around the licences in a file.
const MAX_OTHER_WORDS: usize = 200;

/// Rare licences that differ from a common one in a few words: each with those words, and the common one.
/// Without its appendix or with a name filled in, the common text scores higher as the rare one.
const LOOKALIKES: [(&str, &str, &str); 4] = [
    ("Pixar", "comply with section 4", "Apache-2.0"),
    ("BSD-3-Clause-HP", "patent", "BSD-3-Clause"),
    ("BSD-3-Clause-Clear", "patent", "BSD-3-Clause"),
    ("BSD-3-Clause-Open-MPI", "reassurances", "BSD-3-Clause"),
];

/// Words that no permissive licence has. One added sentence hardly lowers a text's score.
static RESTRICTION: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"general\s+public\s+licen|(mozilla|eclipse|union|side)\s+public\s+licen|commons\s+clause";
    let uses = r"non-?commercial\s+(use|purpose)|not\s+evil|(research|academic|personal)\s+(use|purposes)\s+only";
    let bans = r"(not|no)\s+(be\s+used\s+)?(for\s+)?(any\s+)?commercial|not\s+be\s+(sold|used\s+(for|to\s+train))";
    Regex::new(&format!(r"(?i)\b({names}|{uses}|{bans})")).expect("a valid pattern")
});

pub fn is_legal_file(path: &str) -> bool {
    static LEGAL: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(^|/)([\w.]+[-_])?((un)?licen[cs]es?|copying\d?|copyright|notices?)([-_.][^/]*)?$";
        Regex::new(&format!(r"(?i){name}|^licen[cs]es/[^/]+$")).expect("a valid pattern")
    });
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        let extensions = "py[ix]?|[cm]?[jt]sx?|rs|go|c|h|cpp|java|rb|sh|json|toml|ya?ml|xml|html|css|svg|png|cfg|ini";
        Regex::new(&format!(r"\.({extensions})$")).expect("a valid pattern")
    });
    LEGAL.is_match(path) && !CODE.is_match(path)
}

/// The licences in the project's own licence files, and the restrictive ones in notices and bundled code.
pub fn identify(tree: &Tree, files: &[String]) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    let mut scanned = BTreeSet::new();
    let (own, others): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_own_license(path));
    for path in &own {
        let Some(text) = tree.text(path).filter(|text| !text.trim().is_empty()) else { continue };
        let found = licenses_in(&text);
        let points_elsewhere = text.len() < MAX_POINTER_BYTES
            && !RESTRICTION.is_match(&text)
            && own.iter().any(|other| other != path && text.contains(other.as_str()));
        ids.extend(found.into_iter().filter(|id| id != UNKNOWN || !points_elsewhere));
        scanned.insert(text);
    }
    for text in others.iter().filter_map(|path| tree.text(path)) {
        if RESTRICTION.is_match(&text) && scanned.insert(text.clone()) {
            ids.extend(licenses_in(&text));
        }
    }
    ids
}

/// The ids of the licences in `text`, with the unknown one for terms beside them.
pub fn licenses_in(text: &str) -> BTreeSet<String> {
    static STORE: LazyLock<Option<Store>> = LazyLock::new(|| Store::load_inline().ok());
    let Some(store) = STORE.as_ref().filter(|_| text.len() <= MAX_TEXT_BYTES) else {
        return BTreeSet::from([UNKNOWN.to_owned()]);
    };
    let scanner = Scanner::new(store).confidence_threshold(CONFIDENCE).shallow_limit(0.95).optimize(true);
    let result = scanner.scan(&TextData::new(text));
    let parts = result.containing.iter().map(|part| part.license.name);
    let mut ids: BTreeSet<_> = parts
        .chain(result.license.as_ref().map(|whole| whole.name))
        .map(|id| told_apart(id, text).to_owned())
        .collect();
    let is_matched = |line| result.containing.iter().any(|part| (part.line_range.0..part.line_range.1).contains(&line));
    let others = text.lines().enumerate().filter(|(number, _)| !is_matched(*number));
    let other_words: usize = others.map(|(_, line)| line.split_whitespace().count()).sum();
    let is_restricted = ids.iter().all(|id| PERMISSIVE.contains(&id.as_str())) && RESTRICTION.is_match(text);
    if ids.is_empty() || is_restricted || (result.license.is_none() && other_words > MAX_OTHER_WORDS) {
        ids.insert(UNKNOWN.to_owned());
    }
    ids
}

pub(super) fn told_apart<'a>(id: &'a str, text: &str) -> &'a str {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    LOOKALIKES.iter().find(|(rare, sign, _)| *rare == id && !words.contains(sign)).map_or(id, |(.., common)| common)
}

fn is_own_license(path: &str) -> bool {
    let path = path.to_lowercase();
    match path.split_once('/') {
        Some((folder, _)) => matches!(folder, "licenses" | "licences"),
        None => path.contains("licen") || path.contains("copying"),
    }
}
