//! Where a project's tests are, and what pytest must be told to find them and nothing else.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::pattern;
use super::pytest::Config;
use crate::base::tree::Tree;

pub struct Layout<'a> {
    /// The test modules, with the `conftest.py` files and helpers around them.
    pub files: Vec<&'a str>,
    pub pytest_args: Vec<String>,
}

impl<'a> Layout<'a> {
    pub fn find(tree: &'a Tree, config: &Config) -> Self {
        let testpaths = globs(config.words("testpaths").iter().map(|path| anchored(path)));
        let mut visited = visited(tree, config);
        // pytest starts from the root when no test path exists.
        let has_testpaths = visited.iter().any(|path| matches(&testpaths, path));
        visited.retain(|path| !has_testpaths || matches(&testpaths, path));
        let (aside, own): (Vec<_>, Vec<_>) = visited
            .into_iter()
            .partition(|path| !has_testpaths && is_aside(path));

        let mut pytest_args = Vec::new();
        let patterns = test_file_patterns(tree, config, &own, &mut pytest_args);
        let mut tests = collected(&own, &patterns);
        let tests_aside = collected(&aside, &patterns);
        if tests.is_empty() {
            tests = tests_aside;
        } else if !tests_aside.is_empty()
            || aside.iter().any(|path| file_name(path) == "conftest.py")
        {
            // Naming the tests' folders keeps pytest out of examples and benchmarks.
            let top_folders: BTreeSet<_> = tests
                .iter()
                .filter_map(|path| path.split('/').next())
                .collect();
            pytest_args.extend(top_folders.into_iter().map(as_path_argument));
        }
        Self {
            files: with_support_files(tree, &tests),
            pytest_args,
        }
    }
}

/// A path's folder, which is empty or ends in `/`, and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub fn file_name(path: &str) -> &str {
    let (_, name) = split(path);
    name
}

pub fn is_in_test_folder(path: &str) -> bool {
    pattern!(r"(?i)(^|/)(\w*_|unit)?(tests?|testing|testsuite|specs?)/").is_match(path)
}

/// Like [`is_in_test_folder`], without the names that real packages have too, such as `testing` or
/// `api_spec`.
pub fn is_in_plain_test_folder(path: &str) -> bool {
    pattern!(r"(?i)(^|/)(test|(\w*_|unit)?tests|testsuite)/").is_match(path)
}

/// Whether a file belongs to what is kept beside a project, such as its documentation.
pub fn is_aside(path: &str) -> bool {
    pattern!(concat!(
        r"(?i)^(docs?(_src)?|documentation|examples?|samples?|demos?|tutorials?|notebooks?|(asv_)?bench(mark(s|ing)?|es)?",
        r"|perf|performance|profiling|fuzz(ing)?|scripts?|tools|contrib|_?vendor(ed)?|third_?party)/"
    ))
    .is_match(path)
}

/// Whether a file is of another project's, which this one carries a copy of.
pub fn is_vendored(path: &str) -> bool {
    pattern!(r"(^|/)_?(vendor(ed)?|third_?party)/").is_match(path)
}

/// The Python files that pytest passes on its way down from the root.
fn visited<'a>(tree: &'a Tree, config: &Config) -> Vec<&'a str> {
    let mut folders = config.words("norecursedirs");
    if folders.is_empty() {
        folders = [
            "*.egg",
            ".*",
            "_darcs",
            "build",
            "dist",
            "node_modules",
            "venv",
        ]
        .map(str::to_owned)
        .into();
    }
    let ignored = config
        .option("--ignore")
        .into_iter()
        .map(|path| anchored(&path));
    let skipped = globs(
        folders
            .iter()
            .map(|folder| format!("{}/", folder.trim_end_matches('/')))
            .chain(ignored),
    );
    tree.paths()
        .filter(|path| path.ends_with(".py") && !matches(&skipped, path))
        .collect()
}

/// The patterns of test modules. If the configured ones find none, the files with tests are named
/// in `pytest_args`.
fn test_file_patterns(
    tree: &Tree,
    config: &Config,
    paths: &[&str],
    pytest_args: &mut Vec<String>,
) -> Vec<String> {
    let mut patterns = config.words("python_files");
    if patterns.is_empty() {
        patterns = vec!["test_*.py".into(), "*_test.py".into()];
    }
    if !collected(paths, &patterns).is_empty() {
        return patterns;
    }
    let missed: Vec<_> = paths
        .iter()
        .copied()
        .filter(|path| holds_tests(tree, path))
        .collect();
    if !missed.is_empty()
        && let Ok(list) = shlex::try_join(missed.iter().copied())
    {
        pytest_args.extend(["-o".into(), format!("python_files={list}")]);
        return missed.into_iter().map(str::to_owned).collect();
    }
    patterns
}

/// The test modules, with the `conftest.py` files above them and the helpers beside them.
fn with_support_files<'a>(tree: &'a Tree, tests: &[&'a str]) -> Vec<&'a str> {
    let folders: BTreeSet<_> = tests
        .iter()
        .map(|path| split(path))
        .map(|(folder, _)| folder)
        .collect();
    let is_support = |path: &&str| match split(path) {
        (folder, "conftest.py") => folders.iter().any(|below| below.starts_with(folder)),
        (folder, name) => {
            name.ends_with(".py") && folders.contains(folder) && is_in_test_folder(path)
        }
    };
    let files: BTreeSet<_> = tree
        .paths()
        .filter(is_support)
        .chain(tests.iter().copied())
        .collect();
    files.into_iter().collect()
}

/// Keeps pytest from taking a path for an option or a file of arguments.
fn as_path_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) {
        format!("./{path}")
    } else {
        path.to_owned()
    }
}

fn collected<'a>(paths: &[&'a str], names: &[String]) -> Vec<&'a str> {
    let names = globs(names.iter().map(|name| format!("**/{name}")));
    paths
        .iter()
        .copied()
        .filter(|path| names.matched(path, false).is_ignore())
        .collect()
}

fn holds_tests(tree: &Tree, path: &str) -> bool {
    let name = file_name(path);
    let is_placed =
        is_in_test_folder(path) || pattern!(r"(?i)^test|(^|_|unit)tests?\.py$").is_match(name);
    is_placed
        && !pattern!(r"(?i)^(conftest|__main__|perf|bench)").is_match(name)
        && tree
            .text(path)
            .is_some_and(|text| pattern!(r"(?m)^\s*(async\s+)?def\s+test").is_match(&text))
}

fn anchored(path: &str) -> String {
    format!("/{}", path.trim_start_matches("./").trim_end_matches('/'))
}

fn globs(patterns: impl Iterator<Item = String>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        // A pattern that does not parse matches nothing.
        let _ = builder.add_line(None, &pattern);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn matches(globs: &Gitignore, path: &str) -> bool {
    globs
        .matched_path_or_any_parents(path.trim_start_matches('/'), false)
        .is_ignore()
}
