//! A source's past as steps: the commits and merges of a repository, or the releases of a package.

mod commits;
mod edit;
mod releases;

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;

use self::commits::Commits;
pub use self::edit::Edit;
use self::releases::Releases;
pub use self::releases::earlier_releases;
use super::{Index, Snapshot, Spec};
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::size_limits::Limits;

/// One move of a branch, or one release.
#[derive(Clone, Default)]
pub struct Step {
    /// The versions on its two sides: commit ids, or the versions of releases.
    pub before: String,
    pub after: String,
    /// The day on which it landed.
    pub landed: Date,
    /// The day by which half of its commits were written.
    pub written: Date,
    /// The oldest first.
    pub messages: Vec<String>,
    /// The names of its authors.
    pub people: BTreeSet<String>,
    pub edits: Vec<Edit>,
    /// Whether it only brings in another line's steps, or is too large to be read.
    pub is_passed_over: bool,
}

pub struct Past<'a> {
    /// Each is a branch's steps, the oldest first. The first is the source's own branch.
    pub lines: Vec<Vec<Step>>,
    /// What the user should know of steps that were left out.
    pub notes: Vec<String>,
    store: Store<'a>,
}

enum Store<'a> {
    Commits(Commits<'a>),
    Releases(Releases<'a>),
}

impl<'a> Past<'a> {
    /// The steps that landed after `day`.
    pub fn since(
        day: Date,
        spec: &'a Spec,
        snapshot: &'a Snapshot,
        access: (&'a Cache, &'a Index, Limits),
    ) -> Result<Self> {
        let (cache, _, limits) = access;
        let store = match (&snapshot.head, spec) {
            (Some(head), _) => Store::Commits(Commits {
                head,
                newest: snapshot,
                is_private: spec.is_local(),
                cache,
                limits,
            }),
            (None, Spec::Pypi { .. } | Spec::Release { .. }) => {
                Store::Releases(Releases::of(spec, snapshot, access)?)
            }
            (None, _) if is_shallow(spec) => fail!(
                Unsuitable,
                "it is a shallow clone, and `change` tasks need its history; run `git fetch \
                 --unshallow` in it"
            ),
            (None, _) => fail!(
                Unsuitable,
                "it has no history, which `change` tasks need; name the top folder of a git \
                 repository, its URL, or a release such as pypi:name"
            ),
        };
        let mut notes = Vec::new();
        let lines = match &store {
            Store::Commits(commits) => commits.lines(day, &mut notes)?,
            Store::Releases(releases) => vec![releases.line(day, &mut notes)?],
        };
        Ok(Self {
            lines,
            notes,
            store,
        })
    }

    /// What messages call one step.
    pub fn step_name(&self) -> &'static str {
        match self.store {
            Store::Commits(_) => "commit",
            Store::Releases(_) => "release",
        }
    }

    /// The source as it stood at one of the versions of its steps.
    pub fn snapshot(&self, version: &str) -> Result<Snapshot> {
        match &self.store {
            Store::Commits(commits) => commits.snapshot(version),
            Store::Releases(releases) => releases.snapshot(version),
        }
    }

    /// The oldest version of the same quarter of the year since which no file has changed that
    /// `matters`. Neighbouring versions get the same answer, whatever the day of `since`.
    pub fn settled(&self, version: &str, matters: &dyn Fn(&str) -> bool) -> Result<String> {
        match &self.store {
            Store::Commits(commits) => commits.settled(version, matters),
            Store::Releases(_) => Ok(version.to_owned()),
        }
    }

    /// Whether a version that was once the newest is still in the history.
    pub fn leads_from(&self, version: &str) -> bool {
        match &self.store {
            Store::Commits(commits) => commits.leads_from(version),
            Store::Releases(_) => true,
        }
    }
}

fn is_shallow(spec: &Spec) -> bool {
    let folder = match spec {
        Spec::Path(folder) => Some(folder.clone()),
        Spec::Git { url, .. } => super::spec::local_path(url),
        _ => None,
    };
    let repository = folder.and_then(|folder| git2::Repository::open(folder).ok());
    repository.is_some_and(|repository| repository.is_shallow())
}
