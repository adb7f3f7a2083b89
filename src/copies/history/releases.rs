//! The history of a registry's package: its earlier releases.

use std::sync::Mutex;

use anyhow::Result;
use jiff::civil::Date;

use super::{first_holding, holds};
use crate::base::cache::Cache;
use crate::base::code_files;
use crate::base::fault::Blame;
use crate::base::size_limits::Limits;
use crate::base::sync::Hold as _;
use crate::base::tree::Tree;
use crate::copies::likeness::Written;
use crate::source::past::earlier_releases;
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
        let Some(earlier) = earlier_releases(spec, snapshot, cache, index)? else {
            return Ok(None);
        };
        let unread = |(day, version)| (day, version, Mutex::default());
        Ok(Some(Self {
            spec,
            lent,
            own: snapshot.date,
            earlier: earlier.into_iter().map(unread).collect(),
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
