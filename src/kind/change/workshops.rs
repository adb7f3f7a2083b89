//! The environments of a project's history. Each is built once, when a change first needs it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::base::fault::Blame;
use crate::base::sync::{Hold as _, Once as _};
use crate::language::Found;
use crate::language::change::{Role, Workshop};
use crate::source::Snapshot;
use crate::source::past::Past;
use crate::task::{Finding, Mining, Outcome, Stop, Unreported};

pub type Shared<'a> = Arc<dyn Workshop<'a> + 'a>;

pub struct Workshops<'a> {
    mining: Mining<'a>,
    past: &'a Past<'a>,
    project: &'a Found,
    /// By the version that each is built from.
    built: Mutex<BTreeMap<String, Arc<OnceLock<Outcome<Shared<'a>>>>>>,
}

impl<'a> Workshops<'a> {
    pub fn new(mining: Mining<'a>, past: &'a Past<'a>, project: &'a Found) -> Self {
        Self {
            mining: Mining {
                progress: &Unreported,
                ..mining
            },
            past,
            project,
            built: Mutex::default(),
        }
    }

    /// The one that a version shares with its neighbours, or its own if that does not work.
    pub fn at(&self, version: &str) -> Result<Shared<'a>, Stop> {
        let matters = |path: &str| matches!(self.project.role(path), Role::Build | Role::Compiled);
        let basis = self.past.settled(version, &matters)?;
        let of_version =
            |version: &str| self.once(version, || self.build(&self.past.snapshot(version)?));
        match of_version(&basis) {
            Err(Stop::Dropped(_)) => of_version(version),
            other => other,
        }
    }

    /// One for a change that needs a package which the project did not have before.
    pub fn only_for(&self, after: &Snapshot) -> Result<Shared<'a>, Stop> {
        self.once(&after.tree.digest(), || self.build(after))
    }

    fn build(&self, basis: &Snapshot) -> Result<Shared<'a>> {
        let Found { language, folder } = self.project;
        Ok(language.workshop(self.mining, folder, basis)?.into())
    }

    fn once(
        &self,
        key: &str,
        build: impl FnOnce() -> Result<Shared<'a>>,
    ) -> Result<Shared<'a>, Stop> {
        let place = Arc::clone(self.built.hold().entry(key.to_owned()).or_default());
        let outcome = place.get_or_try(|| Stop::keep_finding(build().map_err(of_its_time)))?;
        // A build may have failed for a passing cause, so the drop must not be remembered.
        if outcome.is_err() {
            self.mining.machine.cache.note_doubt();
        }
        Ok(outcome.clone()?)
    }
}

/// What is wrong with an earlier state of a source drops one change, and does not end the source.
pub fn of_its_time(stop: impl Into<Stop>) -> Stop {
    match stop.into() {
        Stop::Failed(error) if Blame::of(&error).is_of_source() => {
            Finding::DidNotWork(format!("{error:#}")).into()
        }
        other => other,
    }
}
