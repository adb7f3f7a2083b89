//! A source's past: when some of its code was written, and what it held on an earlier day.

mod commits;
mod releases;

use anyhow::Result;
use jiff::civil::Date;

use self::commits::Commits;
use self::releases::Releases;
use crate::base::cache::Cache;
use crate::base::code_files;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;
use crate::copies::likeness::Written;
use crate::source::{Head, Index, Snapshot, Spec};

/// Code is as old as the first version that holds so much of it.
const HELD: f64 = 0.5;

pub enum History<'a> {
    Commits(Commits<'a>),
    Releases(Releases<'a>),
}

impl<'a> History<'a> {
    /// Returns `None` for a plain folder, an archive, a shallow clone, or a registry that gives no
    /// dates.
    pub fn of(
        spec: &'a Spec,
        snapshot: &'a Snapshot,
        access: (&'a Cache, &'a Index, Limits),
    ) -> Result<Option<Self>> {
        let (cache, _, limits) = access;
        Ok(match &snapshot.head {
            Some(head) => Some(Self::Commits(Commits::new(head, snapshot, cache, limits))),
            None => Releases::before(spec, snapshot, access)?.map(Self::Releases),
        })
    }

    pub fn method(&self) -> &'static str {
        if matches!(self, Self::Commits(_)) {
            "blame"
        } else {
            "releases"
        }
    }

    /// The day by which half of the code was there. Nothing if most of it is in no commit.
    pub fn written(&self, code: &Written) -> Result<Option<Date>> {
        match self {
            Self::Commits(commits) => commits.written(code),
            Self::Releases(releases) => releases.written(code).map(Some),
        }
    }

    /// The source files at the end of a day.
    pub fn on(&self, day: Date) -> Result<Tree> {
        match self {
            Self::Commits(commits) => commits.on(day),
            Self::Releases(releases) => releases.on(day),
        }
    }
}

fn holds(tree: &Tree, code: &Written) -> bool {
    let is_alike = |path: &str| {
        code.lines
            .keys()
            .any(|own| code_files::family_of(own) == code_files::family_of(path))
    };
    code.share_in_texts(
        tree.iter()
            .filter(|(path, _)| is_alike(path))
            .map(|(_, entry)| &entry.bytes[..]),
    ) >= HELD
}

/// The version from which on all hold the code. `versions` come oldest first.
fn first_holding<T>(versions: &[T], holds: impl Fn(&T) -> Result<bool>) -> Result<Option<&T>> {
    let Some(newest) = versions.last() else {
        return Ok(None);
    };
    if !holds(newest)? {
        return Ok(None);
    }
    let mut low = 0;
    let mut high = versions.len() - 1;
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(&versions[middle])? {
            (low, middle)
        } else {
            (middle + 1, high)
        };
    }
    Ok(Some(&versions[low]))
}
