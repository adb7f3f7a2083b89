//! The steps of a registry's package: each release, from the one before it.

use anyhow::Result;
use jiff::civil::Date;
use pep440_rs::Version;

use super::{Edit, Step};
use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::Limits;
use crate::source::{self, Index, Snapshot, Spec};

/// Each costs a download, and an environment if it gives a task.
const MAX_STEPS: usize = 40;

pub struct Releases<'a> {
    spec: &'a Spec,
    access: (&'a Cache, &'a Index, Limits),
    /// The oldest first. The last is the source's own.
    versions: Vec<(Date, String)>,
}

/// The releases that led to the snapshot's, the oldest first. `None` if the registry gives no dates.
pub fn earlier_releases(
    spec: &Spec,
    snapshot: &Snapshot,
    cache: &Cache,
    index: &Index,
) -> Result<Option<Vec<(Date, String)>>> {
    let list = || match spec {
        Spec::Pypi { name, .. } => index.releases(name),
        Spec::Release { registry, name, .. } => registry.releases(name, cache),
        Spec::Path(_) | Spec::Git { .. } | Spec::Domain(_) => Ok(Vec::new()),
    };
    let key = Digest::default()
        .with(&snapshot.spec)
        .with(&snapshot.revision)
        .hex();
    let mut listed: Vec<(String, String)> = cache.value("releases", &key, list)?;
    listed.sort_by_cached_key(|(day, version)| (day.clone(), version.parse::<Version>().ok()));
    let mut earlier = Vec::new();
    let mut highest = None;
    for (day, name) in listed
        .iter()
        .take_while(|(_, name)| Some(name) != snapshot.version.as_ref())
    {
        // A fix to an older line of versions comes late, and lacks the newer code.
        let version = name.parse::<Version>().ok();
        if let Some(day) = day
            .parse()
            .ok()
            .filter(|day| version > highest && *day <= snapshot.date)
        {
            earlier.push((day, name.clone()));
            highest = version;
        }
    }
    Ok((!listed.is_empty()).then_some(earlier))
}

impl<'a> Releases<'a> {
    pub fn of(
        spec: &'a Spec,
        snapshot: &Snapshot,
        access: (&'a Cache, &'a Index, Limits),
    ) -> Result<Self> {
        let (cache, index, _) = access;
        let Some(mut versions) = earlier_releases(spec, snapshot, cache, index)? else {
            fail!(
                Unsuitable,
                "its registry gives no dates of releases, which `change` tasks need; name its git \
                 repository"
            );
        };
        versions.extend(snapshot.version.clone().map(|own| (snapshot.date, own)));
        Ok(Self {
            spec,
            access,
            versions,
        })
    }

    pub fn line(&self, since: Date, notes: &mut Vec<String>) -> Result<Vec<Step>> {
        let first_new = self.versions.partition_point(|(day, _)| *day <= since);
        let first_read = first_new.max(self.versions.len().saturating_sub(MAX_STEPS));
        if first_read > first_new {
            notes.push(format!(
                "only the newest {MAX_STEPS} releases are read; for older ones, name an older version"
            ));
        }
        let mut steps = Vec::new();
        let mut earlier: Option<(&String, Snapshot)> = None;
        for (day, version) in &self.versions[first_read.saturating_sub(1)..] {
            let snapshot = match self.snapshot(version) {
                Ok(snapshot) => snapshot,
                Err(error)
                    if Blame::of(&error).is_of_source() || Blame::of(&error) == Blame::Usage =>
                {
                    notes.push(format!("release {version} is passed over: {error:#}"));
                    // The next step would hold this release's code under a later date.
                    earlier = None;
                    continue;
                }
                Err(error) => return Err(error),
            };
            if let Some((before, old)) = earlier {
                steps.push(Step {
                    before: before.clone(),
                    after: version.clone(),
                    landed: *day,
                    written: *day,
                    edits: edits_between(&old, &snapshot)?,
                    ..Step::default()
                });
            }
            earlier = Some((version, snapshot));
        }
        Ok(steps)
    }

    pub fn snapshot(&self, wanted: &str) -> Result<Snapshot> {
        let (cache, index, limits) = self.access;
        let mut spec = self.spec.clone();
        if let Spec::Pypi { version, .. } | Spec::Release { version, .. } = &mut spec {
            *version = Some(wanted.to_owned());
        }
        source::fetch(&spec, cache, index, limits)
    }
}

fn edits_between(old: &Snapshot, new: &Snapshot) -> Result<Vec<Edit>> {
    old.tree
        .differing(&new.tree)
        .into_iter()
        .map(|path| Edit::between(path, old.tree.bytes(path), new.tree.bytes(path)))
        .collect()
}
