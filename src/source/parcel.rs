//! Files and snapshots as text, on their way to another machine.

use std::io::Write as _;
use std::path::Path;

use anyhow::Result;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::{Snapshot, unpack};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;
use crate::source::Head;

#[derive(Serialize, Deserialize)]
pub struct Packed(String);

/// A local source, which no other machine can fetch.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    spec: String,
    name: String,
    revision: String,
    date: String,
    version: Option<String>,
    /// The commit, and a git pack of it and its ancestors.
    history: Option<(String, Packed)>,
    tree: Packed,
    notes: Vec<String>,
}

impl Packed {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(STANDARD.encode(bytes))
    }

    pub fn of(tree: &Tree) -> Result<Self> {
        Ok(Self::of_bytes(&tree.to_tar_gz()?))
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(STANDARD.decode(&self.0)?)
    }

    pub fn tree(&self) -> Result<Tree> {
        unpack(&self.bytes()?, OWN_LIMITS)
    }
}

impl Parcel {
    pub fn of(snapshot: Snapshot) -> Result<Self> {
        let Snapshot {
            spec,
            name,
            revision,
            date,
            version,
            head,
            tree,
            notes,
            ..
        } = snapshot;
        let pack = |Head { folder, commit }| -> Result<_> {
            let repository = git2::Repository::open(folder)?;
            let mut builder = repository.packbuilder()?;
            let mut walk = repository.revwalk()?;
            let mut pack = git2::Buf::new();
            walk.push(commit)?;
            builder.insert_walk(&mut walk)?;
            builder.write_buf(&mut pack)?;
            Ok((commit.to_string(), Packed::of_bytes(&pack)))
        };
        let history = head.map(pack).transpose()?;
        let tree = Packed::of(&tree)?;
        Ok(Self {
            spec,
            name,
            revision,
            date: date.to_string(),
            version,
            history,
            tree,
            notes,
        })
    }

    /// Unpacks the snapshot, with its history in `folder`.
    pub fn open(self, folder: &Path) -> Result<Snapshot> {
        let Self {
            spec,
            name,
            revision,
            date,
            version,
            history,
            tree,
            notes,
        } = self;
        let unpack = |(commit, pack): (String, Packed)| -> Result<_> {
            let repository = git2::Repository::init_bare(folder)?;
            let objects = repository.odb()?;
            let mut writer = objects.packwriter()?;
            writer.write_all(&pack.bytes()?)?;
            writer.commit()?;
            Ok(Head {
                folder: folder.to_owned(),
                commit: commit.parse()?,
            })
        };
        let head = history.map(unpack).transpose()?;
        let tree = tree.tree()?;
        Ok(Snapshot {
            spec,
            name,
            revision,
            date: date.parse()?,
            version,
            remote: false,
            head,
            tree,
            notes,
        })
    }
}
