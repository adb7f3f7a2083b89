//! A lock beside a folder of the cache. Its users share it, and only who has it alone may remove
//! the folder.

use std::fs::File;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

pub struct Lease {
    pub folder: PathBuf,
    lock: File,
}

impl Lease {
    /// The lock's time is that of the folder's last use.
    pub fn shared(folder: PathBuf) -> Result<Self> {
        fs_err::create_dir_all(folder.parent().unwrap_or(&folder))?;
        loop {
            let lease = Self::open(&folder)?;
            lease.lock.lock_shared()?;
            if lease.is_current() {
                lease.renew();
                return Ok(lease);
            }
        }
    }

    pub fn alone(folder: &Path) -> Option<Self> {
        Self::open(folder)
            .ok()
            .filter(|lease| lease.lock.try_lock().is_ok() && lease.is_current())
    }

    pub fn renew(&self) {
        let _ = self.lock.set_modified(SystemTime::now());
    }

    fn open(folder: &Path) -> Result<Self> {
        let lock = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(folder.with_added_extension("lock"))?;
        Ok(Self {
            folder: folder.to_owned(),
            lock: lock.into_file(),
        })
    }

    /// The lock may have been removed with its folder while it was waited for.
    fn is_current(&self) -> bool {
        let named = self.folder.with_added_extension("lock").metadata();
        named.is_ok_and(|named| {
            self.lock
                .metadata()
                .is_ok_and(|own| own.ino() == named.ino())
        })
    }
}
