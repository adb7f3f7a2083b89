//! Which versions of Python suit a project.

use jiff::civil::Date;
use pep440_rs::Version;
use toml::Value;

use super::project::{Project, at, strings};
use super::{pattern, poetry, tox};
use crate::base::tree::Tree;
use crate::config::requirement::{commas, specifier};

/// The minor versions of Python 3 that the project allows, best first: the newest that it claims to
/// support and that was settled at `date`, then the older ones, then the newer ones.
pub fn pythons(tree: &Tree, date: Date) -> Vec<u8> {
    let project = Project::read(tree);
    let ranges = ranges(&project);
    let mut allowed: Vec<u8> = (OLDEST..=NEWEST)
        .filter(|&minor| allows(&ranges, minor))
        .collect();
    if allowed.is_empty() {
        // A range such as `==3.11.4` still tells which minor version is meant.
        allowed.extend(
            (OLDEST..=NEWEST).filter(|&minor| (0..30).any(|patch| contains(&ranges, minor, patch))),
        );
    }
    // 3.8 came out in October 2019 and one more each October. Wheels have caught up by the new
    // year.
    let settled = u8::try_from((date.year() - 2012).clamp(0, NEWEST.into())).unwrap_or(NEWEST);
    let claims = claims(&project)
        .into_iter()
        .filter(|minor| *minor < OLDEST || allowed.contains(minor));
    let best = claims
        .filter(|&minor| minor <= settled)
        .max()
        .unwrap_or(settled);
    allowed.sort_by_key(|&minor| (minor > best, minor.abs_diff(best)));
    allowed
}

/// Whether one of the PEP 440 `ranges` holds the latest patch release of a minor version.
pub fn allows(ranges: &[String], minor: u8) -> bool {
    contains(ranges, minor, 99)
}

const OLDEST: u8 = 8;
const NEWEST: u8 = 13;

fn contains(ranges: &[String], minor: u8, patch: u64) -> bool {
    let version = Version::new([3, minor.into(), patch]);
    ranges.iter().any(|range| {
        commas(range)
            .filter_map(specifier)
            .all(|clause| clause.contains(&version))
    })
}

fn ranges(project: &Project) -> Vec<String> {
    let get = |path| at(&project.pyproject, path).and_then(Value::as_str);
    match (
        get("project.requires-python"),
        get("tool.poetry.dependencies.python"),
    ) {
        (Some(range), _) => vec![range.to_owned()],
        (None, Some(constraint)) => poetry::ranges(constraint),
        (None, None) => vec![project.setuptools("options", "python_requires").join(",")],
    }
}

/// The minor versions that the classifiers or tox name.
fn claims(project: &Project) -> Vec<u8> {
    let mut classifiers = project.setuptools("metadata", "classifiers");
    classifiers.extend(project.setuptools("metadata", "classifier"));
    for path in [
        "project.classifiers",
        "tool.poetry.classifiers",
        "tool.flit.metadata.classifiers",
    ] {
        classifiers.extend(
            strings(at(&project.pyproject, path))
                .into_iter()
                .map(str::to_owned),
        );
    }
    let minor = |line: &String| {
        pattern!(r"(?i)Python\s*::\s*3\.(\d+)").captures(line)?[1]
            .parse()
            .ok()
    };
    classifiers
        .iter()
        .filter_map(minor)
        .chain(tox::Tox::read(project).minors())
        .collect()
}
