//! What the kind `change` needs of a language.
//!
//! A [`Language`](super::Language) sorts files by their [`Role`], and builds a [`Workshop`] for a
//! stretch of the history. That makes one [`Comparison`] for each change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use regex::Regex;

use super::Breakage;
use super::interfaces::{Module, Wording};
use crate::base::patch::Difference;
use crate::base::tree::Tree;
use crate::source::Snapshot;
use crate::task::{Checks, GradedTests, Standard, Stop};

/// What a file is to a project, as far as its path tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    /// A file among the sources that they may read.
    Data,
    /// Tests, with their helpers and their data.
    Test,
    /// A file from which the environment is built.
    Build,
    /// Code that is compiled with the environment, so that no submission could change it.
    Compiled,
    Other,
}

/// How a language spells what an edit can tell in a single line.
#[derive(Clone, Copy)]
pub struct LineForms {
    /// A definition at the top level. Its group is the name.
    pub definition: &'static Regex,
    /// An import. Its group is the part of the path in which the package's name may stand.
    pub import: &'static Regex,
    /// The start of a test.
    pub test: &'static Regex,
}

impl LineForms {
    /// The words of an import that may be the name of a package.
    pub fn imported_words<'l>(&self, line: &'l str) -> Vec<&'l str> {
        let path = self.import.captures(line).and_then(|found| found.get(1));
        path.map_or(Vec::new(), |path| path.as_str().split(['.', '/']).collect())
    }
}

/// A function, or a type with functions in it.
#[derive(Clone)]
pub struct Definition {
    pub name: String,
    /// The name with those of the types around it.
    pub qualified: String,
    /// Its whole lines.
    pub span: Range<usize>,
    /// A function's code, without its signature and its documentation.
    pub body: Option<Range<usize>>,
}

/// A project's environment at one time, which serves the changes around that time.
pub trait Workshop<'a>: Send + Sync {
    /// Runs the tests that are near a change on both of its sides.
    fn compare(
        &self,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Box<dyn Comparison<'a> + '_>, Stop>;
}

/// One change, and what its tests do with and without it. The methods are in the order of their
/// use. `solved` is always the workspace with the change, or with a part of it.
pub trait Comparison<'a> {
    /// The project before the change.
    fn workspace(&self) -> &Tree;

    /// The workspace with all of the change but for its tests.
    fn solved(&self) -> &Tree;

    /// The tests' files after the change.
    fn test_files(&self) -> &Tree;

    /// The tests that run changed code and fail without it, and those that pass on both sides.
    fn breakage(&self) -> &Breakage;

    /// The functions that the failing tests run, each by its file and its qualified name.
    fn functions_run(&self) -> BTreeSet<(String, String)>;

    /// Whether all the tests of the breakage pass.
    fn passes(&self, solved: &Tree) -> Result<bool>;

    /// The tests that cannot grade the solution fairly, each with the reason.
    fn unfit_tests(&self, solution: &Difference) -> Result<BTreeMap<String, String>>;

    /// Describes functions and types of `solved`, each given by its file and its qualified name.
    fn describe(&self, solved: &Tree, shown: &BTreeSet<(String, String)>) -> Result<Vec<Module>>;

    fn finish(&self, tests: &GradedTests) -> Result<Finished<'a>>;
}

/// The parts of a change's draft that depend on the language.
pub struct Finished<'a> {
    pub checks: Checks<'a>,
    pub standard: Standard,
    pub wording: Wording,
    /// What runs the project's tests.
    pub test_command: String,
}

/// The definitions of a file that are new in `after`, or not as they were.
pub fn changed_definitions(
    definitions: impl Fn(&[u8]) -> Vec<Definition>,
    before: &Tree,
    after: &Tree,
    path: &str,
) -> Vec<Definition> {
    let (old, new) = (
        before.bytes(path).unwrap_or_default(),
        after.bytes(path).unwrap_or_default(),
    );
    let earlier = definitions(old);
    let mut later = definitions(new);
    later.retain(|own| {
        let text = new[own.span.clone()].trim_ascii_end();
        !earlier.iter().any(|was| {
            was.qualified == own.qualified && old[was.span.clone()].trim_ascii_end() == text
        })
    });
    later
}

/// `before`, with these files as `after` has or lacks them.
pub fn carried_over<'p>(
    before: &Tree,
    after: &Tree,
    paths: impl IntoIterator<Item = &'p str>,
) -> Tree {
    let mut tree = before.clone();
    for path in paths {
        match after.entry(path) {
            Some(entry) => tree.insert(path, entry.mode, &entry.bytes),
            None => tree.remove(path),
        }
    }
    tree
}
