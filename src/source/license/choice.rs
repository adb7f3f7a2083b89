//! Finds a project's offer of one licence or another. In doubt there is none, and all licences
//! apply.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::RegexSet;

use super::texts::{Dissected, MAX_OTHER_WORDS, Paragraph};
use super::{UNKNOWN, texts};
use crate::base::text::pattern;
use crate::config::licenses::PERMISSIVE;

/// How prose names a licence, how its SPDX ids begin, and its id where its text is not given.
const FAMILIES: [(&str, &str, &str); 18] = [
    (r"affero|\bagpl", "AGPL-", "LicenseRef-AGPL"),
    (
        r"lesser general|library general|\blgpl",
        "LGPL-",
        "LicenseRef-LGPL",
    ),
    (r"(gnu|the) general public|\bgpl", "GPL-", "LicenseRef-GPL"),
    (r"mozilla|\bmpl", "MPL-", "LicenseRef-MPL"),
    (r"eclipse public|\bepl", "EPL-", "LicenseRef-EPL"),
    (r"european union|\beupl", "EUPL-", "LicenseRef-EUPL"),
    (r"\bcddl|common development", "CDDL-", "LicenseRef-CDDL"),
    (r"artistic", "Artistic-", "LicenseRef-Artistic"),
    (r"academic free|\bafl\b", "AFL-", "LicenseRef-AFL"),
    (r"wtfpl", "WTFPL", "WTFPL"),
    (r"commercial|proprietary", UNKNOWN, UNKNOWN),
    (r"apache", "Apache-", "Apache-2.0"),
    (r"\bmit\b|\bexpat\b", "MIT", "MIT"),
    (r"bsd|eclipse distribution", "BSD-", "LicenseRef-BSD"),
    (r"\bisc\b", "ISC", "ISC"),
    (r"\bzlib\b", "Zlib", "Zlib"),
    (r"\bunlicense\b", "Unlicense", "Unlicense"),
    (r"\bcc0\b", "CC0-", "CC0-1.0"),
];

/// How many entries at the start of `FAMILIES` are copyleft.
const COPYLEFT_FAMILIES: usize = 7;

pub struct Choice {
    /// A user may take any one of these.
    pub offered: BTreeSet<String>,
    /// The other licences in the licence files, which apply whatever is chosen.
    pub besides: BTreeSet<String>,
}

/// The index of an entry in `FAMILIES`.
type Family = usize;

/// `own` are the project's licence files. `elsewhere` is prose that may state an offer: a README,
/// or metadata.
pub fn find(own: &[String], elsewhere: &[String]) -> Option<Choice> {
    // Taking a text apart is slow.
    let mut all_texts = own.iter().chain(elsewhere);
    if !all_texts.any(|text| {
        texts::paragraphs(text)
            .iter()
            .any(|paragraph| offers(paragraph))
    }) {
        return None;
    }
    let files: Vec<Dissected> = own
        .iter()
        .map(|text| texts::dissect(text))
        .collect::<Option<_>>()?;
    let found: BTreeSet<String> = files.iter().flat_map(|file| file.ids.clone()).collect();
    let in_files = files
        .iter()
        .find_map(|file| offer_in_file(&file.prose, &found));
    let offered = in_files.or_else(|| {
        elsewhere
            .iter()
            .find_map(|text| offer_elsewhere(text, &found))
    })?;

    if files
        .iter()
        .any(|file| binds_whatever_is_chosen(&file.prose, &offered))
    {
        return None;
    }
    let mut besides: BTreeSet<_> = found.difference(&offered).cloned().collect();
    // The third LGPL is an addition to the GPL, and comes with its text.
    besides.retain(|id| {
        !(id.starts_with("GPL-3") && offered.iter().any(|choice| choice.starts_with("LGPL-3")))
    });
    if files.iter().any(|file| has_unknown_terms(file, &offered)) {
        besides.insert(UNKNOWN.to_owned());
    }
    Some(Choice { offered, besides })
}

/// Whether prose names a copyleft licence that is not offered, or one for some part of the project.
fn binds_whatever_is_chosen(prose: &[Paragraph], offered: &BTreeSet<String>) -> bool {
    let mut is_about_parts = false;
    prose.iter().any(|Paragraph { text, .. }| {
        is_about_parts |= speaks_of_parts(text);
        let mut binding = families_in(text)
            .into_iter()
            .filter(|&family| family < COPYLEFT_FAMILIES);
        binding.any(|family| is_about_parts || !has_family(offered, family))
    })
}

fn has_unknown_terms(file: &Dissected, offered: &BTreeSet<String>) -> bool {
    let is_about_offer = |paragraph: &&Paragraph| {
        offers(&paragraph.text)
            || families_in(&paragraph.text)
                .into_iter()
                .any(|family| has_family(offered, family))
    };
    let (about_offer, others): (Vec<_>, Vec<_>) = file.prose.iter().partition(is_about_offer);
    let other_words: usize = others
        .iter()
        .map(|paragraph| paragraph.text.split_whitespace().count())
        .sum();
    let is_unexplained = file.ids.is_empty() && about_offer.is_empty() && other_words > 0;
    file.restricts_use || is_unexplained || other_words > MAX_OTHER_WORDS
}

fn has_family(ids: &BTreeSet<String>, family: Family) -> bool {
    ids.iter().any(|id| belongs(id, family))
}

fn offer_in_file(prose: &[Paragraph], found: &BTreeSet<String>) -> Option<BTreeSet<String>> {
    // What follows a word on bundled code is about that code.
    let mut about_the_project = prose
        .iter()
        .take_while(|paragraph| !speaks_of_parts(&paragraph.text));
    let names_its_subject = pattern!(
        r"(?i)^\W*(or|alternatively)\b|\b(this|the) (software|project|program|library|package|work|code|crate)\b|\byou (may|can)\b"
    );
    let offer = about_the_project.find(|paragraph| {
        offers(&paragraph.text)
            && (paragraph.is_opening || names_its_subject.is_match(&paragraph.text))
    })?;
    let mut offered = BTreeSet::new();
    for family in families_in(&offer.text) {
        let id = found
            .iter()
            .find(|id| belongs(id, family))
            .map_or(FAMILIES[family].2, String::as_str);
        // A licence that the file does not give can only be granted by its opening words.
        if found.contains(id) || offer.is_opening || !PERMISSIVE.contains(&id) {
            offered.insert(id.to_owned());
        }
    }
    // As in "either of the following", or "alternatively, under ...".
    if offered.len() < 2 {
        offered.extend(found.iter().cloned());
        return Some(offered).filter(|offered| offered.len() == 2);
    }
    Some(offered)
}

/// Such prose may be about other software, so it can only join licences whose texts the project
/// gives.
fn offer_elsewhere(text: &str, found: &BTreeSet<String>) -> Option<BTreeSet<String>> {
    let paragraphs = texts::paragraphs(text);
    let given = |family| found.iter().find(|id| belongs(id, family)).cloned();
    let binds_parts = |paragraph: &String| {
        speaks_of_parts(paragraph)
            && families_in(paragraph)
                .iter()
                .any(|&family| family < COPYLEFT_FAMILIES)
    };
    if paragraphs.iter().any(binds_parts) {
        return None;
    }
    let statements = paragraphs
        .iter()
        .filter(|paragraph| offers(paragraph) && !speaks_of_parts(paragraph));
    statements
        .map(|statement| {
            families_in(statement)
                .into_iter()
                .filter_map(given)
                .collect::<BTreeSet<_>>()
        })
        .find(|choices| choices.len() > 1)
}

fn offers(paragraph: &str) -> bool {
    // Stock phrases with the same words, and the terms for contributors, which are both licences.
    let no_choice = pattern!(concat!(
        r"(?i)either\s+(express|version|in\s+source)|or\W+at\s+your\s+(option|choice)\W+any\s+later|or\W+(any\s+)?later",
        r"|and/or|[^.]*contribut[^.]*"
    ));
    let text = no_choice.replace_all(paragraph, " ");
    let is_conditional =
        pattern!(r"(?i)\b(if|unless|provided\s+that|as\s+long\s+as|depending|neither|not)\b");
    let says_choice = pattern!(
        r"(?i)\b(either|alternatively|(at|of)\s+your\s+(option|choice|discretion)|choose|choice\s+of|(any|one)\s+of\s+the\s+(following|two))\b"
    );
    let says_dual = pattern!(r"(?i)\b(dual|tri|triple|multi)\W*licen").is_match(&text)
        && !text.contains("both");
    let says_or = pattern!(r"(?i)\bor\b").is_match(&text) && families_in(&text).len() > 1;
    let is_about_licences =
        pattern!(r"(?i)licen[cs]|\bterms\b").is_match(&text) || !families_in(&text).is_empty();
    let is_bare_or = pattern!(r"(?i)^\W*or\W*$").is_match(&text);
    is_bare_or
        || (is_about_licences
            && !is_conditional.is_match(&text)
            && (says_choice.is_match(&text) || says_dual || says_or))
}

/// Whether a paragraph gives terms for some of the files, or some uses, only.
fn speaks_of_parts(paragraph: &str) -> bool {
    let parts = pattern!(concat!(
        r"(?i)\b(portions?|parts?\s+of|some\s+(of|files|code|parts)|(other|following|these|certain)\s+files|the\s+rest",
        r"|third.part(y|ies)|bundle[sd]|vendor(ed)?|except|includes?\s+(code|software|files)|(derived|taken|adapted)\s+from",
        r"|based\s+on|directory|folder|documentation\s+is|non-?commercial)\b"
    ));
    // Licence files are often pointed to in this way, which says nothing of parts.
    let pointer = pattern!(r"(?i)(root|top.level|this|same)\s+(directory|folder)");
    parts.is_match(&pointer.replace_all(paragraph, " "))
}

fn families_in(text: &str) -> Vec<Family> {
    static NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(FAMILIES.iter().map(|family| family.0)).expect("valid patterns")
    });
    let separators = pattern!(r"[\s_*]+");
    NAMES
        .matches(&separators.replace_all(&text.to_lowercase(), " "))
        .into_iter()
        .collect()
}

fn belongs(id: &str, family: Family) -> bool {
    let (_, start, without_text) = FAMILIES[family];
    id.starts_with(start) || id == without_text
}
