//! What is settled before anything is built: the project's folder, the day and the interpreter.

use anyhow::Result;
use jiff::civil::{Date, date};

use crate::base::fault::fail;
use crate::base::tree::Tree;
use crate::config;
use crate::environment::Toolbox;
use crate::environment::interpreter::Interpreter;
use crate::language::python::declared;
use crate::source::{Snapshot, license};

/// The earliest day that dependencies are resolved for. Before it, pytest and many wheels did not
/// work on the oldest supported Python.
const EARLIEST: Date = date(2020, 6, 1);

pub struct Basis {
    /// The workspace: the project's folder if its tests are there, else the whole source.
    pub tree: Tree,
    /// The project's folder.
    pub packaging: Tree,
    pub date: Date,
    pub(super) python: Interpreter,
}

impl Basis {
    pub fn of(tools: &Toolbox, snapshot: &Snapshot, given: &config::Environment) -> Result<Self> {
        let source_tree = &snapshot.tree;
        let folder = given.folder.given().map_or_else(
            || declared::project_folder(source_tree),
            |folder| as_folder(folder),
        );
        let packaging = source_tree.below(&folder);
        if !packaging.paths().any(|path| path.ends_with(".py")) {
            if folder.is_empty() {
                fail!(
                    Unsuitable,
                    "it has no Python files; choose a Python project"
                )
            } else {
                fail!(
                    Unsuitable,
                    "it has no Python files in {folder}; set [environment] folder"
                )
            }
        }
        let mut tree = source_tree.clone();
        if !folder.is_empty() && declared::count_tests(source_tree, &folder) > 0 {
            let license_files = license::detect(source_tree).files;
            tree = source_tree.filter(|path| {
                !path.contains('/') && license_files.iter().any(|file| file == path)
            });
            tree.graft("", &packaging);
        }
        let date = given
            .date
            .given()
            .map_or(Ok(snapshot.date.max(EARLIEST)), |day| day.parse())?;
        let minors = match given.python.given() {
            Some(version) => vec![version[2..].parse()?],
            None => declared::pythons(&packaging, date),
        };
        if minors.is_empty() {
            fail!(
                Unsuitable,
                "it allows no Python from 3.8 to 3.13; to try one anyway, set [environment] python"
            );
        }
        Ok(Self {
            tree,
            packaging,
            date,
            python: tools.interpreters.choose(&minors, tools)?,
        })
    }

    pub fn minor(&self) -> u8 {
        self.python
            .version
            .split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok())
            .unwrap_or_default()
    }
}

/// A path as the prefix of what lies in it: empty, or ending in `/`.
pub fn as_folder(path: &str) -> String {
    path.split('/')
        .filter(|part| !["", "."].contains(part))
        .map(|part| format!("{part}/"))
        .collect()
}
