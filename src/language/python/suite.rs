//! The files of a test suite: which they are, and where each test is defined.

use std::collections::BTreeSet;

use super::code::{Code, PieceId};
use super::declared::is_in_test_folder;
use super::outline::Kind;
use super::probe::{Trace, TracedTest};
use crate::tree::Tree;

const RUNNER_SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg", "pyproject.toml"];

pub struct Suite {
    /// Folders that hold nothing but tests and their data. Each ends in `/`.
    pub folders: BTreeSet<String>,
    /// Everything that the grader puts back: tests, fixtures, data and the runner's settings.
    pub files: BTreeSet<String>,
}

impl Suite {
    pub fn find(tree: &Tree, trace: &Trace, opened: &BTreeSet<String>, shipped: &BTreeSet<String>) -> Self {
        // A shipped module whose only tests are doctests is source.
        let holders = trace.tests.iter().filter(|test| test.is_function || !shipped.contains(&test.file));
        let holders: BTreeSet<_> = holders.map(|test| test.file.as_str()).collect();
        let test_folder = |path: &&str| {
            let mut folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
            folders.find(|folder| is_in_test_folder(folder)).map(str::to_owned)
        };
        let folders: BTreeSet<_> = holders.iter().filter_map(test_folder).collect();
        // What the tests read or import from outside the project's packages is theirs too.
        let packages: BTreeSet<_> =
            shipped.iter().filter_map(|path| path.rsplit_once('/')).map(|split| split.0).collect();
        let is_support = |path: &str| {
            let is_packaged =
                shipped.contains(path) || path.match_indices('/').any(|(slash, _)| packages.contains(&path[..slash]));
            !is_packaged && (opened.contains(path) || trace.modules.contains_key(path))
        };
        let belongs = |path: &&str| {
            holders.contains(path)
                || is_support(path)
                || folders.iter().any(|folder| path.starts_with(folder))
                || is_runner_settings(path)
                || path.rsplit('/').next() == Some("conftest.py")
        };
        Self { files: tree.paths().filter(belongs).map(Into::into).collect(), folders }
    }

    /// The Python files that are not the suite's.
    pub fn sources(&self, tree: &Tree) -> Tree {
        tree.filter(|path| path.ends_with(".py") && !self.files.contains(path))
    }

    /// The function to remove in order to hide a test. A doctest or a generated test has none.
    pub fn definition(&self, code: &Code, test: &TracedTest) -> Option<PieceId> {
        let is_it = |id: &PieceId| code.piece(*id).name == test.name;
        let traced = test.definition.as_ref().and_then(|(path, line)| code.function_at(path, *line)).filter(is_it);
        // A decorator may have hidden where the function came from.
        let qualified = [classes(test), vec![&test.name]].concat().join(".");
        let by_name = || {
            let pieces = code.pieces_of(code.number(&test.file)?);
            pieces.filter(|(_, it)| it.kind == Kind::Function && it.qualified == qualified).last().map(|(id, _)| id)
        };
        let can_go = |id: &PieceId| code.piece(*id).is_loose && self.files.contains(&code.files[id.file].path);
        traced.or_else(by_name).filter(|id| test.is_function && can_go(id))
    }
}

pub fn is_runner_settings(path: &str) -> bool {
    RUNNER_SETTINGS.contains(&path)
}

/// Settings of the runner that say how the project is built, too.
pub fn is_packaging(path: &str) -> bool {
    ["setup.cfg", "pyproject.toml"].contains(&path)
}

/// The classes around a test, outermost first. Its id is only read here, to group tests; it is never rebuilt.
pub fn classes(test: &TracedTest) -> Vec<&str> {
    let without_case = test.id.strip_prefix(&test.file).unwrap_or_default().split('[').next().unwrap_or_default();
    let mut parts: Vec<_> = without_case.split("::").skip(1).collect();
    parts.pop();
    parts
}
