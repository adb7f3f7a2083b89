//! What the kind `bug` needs of a language, beyond the graph of its [`Cutter`](super::Cutter).

use anyhow::Result;

use super::interfaces::Wording;
use crate::base::tree::Tree;
use crate::task::Checks;

pub struct ProjectTest {
    pub id: String,
    /// Tests of one group leave the workspace together. One without a group cannot leave.
    pub group: Option<String>,
}

/// A project's tests, as a task with a bug has them.
pub trait TestHost {
    /// The stable tests, in the graph's order.
    fn tests(&self) -> Vec<ProjectTest>;

    /// Whether the project or its tests need a file, so that it has to stay as it is.
    fn needs_file(&self, path: &str) -> bool;

    /// Whether the faults of a file are tried without a compiler that the grader may run on it.
    fn is_compiled_only_when_graded(&self, _path: &str) -> bool {
        false
    }

    /// A grader that runs these tests, and programs in these frames.
    fn grader(&self, tests: &[String], frames: &[&str]) -> Checks<'_>;

    /// Takes the groups of these tests out of a tree, with what only they used.
    fn hide_groups(&self, tree: &mut Tree, tests: &[String]);

    fn wording(&self) -> Wording;

    /// What runs the project's tests. It must not depend on where the bug is.
    fn command_of_tests(&self, workspace: &Tree) -> Result<String>;
}
