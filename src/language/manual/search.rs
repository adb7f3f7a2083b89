//! Finds what a project's manual, README and changelog say of one feature.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::prose::{Passage, in_words, one_line};
use super::{is_changelog, is_manual, sections};
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// A heading can name a feature if its section names this much of the feature's code.
const COVERING_PERCENT: usize = 60;
const MAX_NEWS: usize = 2;
const MAX_NEWS_CHARACTERS: usize = 400;

pub struct Sought<'a> {
    /// The feature's own name.
    pub topic: &'a str,
    /// The module that it is the whole of.
    pub module: Option<&'a str>,
    /// Its public classes and functions, each with its lines.
    pub names: BTreeMap<&'a str, usize>,
}

pub struct Section {
    /// The heading, if it can serve as the feature's name.
    pub heading: Option<String>,
    pub passage: Option<Passage>,
}

/// How surely a section is about a feature.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// Most of the code that it names is the feature's.
    Mentions,
    /// Its heading has the feature's name.
    Heading,
    /// It is the reference of the feature's module.
    Reference,
}

/// The section that is most surely about the feature.
pub fn section_on(tree: &Tree, sought: &Sought) -> Option<Section> {
    let mut best = None;
    let pages = tree.paths().filter(|path| is_manual(path));
    for path in pages.filter(|path| !is_on_trouble(path) || is_on_trouble(sought.topic)) {
        let text = tree.text(path).unwrap_or_default();
        let sections = sections(&text);
        let mut offers: Vec<_> = sections
            .iter()
            .map(|section| (*section, *section))
            .collect();
        // A page stands under its first heading.
        let has_heading = |section: &&&str| !split_heading(section).0.is_empty();
        offers.extend(
            sections
                .iter()
                .find(has_heading)
                .map(|first| (*first, &*text)),
        );
        for (opening, whole) in offers {
            let (heading, body) = split_heading(opening);
            let Some((tie, percent)) = sought.tie_to(&heading, whole) else {
                continue;
            };
            let passage = Passage::of(path, body);
            let covers_it =
                tie > Tie::Mentions || percent >= COVERING_PERCENT && sought.names.len() > 1;
            let may_name_it = covers_it && (opening == whole || path.contains('/'));
            let heading = Some(without_code(&heading)).filter(|own| may_name_it && is_telling(own));
            let rank = (passage.is_some(), tie, percent, Reverse(whole.len()));
            if best.as_ref().is_none_or(|(other, _)| rank > *other) {
                best = Some((rank, Section { heading, passage }));
            }
        }
    }
    best.map(|(_, section)| section)
}

/// The entries of the changelog that announce the feature, the oldest first.
pub fn news_of(tree: &Tree, sought: &Sought) -> Option<Passage> {
    let is_announcement = |entry: &String| {
        let is_new = pattern!(
            r"(?i)^\W*(add(ed|s)?|new|introduced?|implement(ed)?)\b( (an?|the|new|class|function|method|module|decorator|helper))* `"
        );
        let first_name = names_in(entry).next();
        is_new.is_match(entry)
            && entry.len() <= MAX_NEWS_CHARACTERS
            && first_name
                .is_some_and(|name| name == sought.topic || sought.names.contains_key(name))
    };
    tree.paths()
        .filter(|path| is_changelog(path))
        .find_map(|path| {
            let text = tree.text(path)?;
            let entries = pattern!(r"(?m)^ {0,4}[-*] +(.+(?:\n +[^\s*-].*)*)").captures_iter(&text);
            let entries =
                entries.filter(|found| sought.names.keys().any(|name| found[1].contains(name)));
            let entries = entries.map(|found| one_line(&without_credits(&found[1])));
            let news: Vec<_> = entries.filter(is_announcement).collect();
            (!news.is_empty()).then(|| Passage {
                path: path.to_owned(),
                paragraphs: news.into_iter().rev().take(MAX_NEWS).collect(),
            })
        })
}

impl Sought<'_> {
    /// Also gives the share of the feature's code that the section names.
    fn tie_to(&self, heading: &str, body: &str) -> Option<(Tie, usize)> {
        let all: Vec<_> = names_in(body).collect();
        let own: Vec<_> = all
            .iter()
            .filter(|name| self.names.contains_key(*name))
            .collect();
        let named: usize = BTreeSet::from_iter(&own)
            .into_iter()
            .map(|name| self.names[**name])
            .sum();
        let directives = pattern!(r"(?m)^(?:\.\. (?:py:)?(?:auto)?mod(?:ule|api)::|:::) *([\w.]+)");
        let modules: BTreeSet<_> = directives
            .captures_iter(body)
            .map(|found| found.extract::<1>().1[0])
            .collect();
        let is_reference =
            |module| modules == BTreeSet::from([module]) || names_module(heading, module);
        let singular = |name: &str| {
            in_words(name)
                .replace("s ", " ")
                .trim_end_matches('s')
                .to_owned()
        };
        let has_topic =
            || format!(" {} ", singular(heading)).contains(&format!(" {} ", singular(self.topic)));
        let tie = if self.module.is_some_and(is_reference) {
            Tie::Reference
        } else if named > 0 && 4 * own.len() >= all.len() && has_topic() {
            Tie::Heading
        } else if named > 0 && 2 * own.len() > all.len() {
            Tie::Mentions
        } else {
            return None;
        };
        Some((tie, 100 * named / self.names.values().sum::<usize>().max(1)))
    }
}

/// A page of errors and their remedies names many features, and describes none.
fn is_on_trouble(name: &str) -> bool {
    pattern!(r"(?i)error|exception|warning|troubleshoot|deprecat|pitfall|gotcha").is_match(name)
}

fn names_module(heading: &str, module: &str) -> bool {
    let mut dotted = pattern!(r"\w+(\.\w+)+").find_iter(heading);
    dotted.any(|name| name.as_str() == module)
}

/// The names that a text writes as code. Many names are plain words too.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let code =
        pattern!(r"(?m)(\w+)(?:\(|`)|^ *\.\. \w*(?:class|function|method):: *(?:\w+\.)*(\w+)");
    let found = code.captures_iter(text);
    found.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

fn split_heading(section: &str) -> (String, &str) {
    let heading = pattern!(r#"\A(?:#+ (.*)|(\S.*)\n[-=~^"*+]{3,})"#).captures(section);
    match heading.and_then(|found| Some((found.get(1).or(found.get(2))?, found[0].len()))) {
        Some((text, end)) => (one_line(text.as_str()), &section[end..]),
        None => (String::new(), section),
    }
}

/// A heading such as "`kit.dates` - Parsing dates" without the name that a title has anyway.
fn without_code(heading: &str) -> String {
    let code = pattern!(r"^`?[\w.]+`? *(--*|–|—|:) +| *\(`[\w.]+`\)$| *\{.*\}$");
    code.replace_all(heading, "").into_owned()
}

fn is_telling(heading: &str) -> bool {
    let is_stock = pattern!(concat!(
        r"(?i)\b(api|reference|usage|examples?|introduction|overview|contents|quick ?start|getting started",
        r"|notes?|see also|class(es)?|functions|methods|utilities|docstrings?|documentation)\b|\?|^$"
    ));
    !is_stock.is_match(heading)
}

/// An entry without the numbers of its issues and the names of its authors.
fn without_credits(entry: &str) -> String {
    let credits = pattern!(
        r"(?is)\s*([(\[]?(\w*#\d+|:(issue|pr|user|gh\w*):|`#|@\w)|\(?\b(thanks|patch by|contributed by|by\s+(@|:user:))\b).*"
    );
    let entry = credits.replace(entry, "");
    let unclosed = pattern!(r"\s*\([^)]*$|[;,]$");
    unclosed.replace(&entry, "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sought(module: Option<&str>) -> Sought<'_> {
        Sought {
            topic: "emphasis",
            module,
            names: BTreeMap::from([("scan_delimiters", 30), ("pair_up", 20)]),
        }
    }

    #[test]
    fn the_section_of_a_feature_beats_one_that_only_mentions_it() {
        let readme =
            "# Kit\n\nCall `pair_up()` for fun.\n\n## Links\n\nSee `link`, `href` and `pair_up`.\n";
        let page =
            "Bold and italic text\n====\n\n.. automodule:: kit.emphasis\n\nStars make text bold.\n";
        let tree = Tree::of(&[("README.md", readme), ("docs/stars.rst", page)]);
        let found = section_on(&tree, &sought(Some("kit.emphasis"))).unwrap();
        assert_eq!(found.heading.as_deref(), Some("Bold and italic text"));
        assert_eq!(found.passage.unwrap().paragraphs, ["Stars make text bold."]);

        let found = section_on(&tree, &sought(None)).unwrap();
        assert_eq!(found.heading, None);
        assert_eq!(
            found.passage.unwrap().paragraphs,
            ["Call `pair_up()` for fun."]
        );
    }

    #[test]
    fn a_page_of_errors_describes_only_errors() {
        let page = "# Bad emphasis errors\n\nYou called `pair_up` twice.\n";
        let tree = Tree::of(&[("docs/errors/usage.md", page)]);
        assert!(section_on(&tree, &sought(None)).is_none());
        let errors = Sought {
            topic: "errors",
            ..sought(None)
        };
        assert!(section_on(&tree, &errors).is_some());
    }

    #[test]
    fn news_are_announcements_without_people_and_issue_numbers() {
        let log = "- Fix `pair_up` on tabs.\n- Add `link`, like `pair_up`.\n- Add :func:`pair_up`, which\n  \
                   matches stars. (#12, thanks to A. Person)\n";
        let news = news_of(&Tree::of(&[("CHANGES.rst", log)]), &sought(None)).unwrap();
        assert_eq!(news.paragraphs, ["Add `pair_up`, which matches stars."]);
    }
}
