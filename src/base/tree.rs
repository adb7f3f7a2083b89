//! A set of files held in memory: a snapshot, a workspace, a task folder. Copies share their
//! contents.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use flate2::Compression;
use fs_err::os::unix::fs::OpenOptionsExt as _;

use crate::base::digest::Digest;
use crate::base::text;

/// Files by their relative path, with `/` between its parts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tree(BTreeMap<String, Entry>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    /// A file's contents, or a link's target.
    pub bytes: Arc<[u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
}

/// The folders that hold a path, the outermost first, and each without its last slash.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

impl Tree {
    /// A tree of text files, each given by its path and its text.
    pub fn of(files: &[(&str, &str)]) -> Self {
        let mut tree = Self::default();
        for (path, text) in files {
            tree.put(*path, text);
        }
        tree
    }

    pub fn insert(&mut self, path: impl Into<String>, mode: Mode, bytes: impl AsRef<[u8]>) {
        self.0.insert(
            path.into(),
            Entry {
                mode,
                bytes: bytes.as_ref().into(),
            },
        );
    }

    /// Sets a file's contents. A file that is already there keeps its mode.
    pub fn put(&mut self, path: impl Into<String>, bytes: impl AsRef<[u8]>) {
        let path = path.into();
        let mode = self.file(&path).map_or(Mode::File, |entry| entry.mode);
        self.insert(path, mode, bytes);
    }

    /// Adds all of `other` below `folder`, which is empty or ends in `/`.
    pub fn graft(&mut self, folder: &str, other: &Tree) {
        self.0.extend(
            other
                .iter()
                .map(|(path, entry)| (format!("{folder}{path}"), entry.clone())),
        );
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub fn filter(&self, keep: impl Fn(&str) -> bool) -> Tree {
        self.iter()
            .filter(|(path, _)| keep(path))
            .map(|(path, entry)| (path.to_owned(), entry.clone()))
            .collect()
    }

    /// The files below `folder`, which ends in `/`, by their paths inside it.
    pub fn below(&self, folder: &str) -> Tree {
        let inside = |(path, entry): (&str, &Entry)| {
            Some((path.strip_prefix(folder)?.to_owned(), entry.clone()))
        };
        self.iter().filter_map(inside).collect()
    }

    /// A file's contents. Links are not followed.
    pub fn bytes(&self, path: &str) -> Option<&[u8]> {
        self.file(path).map(|entry| &*entry.bytes)
    }

    /// A file's contents for searching or quoting. To change a file, use its bytes.
    pub fn text(&self, path: &str) -> Option<String> {
        self.bytes(path).map(text::lossy)
    }

    /// Returns `None` for a file that is missing or is not JSON.
    pub fn json(&self, path: &str) -> Option<serde_json::Value> {
        serde_json::from_str(&self.text(path)?).ok()
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_str(), entry))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The paths of the files that one of the two trees lacks, or has with other contents.
    pub fn differing<'t>(&'t self, other: &'t Tree) -> BTreeSet<&'t str> {
        let paths = self.paths().chain(other.paths());
        paths
            .filter(|path| self.bytes(path) != other.bytes(path))
            .collect()
    }

    pub fn digest(&self) -> String {
        let add = |digest: Digest, (path, entry): (&str, &Entry)| {
            digest
                .with(path)
                .with([entry.mode as u8])
                .with(&entry.bytes)
        };
        self.iter().fold(Digest::default(), add).hex()
    }

    /// Writes the files into `folder`, where none of them exists yet.
    pub fn write(&self, folder: &Path) -> Result<()> {
        fs_err::create_dir_all(folder)?;
        // Every folder is made before any link, so nothing is ever written through one.
        let parents: BTreeSet<_> = self
            .paths()
            .filter_map(|path| path.rsplit_once('/'))
            .map(|split| split.0)
            .collect();
        for parent in parents {
            fs_err::create_dir_all(folder.join(parent))?;
        }
        for (path, entry) in self.iter() {
            let path = folder.join(path);
            if entry.mode == Mode::Symlink {
                fs_err::os::unix::fs::symlink(&*String::from_utf8_lossy(&entry.bytes), path)?;
            } else {
                let mut options = fs_err::OpenOptions::new();
                options
                    .write(true)
                    .create_new(true)
                    .mode(entry.mode.permissions());
                options.open(path)?.write_all(&entry.bytes)?;
            }
        }
        Ok(())
    }

    /// A `.tar.gz` whose bytes depend on the files alone.
    pub fn to_tar_gz(&self) -> Result<Vec<u8>> {
        self.to_tar_gz_with(Compression::default())
    }

    pub fn to_tar_gz_with(&self, effort: Compression) -> Result<Vec<u8>> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), effort);
        encoder.write_all(&self.to_tar()?)?;
        Ok(encoder.finish()?)
    }

    pub fn to_tar(&self) -> Result<Vec<u8>> {
        // Zip files cannot hold a time before 1980, and projects zip their own files.
        const MODIFIED: u64 = 946_684_800;
        let mut archive = tar::Builder::new(Vec::new());
        for (path, entry) in self.iter() {
            let mut header = tar::Header::new_gnu();
            header.set_mode(entry.mode.permissions());
            header.set_mtime(MODIFIED);
            header.set_uid(0);
            header.set_gid(0);
            if entry.mode == Mode::Symlink {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_size(0);
                archive.append_link(&mut header, path, &*String::from_utf8_lossy(&entry.bytes))?;
            } else {
                header.set_size(entry.bytes.len() as u64);
                archive.append_data(&mut header, path, &*entry.bytes)?;
            }
        }
        Ok(archive.into_inner()?)
    }

    fn file(&self, path: &str) -> Option<&Entry> {
        self.0.get(path).filter(|entry| entry.mode != Mode::Symlink)
    }
}

impl FromIterator<(String, Entry)> for Tree {
    fn from_iter<T: IntoIterator<Item = (String, Entry)>>(entries: T) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Mode {
    pub fn of(metadata: &std::fs::Metadata) -> Self {
        match metadata.permissions().mode() {
            _ if metadata.is_symlink() => Self::Symlink,
            bits if bits & 0o100 != 0 => Self::Executable,
            _ => Self::File,
        }
    }

    fn permissions(self) -> u32 {
        if self == Self::File { 0o644 } else { 0o755 }
    }
}

/// A file's folder, which is empty or ends in `/`.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The folder that a relative path leads to from the folder `start`, unless that is outside the
/// tree. Both folders are empty or end in `/`.
pub fn folder_within(start: &str, path: &str) -> Option<String> {
    let mut names: Vec<_> = start.split_terminator('/').collect();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().checked_sub(1)?),
            _ => names.push(name),
        }
    }
    Some(names.iter().map(|name| format!("{name}/")).collect())
}
