//! What a grader takes from the original project, beside its test files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Originals {
    pub helpers: Vec<HelperModule>,
    /// For each source module, the docstrings that are run as tests, each after the full name of its owner.
    pub doctests: BTreeMap<String, Vec<(String, String)>>,
    /// For each test, the numbers of the subtests that may skip. With `None`, any may.
    pub skipped_subtests: Option<BTreeMap<String, Vec<usize>>>,
}

/// The parts of one source file that belong to the tests.
#[derive(Clone, Serialize, Deserialize)]
pub struct HelperModule {
    pub path: String,
    pub module: String,
    /// The file with only the helpers and their imports, each on its own lines.
    pub text: String,
    /// What the text defines for the module, such as `assert_same` or `Table.assert_sorted`.
    pub names: Vec<String>,
    /// What the text takes from the rest of the file.
    pub borrowed: Vec<String>,
}

impl Originals {
    /// Whether a line, counted from 1, is one that the tests never take from a submission.
    pub fn replace_line(&self, path: &str, line: usize) -> bool {
        let mut texts = self.helpers.iter().filter(|helpers| helpers.path == path).map(|helpers| &helpers.text);
        texts.any(|text| text.lines().nth(line.saturating_sub(1)).is_some_and(|own| !own.is_empty()))
    }
}
