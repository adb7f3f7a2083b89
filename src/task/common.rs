//! Archives that many tasks of a source have in common, byte for byte, so that a set can link them.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;

use crate::base::sync::Hold as _;
use crate::base::tree::Tree;

/// The project from which tasks differ in a few files each.
pub struct Common {
    project: Tree,
    /// Each archive that has been packed, by the digest of its files.
    packed: Mutex<HashMap<String, Vec<u8>>>,
}

impl Common {
    pub fn new(project: Tree) -> Self {
        Self {
            project,
            packed: Mutex::default(),
        }
    }

    pub fn project(&self) -> &Tree {
        &self.project
    }

    pub(super) fn archive(&self, files: &Tree) -> Result<Vec<u8>> {
        let key = files.digest();
        if let Some(archive) = self.packed.hold().get(&key) {
            return Ok(archive.clone());
        }
        let archive = files.to_tar_gz()?;
        self.packed.hold().insert(key, archive.clone());
        Ok(archive)
    }

    /// The common part of a workspace, and the task's own files that go over it. The common part
    /// lacks the files that the solution changes, so no layer of an image holds the right code.
    pub(super) fn split(&self, workspace: &Tree, solved: &Tree) -> (Tree, Tree) {
        let is_given =
            |path: &str| workspace.contains(path) && workspace.entry(path) == solved.entry(path);
        let common = self.project.filter(is_given);
        let own = workspace.filter(|path| common.entry(path) != workspace.entry(path));
        (common, own)
    }
}
