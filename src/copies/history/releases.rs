//! The history of a registry's package: its earlier releases.

use std::sync::Mutex;

use anyhow::Result;
use jiff::civil::Date;
use pep440_rs::Version;

use super::{first_holding, holds};
use crate::base::cache::Cache;
use crate::base::code_files;
use crate::base::digest::Digest;
use crate::base::fault::Blame;
use crate::base::size_limits::Limits;
use crate::base::sync::Hold as _;
use crate::base::tree::Tree;
use crate::copies::likeness::Written;
use crate::source::{Index, Snapshot, Spec};

pub struct Releases<'a> {
    spec: &'a Spec,
    lent: (&'a Cache, &'a Index, Limits),
    own: Date,
    /// The oldest first, each with its source files once they were needed.
    earlier: Vec<(Date, String, Mutex<Option<Tree>>)>,
}

impl<'a> Releases<'a> {
    pub fn before(
        spec: &'a Spec,
        snapshot: &Snapshot,
        lent: (&'a Cache, &'a Index, Limits),
    ) -> Result<Option<Self>> {
        let (cache, index, _) = lent;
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
                earlier.push((day, name.clone(), Mutex::default()));
                highest = version;
            }
        }
        Ok((!listed.is_empty()).then_some(Self {
            spec,
            lent,
            own: snapshot.date,
            earlier,
        }))
    }

    pub fn written(&self, code: &Written) -> Result<Date> {
        let holds = |release: &_| match self.sources(release) {
            // A release that cannot be read may hold the code, and code must never seem newer than
            // it is.
            Err(error)
                if matches!(
                    Blame::of(&error),
                    Blame::Broken | Blame::Unsuitable | Blame::Usage
                ) =>
            {
                Ok(true)
            }
            tree => Ok(holds(&tree?, code)),
        };
        Ok(first_holding(&self.earlier, holds)?.map_or(self.own, |(day, ..)| *day))
    }

    pub fn on(&self, last: Date) -> Result<Tree> {
        self.earlier
            .iter()
            .rfind(|(day, ..)| *day <= last)
            .map_or_else(|| Ok(Tree::default()), |release| self.sources(release))
    }

    fn sources(&self, (_, version, known): &(Date, String, Mutex<Option<Tree>>)) -> Result<Tree> {
        let (cache, index, limits) = self.lent;
        let mut known = known.hold();
        if known.is_none() {
            let tree = match self.spec {
                Spec::Release { registry, name, .. } => {
                    registry.read(name, Some(version), cache, limits)?.tree
                }
                Spec::Pypi { name, .. } => index.smallest_archive(cache, name, version, limits)?,
                Spec::Path(_) | Spec::Git { .. } | Spec::Domain(_) => Tree::default(),
            };
            *known = Some(tree.filter(code_files::is_code));
        }
        Ok(known.clone().unwrap_or_default())
    }
}
