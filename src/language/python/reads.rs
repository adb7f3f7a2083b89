//! What the stable tests read: files of the workspace, and the doctests of its modules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Reads {
    pub files: BTreeMap<String, Readers>,
    /// The doctests of each module, by its name.
    pub doctests: BTreeMap<String, Doctests>,
}

/// The tests and modules that open one file.
#[derive(Default, Serialize, Deserialize)]
pub struct Readers {
    /// Test functions, by their ids without the case. The empty id stands for the run as a whole.
    pub tests: BTreeSet<String>,
    /// The path and line of each statement that opens it while its module is imported.
    pub imports: BTreeSet<(String, usize)>,
    /// The files whose code was running at the time.
    pub through: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Doctests {
    pub path: String,
    /// The test functions that run them. The empty id stands for pytest's own collection.
    pub tests: BTreeSet<String>,
    /// Each docstring that has examples, after the full name of its owner.
    pub docstrings: Vec<(String, String)>,
}
