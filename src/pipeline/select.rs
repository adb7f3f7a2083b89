//! Chooses which candidates to try. It goes in rounds, so the choice does not depend on which worker is faster.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Event;
use super::mine::Miner;
use crate::cache;
use crate::config::Settings;
use crate::digest::Digest;
use crate::graph::Cut;
use crate::interrupt;
use crate::kind::Dropped;
use crate::kind::feature::{Batch, Quarry};

/// A source whose candidates keep failing is given up after so many tries for each task wanted, and a few more.
const TRIES_PER_TASK: usize = 3;
const SPARE_TRIES: usize = 12;

impl Miner<'_> {
    pub(super) fn select(&mut self, quarry: &Quarry, settings: &Settings) -> Result<()> {
        let wanted = settings.cut.max_tasks;
        let mut tries = wanted.saturating_mul(TRIES_PER_TASK).saturating_add(SPARE_TRIES);
        let (mut untried, mut kept): (Vec<_>, Vec<&Cut>) = (quarry.cuts.iter().collect(), Vec::new());
        loop {
            let mut round: Vec<&Cut> = Vec::new();
            untried.retain(|cut| {
                let is_apart = |other: &&Cut| quarry.graph().overlap(cut, other) <= settings.cut.max_overlap;
                let is_taken = round.len() < tries.min(wanted - kept.len()) && kept.iter().chain(&round).all(is_apart);
                round.extend(is_taken.then_some(*cut));
                !is_taken
            });
            if round.is_empty() {
                return Ok(());
            }
            tries -= round.len();
            (self.tell)(Event::Planned(kept.len() + round.len()));
            let attempt = |(cut, batch): (&&Cut, Option<Arc<Batch>>)| {
                let batch = batch.as_deref();
                let others = || kept.iter().chain(&round).filter(|other| other.units != cut.units);
                let is_apart =
                    |it: &Cut| others().all(|other| quarry.graph().overlap(it, other) <= settings.cut.max_overlap);
                match quarry.narrowed(cut)?.filter(is_apart) {
                    Some(narrow) if self.attempt(quarry, &narrow, batch, settings)?.is_none() => Ok(None),
                    _ => self.attempt(quarry, cut, batch, settings),
                }
            };
            let work = round.par_iter().zip(quarry.batches(&round)).with_max_len(1);
            let outcomes: Vec<_> = self.pool.install(|| work.map(attempt).collect());
            let mut failure = None;
            for (cut, outcome) in round.into_iter().zip(outcomes) {
                match outcome {
                    Ok(None) => kept.push(cut),
                    Ok(Some(dropped)) => *self.record.drops.entry(dropped.reason).or_default() += 1,
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            self.record.tasks = kept.len();
            self.tell_of_model();
            failure.map_or(Ok(()), Err)?;
        }
    }

    /// Makes the task unless the set holds it. Gives the reason if there is none to be made.
    fn attempt(
        &self,
        quarry: &Quarry,
        cut: &Cut,
        batch: Option<&Batch>,
        settings: &Settings,
    ) -> Result<Option<Dropped>> {
        interrupt::check()?;
        let (id, set, machine) = (quarry.id(cut), self.pipeline.set, self.pipeline.machine);
        if set.folder(&id).exists() {
            (self.tell)(Event::Kept { id: &id, is_new: false });
            return Ok(None);
        }
        let bounds = (settings.cut.min_lines, settings.cut.max_lines, settings.cut.max_broken, settings.limits);
        let key =
            Digest::default().with(cache::program_stamp()).with(&id).with_json(&bounds).with(machine.sandbox.name());
        let key = key.hex();
        let why = match machine.cache.stored("drops", &key) {
            Some(known) => known,
            None => match quarry.attempt(cut, batch)? {
                Ok(task) => {
                    set.add(&task)?;
                    (self.tell)(Event::Kept { id: &id, is_new: true });
                    return Ok(None);
                }
                Err(dropped) => machine.cache.value("drops", &key, || Ok(dropped))?,
            },
        };
        (self.tell)(Event::Dropped { id: &id, why: &why });
        Ok(Some(why))
    }
}
