//! Chooses which candidates to try. It goes in rounds, so the choice does not depend on which worker is faster.

use anyhow::Result;
use rayon::prelude::*;

use super::mine::Miner;
use super::{Event, Stage};
use crate::base::digest::Digest;
use crate::base::{cache, interrupt};
use crate::config::{KindName, Settings};
use crate::gate::Proven;
use crate::graph::Cut;
use crate::kind::{Candidates, Dropped};
use crate::pipeline::task_set::Offer;

/// A source whose candidates keep failing is given up after so many tries for each task wanted, and a few more.
const TRIES_PER_TASK: usize = 3;
const SPARE_TRIES: usize = 12;

impl Miner<'_> {
    pub(super) fn select<C: Candidates>(&mut self, quarry: &C, kind: KindName, settings: &Settings) -> Result<()> {
        self.enter(Stage::Gates)?;
        let (wanted, earlier) = (settings.cut.max_tasks, self.record.tasks);
        let mut tries = wanted.saturating_mul(TRIES_PER_TASK).saturating_add(SPARE_TRIES);
        let (mut untried, mut kept): (Vec<_>, Vec<&Cut>) = (quarry.cuts().iter().collect(), Vec::new());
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
            (self.tell)(Event::Planned(earlier + kept.len() + round.len()));
            let attempt = |(cut, shared): (&&Cut, C::Shared)| {
                let others = || kept.iter().chain(&round).filter(|other| other.units != cut.units);
                let is_apart =
                    |it: &Cut| others().all(|other| quarry.graph().overlap(it, other) <= settings.cut.max_overlap);
                let attempt = |cut| self.attempt(&quarry.id(cut), settings, || quarry.attempt(cut, &shared));
                match &quarry.narrowed(cut)?.filter(is_apart) {
                    Some(narrow) if attempt(narrow)?.is_none() => Ok(None),
                    _ => attempt(cut),
                }
            };
            let work = round.par_iter().zip(quarry.share(&round)).with_max_len(1);
            let outcomes: Vec<_> = self.pool.install(|| work.map(attempt).collect());
            kept.extend(round.into_iter().zip(&outcomes).filter(|(_, it)| matches!(it, Ok(None))).map(|(cut, _)| cut));
            self.count(kind, outcomes)?;
        }
    }

    /// Records a round, and only then passes on its first error.
    pub(super) fn count(&mut self, kind: KindName, outcomes: Vec<Result<Option<Dropped>>>) -> Result<()> {
        let mut failure = None;
        for outcome in outcomes {
            match outcome {
                Ok(None) => {
                    self.record.tasks += 1;
                    *self.record.kinds.entry(kind).or_default() += 1;
                }
                Ok(Some(dropped)) => *self.record.drops.entry(dropped.reason).or_default() += 1,
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        self.tell_of_model();
        failure.map_or(Ok(()), Err)
    }

    /// Makes the task unless the set holds it. Gives the reason if there is none to be made.
    pub(super) fn attempt(
        &self,
        id: &str,
        settings: &Settings,
        make: impl FnOnce() -> Result<Result<Proven, Dropped>>,
    ) -> Result<Option<Dropped>> {
        interrupt::check()?;
        let (set, machine) = (self.here.set, self.here.machine);
        if set.holds(id) {
            (self.tell)(Event::Kept { id: id.into(), is_new: false });
            return Ok(None);
        }
        let Settings { cut: sizes, statement, limits, .. } = settings;
        let bounds = (
            sizes.min_lines(),
            sizes.min_lines_of_service(),
            sizes.max_lines,
            sizes.max_broken,
            statement.max_characters,
            limits,
            sizes.since().map(|day| day.to_string()),
            self.here.excluded.digest(),
        );
        let key =
            Digest::default().with(cache::program_stamp()).with(id).with_json(&bounds).with(machine.sandbox.name());
        let key = key.hex();
        // The cut of a candidate is known only once it has been drafted.
        let twin = machine.cache.stored::<String>("cuts", &key).and_then(|cut| set.earlier_twin(&cut));
        if let Some(twin) = twin {
            self.tell_of_twin(id, twin);
            return Ok(None);
        }
        let doubts = machine.cache.doubts();
        let why = match machine.cache.stored("drops", &key) {
            Some(known) => known,
            None => match make()? {
                Ok(task) => {
                    machine.cache.value("cuts", &key, || Ok(task.evidence.cut()))?;
                    match set.add(&task, self.number)? {
                        Offer::Taken => (self.tell)(Event::Kept { id: id.into(), is_new: true }),
                        Offer::Held(twin) => self.tell_of_twin(id, twin),
                    }
                    return Ok(None);
                }
                Err(dropped) => {
                    machine.cache.store_unless_doubted("drops", &key, &dropped, doubts)?;
                    dropped
                }
            },
        };
        (self.tell)(Event::Dropped { id: id.into(), why: why.clone() });
        Ok(Some(why))
    }

    fn tell_of_twin(&self, id: &str, twin: String) {
        Event::of_twin(id, twin).into_iter().for_each(self.tell);
    }
}
