//! Tells whether a folder still holds what was put there.

use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

#[derive(Serialize, Deserialize)]
pub struct Seal {
    /// A hash of names, sizes and times, which are quick to compare.
    outside: String,
    /// Decides when those differ, as they do in a cache that was copied.
    contents: String,
    pub bytes: u64,
}

impl Seal {
    pub fn of(folder: &Path) -> Result<Self> {
        let (contents, bytes) = digest(folder, true)?;
        Ok(Self {
            outside: digest(folder, false)?.0,
            contents,
            bytes,
        })
    }

    /// The seal that stands beside a folder.
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.with_added_extension("seal")).ok()?).ok()
    }

    pub fn holds(&self, folder: &Path) -> bool {
        let is = |sealed: &str, is_thorough| {
            digest(folder, is_thorough).is_ok_and(|found| found.0 == sealed)
        };
        is(&self.outside, false) || is(&self.contents, true)
    }
}

fn digest(folder: &Path, is_thorough: bool) -> Result<(String, u64)> {
    let mut parts = Vec::new();
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            continue;
        }
        let path = entry.path();
        let file = entry.metadata()?;
        let name = &path.as_os_str().as_bytes()[folder.as_os_str().len()..];
        let named = Digest::default()
            .with(name)
            .with([u8::from(file.mode() & 0o100 != 0)]);
        let whole = if !is_thorough {
            let stamp = [file.size().cast_signed(), file.mtime(), file.mtime_nsec()];
            named.with(stamp.map(i64::to_le_bytes).concat())
        } else if file.is_file() {
            named.with(fs_err::read(path)?)
        } else {
            let target = std::fs::read_link(path).unwrap_or_default();
            named.with(target.as_os_str().as_bytes())
        };
        parts.push(whole.number().to_le_bytes());
        bytes += file.blocks() * 512;
    }
    parts.sort_unstable();
    Ok((Digest::default().with(parts.as_flattened()).hex(), bytes))
}
