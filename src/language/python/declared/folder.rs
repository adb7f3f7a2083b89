//! Finds a project that is not at the root of its repository.

use super::layout::{file_name, is_aside, is_in_plain_test_folder, split};
use super::pattern;
use super::project::Project;
use crate::base::tree::Tree;

const MAX_DEPTH: usize = 3;

pub fn is_packaged(tree: &Tree) -> bool {
    Project::read(tree).is_packaged()
}

/// The folder of the project: empty for the root, else ending in `/`. Of several, the one with the
/// most tests is taken.
pub fn project_folder(tree: &Tree) -> String {
    if is_packaged(tree) {
        return String::new();
    }
    let folders = packaged_folders(tree);
    let code: Vec<_> = tree
        .paths()
        .filter(|path| path.ends_with(".py") && !is_aside(path) && !is_test(path))
        .collect();
    let files_in = |folder: &str| code.iter().filter(|path| path.starts_with(folder)).count();
    let is_in_a_project = |path: &str| folders.iter().any(|folder| path.starts_with(folder));
    let files_outside = code.iter().filter(|path| !is_in_a_project(path)).count();
    // Reversed, so that the first of equals wins.
    match folders
        .iter()
        .rev()
        .max_by_key(|folder| (count_tests(tree, folder), files_in(folder)))
    {
        Some(&best) if files_in(best) > files_outside => best.to_owned(),
        _ => String::new(),
    }
}

fn packaged_folders(tree: &Tree) -> Vec<&str> {
    let mut folders = Vec::new();
    for (folder, name) in tree.paths().map(split) {
        let depth = folder.matches('/').count();
        if ["pyproject.toml", "setup.py"].contains(&name)
            && (1..=MAX_DEPTH).contains(&depth)
            && !is_aside(folder)
            && !is_in_plain_test_folder(folder)
            && is_packaged(&tree.below(folder))
        {
            folders.push(folder);
        }
    }
    folders
}

pub fn count_tests(tree: &Tree, folder: &str) -> usize {
    tree.paths()
        .filter_map(|path| path.strip_prefix(folder))
        .filter(|path| path.ends_with(".py") && is_test(path))
        .count()
}

fn is_test(path: &str) -> bool {
    is_in_plain_test_folder(path) || pattern!(r"^test.*\.py$|_test\.py$").is_match(file_name(path))
}
