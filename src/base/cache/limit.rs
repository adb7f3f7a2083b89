//! Keeps the cache within its size. What was used longest ago goes first, and what is in use stays.

use std::os::unix::fs::{FileExt as _, MetadataExt as _};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use anyhow::Result;

use super::{Cache, Lease, SCRATCH, Seal};

/// Programs that run from there, and answers that cost money.
const SPARED: [&str; 4] = [SCRATCH, "tools", "pythons", "answers"];
/// Measuring takes a while, so it is done once for each such part of the limit that is added.
const PARTS: u64 = 20;
const LEDGER: &str = "size";

struct Item {
    used: SystemTime,
    path: PathBuf,
    bytes: u64,
}

impl Cache {
    pub(super) fn grew(&self, bytes: u64) {
        let added = self.added.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if added > self.max_bytes / PARTS {
            self.settle();
        }
    }

    /// A failure here loses nothing, and the next process tries again.
    pub(super) fn settle(&self) {
        let added = self.added.swap(0, Ordering::Relaxed);
        if added > 0 {
            let _ = self.enter_in_ledger(added);
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.ledger()
            .is_some_and(|(measured, since)| measured.saturating_add(since) > self.max_bytes)
    }

    /// Removes a folder unless it is in use.
    pub fn evict(&self, folder: &Path) -> bool {
        let Some(_alone) = Lease::alone(folder).filter(|_| self.discard(folder).is_ok()) else {
            return false;
        };
        for extension in ["seal", "lock"].iter() {
            let _ = std::fs::remove_file(folder.with_added_extension(extension));
        }
        true
    }

    /// The size that was last measured, and what all processes have added since.
    fn ledger(&self) -> Option<(u64, u64)> {
        serde_json::from_slice(&std::fs::read(self.root.join(LEDGER)).ok()?).ok()
    }

    fn enter_in_ledger(&self, added: u64) -> Result<()> {
        let path = self.root.join(LEDGER);
        let ledger = fs_err::OpenOptions::new()
            .create(true)
            .truncate(false)
            .write(true)
            .open(&path)?
            .into_file();
        ledger.lock()?;
        let (measured, since) = match self
            .ledger()
            .map(|(measured, since)| (measured, since.saturating_add(added)))
        {
            Some((measured, since))
                if since
                    <= (self.max_bytes / PARTS).min(self.max_bytes.saturating_sub(measured)) =>
            {
                (measured, since)
            }
            _ => (self.trim()?, 0),
        };
        let line = format!("[{measured:20},{since:20}]");
        ledger.write_all_at(line.as_bytes(), 0)?;
        Ok(ledger.set_len(line.len() as u64)?)
    }

    /// Removes entries until the cache fits. Returns the size that remains.
    fn trim(&self) -> Result<u64> {
        let buckets = fs_err::read_dir(&self.root)?
            .flatten()
            .filter(|entry| !SPARED.iter().any(|name| entry.file_name() == *name));
        let paths = buckets
            .flat_map(|bucket| std::fs::read_dir(bucket.path()))
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut items: Vec<_> = paths.filter_map(Item::at).collect();
        items.sort_by_key(|item| item.used);
        let mut total: u64 = items.iter().map(|item| item.bytes).sum();
        let goal = if total > self.max_bytes {
            self.max_bytes - self.max_bytes / PARTS
        } else {
            total
        };
        for Item { path, bytes, .. } in items {
            if total > goal
                && if path.is_dir() {
                    self.evict(&path)
                } else {
                    std::fs::remove_file(&path).is_ok()
                }
            {
                total -= bytes;
            }
        }
        Ok(total)
    }
}

impl Item {
    fn at(path: PathBuf) -> Option<Self> {
        if path
            .extension()
            .is_some_and(|extension| extension == "lock" || extension == "seal")
        {
            return None;
        }
        let used = path
            .with_added_extension("lock")
            .metadata()
            .or_else(|_| path.metadata())
            .ok()?
            .modified()
            .ok()?;
        let files = walkdir::WalkDir::new(&path)
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.metadata().ok());
        let bytes = Seal::read(&path).map_or_else(
            || files.map(|metadata| metadata.blocks() * 512).sum(),
            |seal| seal.bytes,
        );
        Some(Self { used, path, bytes })
    }
}
