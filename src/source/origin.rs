//! A local copy that goes by the name of its public origin.

use anyhow::Result;

use super::{Snapshot, Spec};
use crate::base::fault::fail;
use crate::config::Settings;

/// The source that `[source] origin` names, if it is set. Nothing is ever fetched from there.
pub fn origin_of(spec: &Spec, settings: &Settings) -> Result<Option<Spec>> {
    let named = settings.source.origin.trim();
    if named.is_empty() {
        return Ok(None);
    }
    if !spec.is_local() || matches!(spec, Spec::Domain(_)) {
        fail!(
            Usage,
            "only a local folder or archive has an origin, and {} is none; leave --origin out",
            spec.label()
        );
    }
    match Spec::parse_remote(named) {
        Some(origin) if !origin.is_local() => Ok(Some(origin)),
        _ => fail!(
            Usage,
            "the origin is no public repository; write owner/name or a git URL"
        ),
    }
}

impl Snapshot {
    /// Files that are in no commit cannot be the origin's, so a task with those stays marked as
    /// local.
    pub fn attribute_to(&mut self, origin: &Spec) {
        self.spec = origin.label();
        self.name = origin.name();
        self.remote = !self.revision.starts_with("sha256:");
        if !self.remote {
            let note = "its files are not those of a commit, so its tasks stay marked as local";
            self.notes.push(note.into());
        }
    }

    /// Whether its licence has to be one that the settings allow.
    pub fn is_public(&self, settings: &Settings) -> bool {
        self.remote || !settings.source.origin.trim().is_empty()
    }
}
