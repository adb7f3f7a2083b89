//! Folders for work in progress. Those of a killed process go when the next one starts.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::remove_folder;

/// A folder that is removed when it is dropped.
pub struct Scratch(PathBuf);

/// The scratch folder of one process, locked for as long as that lives.
pub struct ProcessFolder {
    folder: Scratch,
    _alive: File,
}

impl Scratch {
    pub const PREFIX: &str = "work-";

    pub fn inside(parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        Ok(Self(
            tempfile::Builder::new()
                .prefix(Self::PREFIX)
                .tempdir_in(parent)?
                .keep(),
        ))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now goes when the next process starts.
        let _ = remove_folder(&self.0);
    }
}

impl ProcessFolder {
    pub fn open(parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        // Without this lock, a folder that is made and not yet locked would pass for abandoned.
        let parent_lock = fs_err::File::create(parent.with_extension("lock"))?.into_file();
        parent_lock.lock()?;
        let claim = |folder: PathBuf| {
            let alive = File::create(folder.join("alive"))
                .ok()
                .filter(|file| file.try_lock().is_ok())?;
            Some(Self {
                folder: Scratch(folder),
                _alive: alive,
            })
        };
        let abandoned: Vec<_> = fs_err::read_dir(parent)?
            .flatten()
            .filter_map(|entry| claim(entry.path()))
            .collect();
        let folder = Scratch::inside(parent)?;
        let alive = fs_err::File::create(folder.path().join("alive"))?.into_file();
        alive.lock()?;
        parent_lock.unlock()?;
        drop(abandoned);
        Ok(Self {
            folder,
            _alive: alive,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
