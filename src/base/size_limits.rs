//! How large a source may be, and the builder of a tree that stays within that size.

use std::io::Read;

use anyhow::Result;

use crate::base::fault::{Blame, fail};
use crate::base::interrupt;
use crate::base::tree::{self, Mode, Tree};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_bytes: u64,
    pub max_files: usize,
}

/// The limits for archives that taskmine or a build made, which the limits on sources do not
/// govern.
pub const OWN_LIMITS: Limits = Limits {
    max_bytes: 2 << 30,
    max_files: 500_000,
};

/// Builds a tree from files that nobody has checked.
pub struct Collector {
    tree: Tree,
    limits: Limits,
    bytes: u64,
    files: usize,
}

impl Limits {
    /// Reads to the end, unless that is beyond the limit.
    pub fn read(self, reader: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader
            .take(self.max_bytes.saturating_add(1))
            .read_to_end(&mut bytes)?;
        if bytes.len() as u64 > self.max_bytes {
            return Err(self.too_large());
        }
        Ok(bytes)
    }

    pub fn too_large(self) -> anyhow::Error {
        let megabytes = self.max_bytes.div_ceil(1 << 20);
        Blame::Unsuitable.error(format!(
            "the files take more than {megabytes} MB; \
                 raise `[source] max_megabytes` in pipeline.toml"
        ))
    }
}

impl Collector {
    pub fn new(limits: Limits) -> Self {
        Self {
            tree: Tree::default(),
            limits,
            bytes: 0,
            files: 0,
        }
    }

    pub fn add(&mut self, path: &str, mode: Mode, contents: impl Read) -> Result<()> {
        self.add_sized(path, mode, contents, 0)
    }

    /// With the size that it is expected to have, a file is refused sooner or read in one piece.
    pub fn add_sized(
        &mut self,
        path: &str,
        mode: Mode,
        contents: impl Read,
        size: u64,
    ) -> Result<()> {
        let path = relative(path)?;
        self.count()?;
        self.check_room_for(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        contents
            .take(self.room().saturating_add(1))
            .read_to_end(&mut bytes)?;
        self.check_room_for(bytes.len() as u64)?;
        self.bytes += bytes.len() as u64;
        self.tree.insert(path, mode, bytes);
        Ok(())
    }

    /// Adds a copy of an earlier file, for a hard link.
    pub fn copy(&mut self, from: &str, path: &str, mode: Mode) -> Result<()> {
        let Some(bytes) = self.tree.bytes(&relative(from)?).map(<[u8]>::to_vec) else {
            fail!(
                Broken,
                "{path:?} is a hard link to a file that is missing; make the archive again"
            );
        };
        self.add(path, mode, &*bytes)
    }

    /// Counts one entry against the limit on files.
    pub fn count(&mut self) -> Result<()> {
        interrupt::check()?;
        self.files += 1;
        let most = self.limits.max_files;
        if self.files > most {
            fail!(
                Unsuitable,
                "there are more than {most} files; raise `[source] max_files` in pipeline.toml"
            );
        }
        Ok(())
    }

    /// Fails unless a file of this size still fits.
    pub fn check_room_for(&self, size: u64) -> Result<()> {
        if size > self.room() {
            Err(self.limits.too_large())
        } else {
            Ok(())
        }
    }

    pub fn finish(self) -> Result<Tree> {
        for path in self.tree.paths() {
            if let Some(parent) = tree::folders_of(path).find(|parent| self.tree.contains(parent)) {
                fail!(
                    Unsuitable,
                    "{path:?} lies below {parent:?}, which is a link or a file; use another source"
                );
            }
        }
        Ok(self.tree)
    }

    fn room(&self) -> u64 {
        self.limits.max_bytes - self.bytes
    }
}

fn relative(path: &str) -> Result<String> {
    let parts: Vec<_> = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    if path.len() > 4096 || parts.iter().any(|part| part.len() > 255) {
        fail!(
            Unsuitable,
            "the path that starts with \"{:.60}\" is too long; shorten it",
            path.escape_debug().to_string()
        );
    }
    if path.starts_with('/') || path.contains('\0') || parts.is_empty() || parts.contains(&"..") {
        fail!(
            Unsuitable,
            "the path {path:?} does not stay inside its folder; use another source"
        );
    }
    Ok(parts.join("/"))
}
