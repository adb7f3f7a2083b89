//! The files of a test suite: which they are, and where each test is defined.

use std::collections::BTreeSet;

use super::code::{Code, PieceId};
use super::declared::is_in_plain_test_folder;
use super::folders;
use super::outline::Kind;
use super::probe::{Trace, TracedTest};
use super::reads::{Readers, Reads};
use crate::base::text::pattern;
use crate::base::tree::{Tree, folders_of};
use crate::language::answers::data::{Names, Naming};

const RUNNER_SETTINGS: [&str; 7] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
];

pub struct TestSuite {
    /// Folders that hold nothing but tests and their data. Each ends in `/`.
    pub folders: BTreeSet<String>,
    /// Everything that the grader puts back: tests, fixtures, data and the runner's settings.
    pub files: BTreeSet<String>,
    /// The files that hold tests.
    pub modules: BTreeSet<String>,
}

impl TestSuite {
    /// `passed` has the ids of the tests that pass, and `shipped` the Python files that the project
    /// ships. `untraced` has the test files of a project that is traced in parts.
    pub fn find(
        tree: &Tree,
        trace: &Trace,
        passed: &[String],
        reads: &Reads,
        shipped: &BTreeSet<String>,
        untraced: &BTreeSet<String>,
    ) -> Self {
        let passed: BTreeSet<_> = passed.iter().collect();
        // A shipped module is source if it has only doctests, or functions that merely have the
        // names of tests.
        let makes_test_module = |test: &&TracedTest| {
            let is_real = passed.contains(&test.id) || is_in_plain_test_folder(&test.file);
            !shipped.contains(&test.file) || test.is_function && is_real
        };
        let test_modules: BTreeSet<_> = trace
            .tests
            .iter()
            .filter(makes_test_module)
            .map(|test| test.file.as_str())
            .chain(untraced.iter().map(String::as_str))
            .collect();
        let folders = folders::of_tests(trace, &test_modules, shipped);
        // What the tests read or import from outside the project's packages is theirs too.
        let packages: BTreeSet<_> = shipped
            .iter()
            .filter_map(|path| path.rsplit_once('/'))
            .map(|(folder, _)| folder)
            .collect();
        let is_support = |path: &str| {
            let is_packaged =
                shipped.contains(path) || folders_of(path).any(|folder| packages.contains(folder));
            !is_packaged && (reads.files.contains_key(path) || trace.modules.contains_key(path))
        };
        let belongs = |path: &&str| {
            test_modules.contains(path)
                || is_support(path)
                || folders.iter().any(|folder| path.starts_with(folder))
                || is_runner_settings(path)
                || path.rsplit('/').next() == Some("conftest.py")
        };
        let mut suite = Self {
            files: tree.paths().filter(belongs).map(Into::into).collect(),
            folders,
            modules: test_modules.into_iter().map(Into::into).collect(),
        };
        let data = suite.packaged_data(tree, reads);
        suite.files.extend(data);
        suite
    }

    /// The files among the real code that the tests read, and that this code knows nothing of.
    fn packaged_data(&self, tree: &Tree, reads: &Reads) -> Vec<String> {
        let is_data = |path: &str| {
            tree.contains(path)
                && !self.files.contains(path)
                && !pattern!(r"\.(pyi?|so)$").is_match(path)
        };
        if !reads.files.keys().any(|path| is_data(path)) {
            return Vec::new();
        }
        let in_sources = Names::of_code(&self.sources(tree));
        let in_tests = Names::of_code(&tree.filter(|path| self.files.contains(path)));
        let belongs_to_tests = |(path, readers): &(&String, &Readers)| {
            let by_sources = in_sources.naming(path);
            let by_tests = in_tests.naming(path);
            let is_read_by_tests_alone =
                readers.through.is_subset(&self.files) && by_sources < Naming::Stem;
            is_read_by_tests_alone || by_tests > by_sources && by_sources == Naming::Not
        };
        reads
            .files
            .iter()
            .filter(|(path, _)| is_data(path))
            .filter(belongs_to_tests)
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// The Python files that are not the suite's.
    pub fn sources(&self, tree: &Tree) -> Tree {
        tree.filter(|path| path.ends_with(".py") && !self.files.contains(path))
    }

    /// The function to remove in order to hide a test. A doctest or a generated test has none.
    pub fn definition(&self, code: &Code, test: &TracedTest) -> Option<PieceId> {
        let has_its_name = |id: &PieceId| code.piece(*id).name == test.name;
        let traced = test
            .definition
            .as_ref()
            .and_then(|(path, line)| code.function_at(path, *line))
            .filter(has_its_name);
        // A decorator may have hidden where the function came from.
        let qualified = [classes(test), vec![&test.name]].concat().join(".");
        let by_name = || {
            let pieces = code.pieces_of(code.number(&test.file)?);
            pieces
                .filter(|(_, piece)| piece.kind == Kind::Function && piece.qualified == qualified)
                .last()
                .map(|(id, _)| id)
        };
        let can_go = |id: &PieceId| {
            code.piece(*id).is_removable && self.files.contains(&code.files[id.file].path)
        };
        traced
            .or_else(by_name)
            .filter(|id| test.is_function && can_go(id))
    }
}

pub fn is_runner_settings(path: &str) -> bool {
    RUNNER_SETTINGS.contains(&path)
}

/// Settings of the runner that say how the project is built, too.
pub fn is_packaging(path: &str) -> bool {
    ["setup.cfg", "pyproject.toml"].contains(&path)
}

/// A test's id without its case.
pub fn function_id(test: &TracedTest) -> &str {
    let name = test.id.find("::").unwrap_or(test.id.len());
    test.id[name..]
        .find('[')
        .map_or(&test.id, |case| &test.id[..name + case])
}

/// The classes around a test, outermost first. Its id is only read here, to group tests; it is
/// never rebuilt.
pub fn classes(test: &TracedTest) -> Vec<&str> {
    let without_case = test
        .id
        .strip_prefix(&test.file)
        .unwrap_or_default()
        .split('[')
        .next()
        .unwrap_or_default();
    let mut parts: Vec<_> = without_case.split("::").skip(1).collect();
    parts.pop();
    parts
}
