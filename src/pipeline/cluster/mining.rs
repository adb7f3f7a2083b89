//! Mining on a cluster: one job for each source, whose tasks come back as they are proven.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, anyhow};

use super::Cluster;
use super::wire::{Job, Message, Mining, Wishes};
use crate::base::sync::Hold as _;
use crate::config::Settings;
use crate::model::Usage;
use crate::pipeline::task_set::{Offer, TaskSet};
use crate::pipeline::{Event, Executor, Order, SourceRecord};
use crate::source::Parcel;

pub struct Mines<'a> {
    cluster: Cluster,
    set: &'a TaskSet,
    /// The cut of each task that the set had before, by its id.
    held: BTreeMap<String, String>,
    /// The cores for each source.
    cores: usize,
    places: usize,
    budget: Mutex<Budget>,
}

/// The model's tokens. A job borrows a share, and gives back what it has not used.
struct Budget {
    free: u64,
    idle_places: u64,
    usage: Option<Usage>,
}

impl<'a> Mines<'a> {
    /// Few sources get several cores each, but no more than every node has.
    pub fn new(
        cluster: Cluster,
        settings: &Settings,
        set: &'a TaskSet,
        sources: usize,
    ) -> Result<Self> {
        let smallest = cluster
            .link
            .nodes
            .iter()
            .copied()
            .filter(|&cores| cores > 0)
            .min()
            .unwrap_or(1);
        let cores = (cluster.cores() / sources.max(1)).clamp(1, smallest);
        let places = cluster.places(cores).min(sources);
        let budget = Budget {
            free: settings.model.max_tokens,
            idle_places: places as u64,
            usage: None,
        };
        Ok(Self {
            cluster,
            set,
            held: set.cuts(),
            cores,
            places,
            budget: Mutex::new(budget),
        })
    }

    fn budget(&self) -> MutexGuard<'_, Budget> {
        self.budget.hold()
    }

    fn job(
        &self,
        Order {
            spec,
            settings,
            snapshot,
            mined,
            ..
        }: Order,
        tokens: u64,
    ) -> Result<Job> {
        let start = format!("{}-", spec.name());
        let held = self
            .held
            .range(start.clone()..)
            .take_while(|(id, _)| id.starts_with(&start));
        Ok(Job::Mine(Box::new(Mining {
            spec: spec.clone(),
            wishes: Wishes::of(settings),
            parcel: snapshot.map(Parcel::of).transpose()?,
            held: held.map(|(id, cut)| (id.clone(), cut.clone())).collect(),
            mined,
            cores: self.cores.try_into()?,
            tokens: tokens.try_into()?,
        })))
    }
}

impl Executor for Mines<'_> {
    fn places(&self) -> usize {
        self.places
    }

    fn mine(&self, order: Order, tell: &(dyn Fn(Event) + Sync)) -> SourceRecord {
        let label = order.spec.label();
        let share = self.budget().lend();
        let number = order.number;
        let mut tries = 0;
        let mut record = None::<SourceRecord>;
        let mut usages = Vec::new();
        let hear = |message| {
            match message {
                Message::Begun => {
                    tries += 1;
                    record = None;
                    if tries > 1 {
                        tell(Event::Note(
                            "its worker was lost or failed, so Ray tries again".into(),
                        ));
                    }
                }
                Message::Event(event) => tell(event),
                Message::Task { id, files } => match self.set.offer(&files.tree()?, number)? {
                    Offer::Taken => tell(Event::Kept { id, is_new: true }),
                    Offer::Held(twin) => Event::of_twin(&id, twin).into_iter().for_each(tell),
                },
                Message::Mined(whole, usage) => {
                    record = Some(whole.into());
                    usages.extend(usage);
                }
                Message::Graded(_) | Message::End(_) => {}
            }
            Ok(())
        };
        let outcome = self
            .job(order, share)
            .and_then(|job| self.cluster.link.call(&job, self.cores as u32, hear));
        self.budget().settle(share, usages);
        match (record, outcome) {
            (Some(record), outcome) if outcome.is_ok() || record.is_undone() => record,
            (_, outcome) => SourceRecord::failed(
                &label,
                outcome
                    .err()
                    .unwrap_or(anyhow!("the cluster gave no answer")),
            ),
        }
    }

    fn usage(&self) -> Option<Usage> {
        self.budget().usage.clone()
    }
}

impl Budget {
    fn lend(&mut self) -> u64 {
        let share = self.free / self.idle_places.max(1);
        self.free -= share;
        self.idle_places = self.idle_places.saturating_sub(1);
        share
    }

    fn settle(&mut self, share: u64, usages: Vec<Usage>) {
        self.free =
            (self.free + share).saturating_sub(usages.iter().map(|usage| usage.tokens).sum());
        self.idle_places += 1;
        for usage in usages {
            self.usage.get_or_insert_default().add(usage);
        }
    }
}

#[test]
fn jobs_together_never_borrow_more_tokens_than_are_left() {
    let mut budget = Budget {
        free: 100,
        idle_places: 2,
        usage: None,
    };
    assert_eq!([budget.lend(), budget.lend()], [50, 50]);
    let mut usage = Usage::default();
    usage.tokens = 20;
    budget.settle(50, vec![usage]);
    assert_eq!((budget.lend(), budget.usage.unwrap().tokens), (30, 20));
}
