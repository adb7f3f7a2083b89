//! `--ray`: mining and grading on a Ray cluster. Ray places and retries the jobs; `driver.py` is
//! the way to it.

mod link;
mod mining;
mod wire;
pub mod worker;

use std::sync::Arc;

use anyhow::{Context as _, Result};

use self::link::Link;
pub use self::mining::Mines;
use self::wire::{Job, Message, Wishes};
use crate::base::cache::Cache;
use crate::base::tree::Tree;
use crate::config::Settings;
use crate::copies::novelty::Excluded;
use crate::grading::Verdict;
use crate::source::Packed;

/// The most jobs under way at once. Each has a thread on this machine.
const MAX_PLACES: usize = 4096;
/// Jobs that wait for a core, so that none idles and an autoscaler sees the need.
const WAITING_JOBS: usize = 8;

pub struct Cluster {
    link: Link,
    pub cache: Arc<Cache>,
    /// The settings that can change a verdict.
    pub conditions: String,
    /// The user's `--jobs`, or 0.
    jobs: usize,
}

impl Cluster {
    pub fn join(
        address: &str,
        settings: &Settings,
        excluded: &Excluded,
        cache: Arc<Cache>,
    ) -> Result<Self> {
        let common = serde_json::to_string(&(Wishes::of(settings), excluded))?;
        let conditions = format!(
            "{:?}",
            (settings.run.sandbox, &settings.environment.base_image)
        );
        Ok(Self {
            link: Link::open(address, &common, &cache)?,
            cache,
            conditions,
            jobs: settings.run.jobs,
        })
    }

    /// The cores that it has now, or as many of them as the user allows.
    pub fn cores(&self) -> usize {
        let all = self.link.nodes.iter().sum();
        if self.jobs > 0 {
            self.jobs.min(all)
        } else {
            all
        }
    }

    /// How many jobs of so many cores to hand to Ray at a time.
    pub fn places(&self, cores: usize) -> usize {
        let places = if self.jobs > 0 {
            self.jobs / cores
        } else {
            2 * self.cores() / cores + WAITING_JOBS
        };
        places.clamp(1, MAX_PLACES)
    }

    pub fn grade(&self, task: &Tree, patch: &[u8]) -> Result<Verdict> {
        let mut graded = None;
        self.link.call(
            &Job::Grade {
                task: Packed::of(task)?,
                patch: Packed::of_bytes(patch),
            },
            1,
            |message| {
                if let Message::Graded(outcome) = message {
                    graded = Some(*outcome);
                }
                Ok(())
            },
        )?;
        graded
            .context("the cluster gave no verdict")?
            .map_err(|(blame, message)| blame.error(message))
    }
}
