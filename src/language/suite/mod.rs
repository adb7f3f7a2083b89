//! The languages whose libraries are tested by a runner of their own. Each is a folder here, and a module of
//! `runtime/taskmine_suite`. docs/adding-a-language.md says what it must give.

pub mod checks;
pub mod location;
pub mod runner;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::location::TestLocation;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::graph::Role;
use crate::language::syntax;
use crate::language::syntax::{Code, File, Function, Syntax};

const ALL: [&dyn Ecosystem; 2] = [&super::javascript::Node, &super::rust::Cargo];
pub const SUPPORTED: &str = "Python, JavaScript, TypeScript and Rust";

pub trait Ecosystem: Sync {
    /// The file that marks a project's folder.
    fn manifest(&self) -> &'static str;

    fn languages(&self) -> &'static [&'static str];

    fn read(&self, tree: &Tree) -> Result<Project>;

    /// Nothing for a function that cannot become a stub.
    fn describe(&self, file: &File, function: &Function) -> Option<Standing>;

    /// The tests and groups of tests in a file, in the order of the text.
    fn sites(&self, file: &File) -> Vec<TestLocation>;

    /// What the grader lays over a submission, and what it adds to the end of source files.
    fn hidden(&self, project: &Project, tree: &Tree) -> (Tree, BTreeMap<String, String>);

    /// An expression that notes a mark in the trace.
    fn note(&self, mark: &str) -> String;

    /// A condition that holds while the variable `TASKMINE_ON` has this value.
    fn switch(&self, name: &str) -> String;

    /// Each stub's name, and what the function returns under it.
    fn stubs(&self, file: &File, function: &Function) -> Vec<(&'static str, String)>;

    /// An expression that fails as the call of a function does that a `library` submission lacks or has not written.
    fn missing_function(&self) -> Option<&'static str> {
        None
    }

    /// Lets a tree with stubs or probes pass the project's own lints. No line may move.
    fn relax_lints(&self, tree: &mut Tree, has_probes: bool);

    /// Takes a test that does not compile out of the grader's files. False if the place is in none that can go.
    fn give_up(&self, _tests: &mut Tree, _path: &str) -> bool {
        false
    }
}

pub struct Project {
    pub language: &'static str,
    /// Without built output.
    pub tree: Tree,
    /// A manifest that names what the tests need, and no more.
    pub dependencies: Tree,
    /// Debian's.
    pub packages: Vec<String>,
    pub suite: Suite,
    /// What the grader puts back: tests, their data, and configuration.
    pub test_paths: BTreeSet<String>,
    /// The files of real code.
    pub sources: BTreeSet<String>,
    /// Whole files outside the test paths that serve the tests. The grader gives the tests copies of its own.
    pub helpers: BTreeSet<String>,
    /// For the agent. `{file}` stands for a test file.
    pub command: String,
}

/// The part of `plan.json` that the runner reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Suite {
    pub runner: String,
    pub arguments: Vec<String>,
    /// Those that are run. An id starts with one of them and `::`.
    pub files: Vec<String>,
    /// Tests that the grader adds to the end of source files.
    pub appended: BTreeMap<String, String>,
    /// The tests' own items in each source file, which the grader puts in the place of the submission's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub helpers: BTreeMap<String, String>,
    /// A pattern of the paths at which a submission's own files are discarded.
    pub discarded: String,
}

pub struct Standing {
    /// Its class or type, if it has one.
    pub owner: Option<String>,
    pub role: Role,
}

impl Project {
    pub fn is_of_tests(&self, path: &str) -> bool {
        self.test_paths.contains(path)
    }
}

pub fn of_language(language: &str) -> Option<&'static dyn Ecosystem> {
    ALL.into_iter().find(|it| it.languages().contains(&language))
}

pub fn is_of_language(path: &str, ecosystem: &dyn Ecosystem) -> bool {
    Syntax::of(path).is_some_and(|it| ecosystem.languages().contains(&&*it.name))
}

/// Whether a file is real code by its path alone. One that real code loads is so too, whatever its name.
pub fn is_usual_source(path: &str) -> bool {
    let is_aside = pattern!(r"(?i)(^|/)(bench\w*|perf|fuzz|scripts?|tools)/|\.config\.\w+$|^(bench|example)\w*\.\w+$");
    syntax::is_source(path) && !is_aside.is_match(path)
}

/// Each ecosystem's outermost projects, by their folders, which are empty or end in `/`.
pub fn find(tree: &Tree, wanted: Option<&str>) -> Vec<(&'static dyn Ecosystem, String)> {
    let is_aside = pattern!(
        r"(?i)(^|/)(\.|node_modules|docs?/|examples?/|tests?/|fixtures?/|vendor/|website/|bench(es|marks?|marking)?[/_-]|fuzz(ers?|ing)?[/_-])"
    );
    let mut found = Vec::new();
    for ecosystem in ALL {
        let folders = tree.paths().filter_map(|path| path.strip_suffix(ecosystem.manifest()));
        let folders: Vec<_> =
            folders.filter(|it| (it.is_empty() || it.ends_with('/')) && !is_aside.is_match(it)).collect();
        let is_outermost = |own: &&&str| !folders.iter().any(|other| other != *own && own.starts_with(other));
        let is_wanted = |own: &&&str| wanted.is_none_or(|it| own.trim_end_matches('/') == it.trim_matches('/'));
        found.extend(
            folders.iter().filter(is_outermost).filter(is_wanted).take(4).map(|it| (ecosystem, (*it).to_owned())),
        );
    }
    found
}

/// The functions that can be cut: those with a name, outside tests and outside any other with a name.
pub fn units(ecosystem: &dyn Ecosystem, code: &Code) -> Vec<(usize, Standing)> {
    let (mut units, mut outer) = (Vec::new(), None);
    for (number, function) in code.functions.iter().enumerate().filter(|(_, it)| !it.name.is_empty()) {
        if outer.is_none_or(|outer| !code.is_within(number, outer)) {
            outer = Some(number);
            units.extend(ecosystem.describe(code.file_of(number), function).map(|it| (number, it)));
        }
    }
    units
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_beyond_the_first_few_can_be_named() {
        let paths = ["a", "b", "c", "d", "e"].map(|it| format!("{it}/package.json"));
        let tree = Tree::of(&paths.each_ref().map(|path| (path.as_str(), "{}")));
        let folders = |wanted| Vec::from_iter(find(&tree, wanted).into_iter().map(|it| it.1));
        assert_eq!(folders(None), ["a/", "b/", "c/", "d/"]);
        assert_eq!(folders(Some("e")), ["e/"]);
    }
}
