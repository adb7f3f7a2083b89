//! The parts of a project's manual that are about one feature.

use std::collections::BTreeSet;

use crate::base::text::pattern;
use crate::language::manual::{sections, split_before};

/// Keeps each section that says more of the `wanted` names than of the project's `other` ones.
pub fn excerpt(text: &str, wanted: &BTreeSet<&str>, other: &BTreeSet<&str>) -> String {
    let is_about_it = |section: &&str| {
        let entry = pattern!(
            r"^\.\. (?:py:)?(?:class|function|decorator|data|exception|method):: *(?:\w+\.)*(\w+)"
        );
        if let Some(found) = entry.captures(section) {
            return pattern!(r"\w+")
                .find_iter(&found[0])
                .skip(1)
                .any(|word| wanted.contains(word.as_str()));
        }
        // A name counts only where it is written as code, since many names are plain words too.
        let code = pattern!(r"(\w+)(?:\(|`)").captures_iter(section);
        let names: Vec<_> = code.map(|found| found.extract::<1>().1[0]).collect();
        let among = |set: &BTreeSet<&str>| names.iter().filter(|name| set.contains(*name)).count();
        among(wanted) > among(other)
    };
    sections(text)
        .into_iter()
        .flat_map(entries)
        .filter(is_about_it)
        .collect::<String>()
        .trim()
        .to_owned()
}

/// Sphinx's entry for an object counts as a section of its own.
fn entries(section: &str) -> Vec<&str> {
    let start = pattern!(r"(?m)^\.\. (py:)?(class|function|decorator|data|exception|method)::");
    split_before(section, start.find_iter(section).map(|found| found.start()))
}

#[test]
fn only_the_sections_and_entries_about_the_feature_are_kept() {
    let wanted = BTreeSet::from(["mul"]);
    let other = BTreeSet::from(["add", "sub"]);
    let section = "## Products\n```\n# twice\nmul(2, 1)\n```";
    let markdown = format!("# Calc\nWe mul things.\n{section}\n## All\n`add`, `sub`, `mul`\n");
    assert_eq!(excerpt(&markdown, &wanted, &other), section);
    let entry = ".. function:: calc.mul(a, b)\n\n   Uses `add` and `sub`.";
    let sphinx =
        format!("API\n===\n\n.. function:: add(a, b)\n\n   See `mul`.\n\n{entry}\n\nMore\n----\n");
    assert_eq!(excerpt(&sphinx, &wanted, &other), entry);
}
