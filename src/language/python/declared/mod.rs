//! What a Python repository declares: its interpreters, its build backend, and what its tests need.
//!
//! Everything here reads a [`Tree`](crate::base::tree::Tree) and nothing else. No code is run, and
//! no line that could choose a registry, a URL or a path comes out.

mod build;
mod catalogue;
mod django;
mod folder;
mod groups;
mod imports;
mod layout;
mod lists;
mod needs;
mod poetry;
mod project;
mod pytest;
mod scripts;
mod setup_py;
#[cfg(test)]
mod tests;
mod tools;
mod tox;
mod versions;

pub use build::build_system;
pub use catalogue::{is_run_time_need, locked_versions, plugin_with, provider};
pub use folder::{count_tests, is_packaged, project_folder};
pub use imports::{is_imported, provides};
pub use layout::{is_aside, is_in_plain_test_folder, is_in_test_folder, is_vendored};
pub use needs::{TestNeeds, test_needs};
pub use tox::is_reserved_variable;
pub use versions::pythons;

use super::syntax;
use crate::base::text::pattern;
