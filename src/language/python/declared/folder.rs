//! Finds a project that is not at the root of its repository.

use super::layout::{is_aside, is_in_plain_test_folder, split};
use super::pattern;
use super::project::Project;
use crate::base::tree::Tree;

const MAX_DEPTH: usize = 3;

pub fn is_packaged(tree: &Tree) -> bool {
    Project::read(tree).is_packaged()
}

/// Empty for the root, else ends in `/`. Of several projects, the one with the most tests.
pub fn project_folder(tree: &Tree) -> String {
    if is_packaged(tree) {
        return String::new();
    }
    let manifests = tree.paths().map(split).filter(|(_, name)| ["pyproject.toml", "setup.py"].contains(name));
    let is_near = |folder: &&str| {
        (1..=MAX_DEPTH).contains(&folder.matches('/').count()) && !is_aside(folder) && !is_in_plain_test_folder(folder)
    };
    let folders: Vec<_> =
        manifests.map(|(folder, _)| folder).filter(is_near).filter(|folder| is_packaged(&tree.below(folder))).collect();
    let code = || tree.paths().filter(|path| path.ends_with(".py") && !is_aside(path) && !is_test(path));
    let size = |folder: &str| code().filter(|path| path.starts_with(folder)).count();
    let outside = code().filter(|path| !folders.iter().any(|folder| path.starts_with(folder))).count();
    let best = folders.iter().rev().max_by_key(|folder| (count_tests(tree, folder), size(folder)));
    best.filter(|folder| size(folder) > outside).map_or_else(String::new, |folder| (*folder).to_owned())
}

pub fn count_tests(tree: &Tree, folder: &str) -> usize {
    tree.paths()
        .filter_map(|path| path.strip_prefix(folder))
        .filter(|path| path.ends_with(".py") && is_test(path))
        .count()
}

fn is_test(path: &str) -> bool {
    is_in_plain_test_folder(path) || pattern!(r"^test.*\.py$|_test\.py$").is_match(split(path).1)
}
