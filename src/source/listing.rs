//! The files of a local source, between choosing them and reading them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::{credentials, folder, own_output};
use crate::base::size_limits::{Collector, Limits};
use crate::base::tree::{Mode, Tree};

#[derive(Default)]
pub(super) struct Listing {
    files: BTreeMap<String, Origin>,
    /// The files whose edits git hides, and which are therefore listed as git has them.
    pub hidden_edits: Vec<String>,
}

pub(super) enum Origin {
    /// A file on disk that git tracks.
    Tracked(PathBuf),
    /// A file on disk that nobody has published on purpose.
    Loose(PathBuf),
    /// Contents from git's objects.
    Stored(Mode, Vec<u8>),
}

pub(super) struct Contents {
    pub tree: Tree,
    /// The Unix time of the last change to a file that was read from disk.
    pub newest: Option<i64>,
    /// What the user should know about files that differ from those on disk.
    pub notes: Vec<String>,
}

impl Listing {
    pub fn add(&mut self, path: String, origin: Origin) {
        self.files.insert(path, origin);
    }

    pub fn read(self, limits: Limits) -> Result<Contents> {
        // A task set is passed over unread, since it is often larger than a source may be.
        let own = own_output::Places::among(self.files.keys().map(String::as_str));
        let mut files = Collector::new(limits);
        let mut times = Vec::new();
        for (path, origin) in self.files.iter().filter(|(path, _)| !own.hold(path)) {
            match origin {
                Origin::Stored(mode, bytes) => files.add(path, *mode, &bytes[..])?,
                Origin::Tracked(file) | Origin::Loose(file) => {
                    times.push((path, folder::add_file(&mut files, path, file)?));
                }
            }
        }
        let mut tree = own_output::without(&files.finish()?);
        let is_loose = |path: &str| matches!(self.files.get(path), Some(Origin::Loose(_)));
        let mut notes = Vec::from_iter(credentials::remove(&mut tree, is_loose));
        if !self.hidden_edits.is_empty() {
            notes.push(format!(
                "taken as committed, since git hides their edits: {}",
                first_few(&self.hidden_edits)
            ));
        }
        let newest = times
            .into_iter()
            .filter(|(path, _)| tree.contains(path))
            .filter_map(|(_, time)| time)
            .max();
        Ok(Contents {
            tree,
            newest,
            notes,
        })
    }
}

/// Some paths, for a message.
pub(super) fn first_few(paths: &[String]) -> String {
    const SHOWN: usize = 5;
    if paths.len() <= SHOWN {
        return paths.join(", ");
    }
    format!(
        "{} and {} more",
        paths[..SHOWN].join(", "),
        paths.len() - SHOWN
    )
}
