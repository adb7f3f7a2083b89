//! Chooses which candidates of a kind to try. It goes in rounds, so the choice does not depend on
//! which worker is faster.

use std::sync::Mutex;

use anyhow::Result;
use rayon::prelude::*;

use super::proof::{self, Proof};
use super::reporter::Reporter;
use super::task_set::Offer;
use super::workers::Workers;
use super::{Event, LocalExecutor};
use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::base::{cache, interrupt};
use crate::config::{KindName, Settings};
use crate::kind::Kind;
use crate::task::{Dropped, Mining, Progress as _, Stage};

/// A source whose candidates keep failing is given up after so many tries for each task wanted, and
/// a few more.
const TRIES_PER_TASK: usize = 3;
const SPARE_TRIES: usize = 12;

/// Makes tasks of one source's candidates, and adds them to the set.
pub struct Selector<'a> {
    pub mining: Mining<'a>,
    pub executor: &'a LocalExecutor<'a>,
    /// The source's place in the run.
    pub source_number: usize,
    pub workers: &'a Workers<'a>,
    pub reporter: &'a Reporter<'a>,
    /// Why each candidate was dropped, in the order of the tries.
    pub drops: Mutex<Vec<Dropped>>,
}

/// What became of one candidate.
enum Fate {
    /// The set holds its task, or a twin of it.
    Kept,
    Dropped(Dropped),
}

impl Selector<'_> {
    /// The number of tasks that the source has given so far, in all its projects and parts.
    pub fn tasks_of(&self, kind: KindName) -> usize {
        let record = self.reporter.record();
        record.kinds.get(&kind).copied().unwrap_or(0)
    }

    pub fn select<K: Kind>(&self, kind: &K) -> Result<()> {
        self.reporter.enter(Stage::Gates)?;
        let wanted = kind.wanted().saturating_sub(self.tasks_of(kind.name()));
        let mut tries_left = wanted
            .saturating_mul(TRIES_PER_TASK)
            .saturating_add(SPARE_TRIES);
        let mut untried: Vec<_> = kind.candidates().iter().collect();
        let mut kept = Vec::new();
        loop {
            let size = tries_left.min(wanted - kept.len());
            let round = take_round(&mut untried, &kept, size, |one, other| {
                self.are_apart(kind, one, other)
            });
            if round.is_empty() {
                return Ok(());
            }
            tries_left -= round.len();
            let tasks_so_far = self.reporter.record().tasks;
            self.reporter
                .tell(Event::Planned(tasks_so_far + round.len()));

            let rivals = [&kept[..], &round].concat();
            let attempt =
                |candidate: &&K::Candidate| self.attempt_part_or_whole(kind, candidate, &rivals);
            let fates: Vec<_> = self
                .workers
                .install(|| round.par_iter().with_max_len(1).map(attempt).collect());
            for (candidate, fate) in round.into_iter().zip(&fates) {
                match fate {
                    Ok(Fate::Kept) => kept.push(candidate),
                    Ok(Fate::Dropped(why)) if why.dooms_parts => {
                        untried.retain(|other| !kind.lies_within(other, candidate));
                    }
                    Ok(Fate::Dropped(_)) | Err(_) => {}
                }
            }
            self.record_round(kind.name(), fates)?;
        }
    }

    /// Says why no candidate became a task: by the best one that a setting would have kept, or
    /// else by the best of all.
    pub fn explain_drops(&self) -> String {
        let drops = self.drops.hold();
        let with_remedy = drops.iter().find(|why| why.remedy.is_some());
        let Some(why) = with_remedy.or(drops.first()) else {
            return "it has no candidate".into();
        };
        let remedy = why.remedy.as_deref().unwrap_or("-v shows each reason");
        format!(
            "every candidate was dropped, one of them for `{}`: {}; {remedy}",
            why.reason, why.detail
        )
    }

    fn are_apart<K: Kind>(&self, kind: &K, one: &K::Candidate, other: &K::Candidate) -> bool {
        kind.overlap(one, other) <= self.mining.settings.cut.max_overlap
    }

    /// `rivals` are the candidates that are kept or being tried, with this one among them.
    fn attempt_part_or_whole<K: Kind>(
        &self,
        kind: &K,
        whole: &K::Candidate,
        rivals: &[&K::Candidate],
    ) -> Result<Fate> {
        if let Some(part) = kind.narrowed(whole)?
            && rivals
                .iter()
                .all(|&rival| std::ptr::eq(rival, whole) || self.are_apart(kind, &part, rival))
            && let Fate::Kept = self.attempt(kind, &part)?
        {
            return Ok(Fate::Kept);
        }
        self.attempt(kind, whole)
    }

    /// Makes a candidate's task, unless the set holds it or the cache knows that it is dropped.
    fn attempt<K: Kind>(&self, kind: &K, candidate: &K::Candidate) -> Result<Fate> {
        interrupt::check()?;
        let set = self.executor.set;
        let cache = &self.mining.machine.cache;
        let id = kind.id(candidate);
        if set.holds(&id) {
            self.reporter.tell(Event::Kept { id, is_new: false });
            return Ok(Fate::Kept);
        }
        let key = self.cache_key(&id);
        // The cut of a candidate is known only once it has been drafted.
        if let Some(twin) = cache
            .stored::<String>("cuts", &key)
            .and_then(|cut| set.earlier_twin(&cut))
        {
            return Ok(self.keep_twin(&id, twin));
        }
        if let Some(why) = cache.stored("drops", &key) {
            return Ok(self.drop_candidate(id, why));
        }

        let doubts_before = cache.doubts();
        match proof::prove(self.mining, kind, candidate)? {
            Proof::Held(proven) => {
                cache.store("cuts", &key, &proven.task().evidence.twin_key())?;
                if let Offer::Held(twin) = set.add(&proven, self.source_number)? {
                    return Ok(self.keep_twin(&id, twin));
                }
                self.reporter.tell(Event::Kept { id, is_new: true });
                Ok(Fate::Kept)
            }
            Proof::Failed(why) => {
                cache.store_unless_doubted("drops", &key, &why, doubts_before)?;
                Ok(self.drop_candidate(id, why))
            }
        }
    }

    /// A hash of a candidate's id, and of the limits that can drop it without changing that id.
    fn cache_key(&self, id: &str) -> String {
        let Settings {
            cut,
            statement,
            limits,
            ..
        } = self.mining.settings;
        let bounds = (
            cut.min_lines(),
            cut.min_lines_of_service(),
            cut.max_lines,
            cut.max_broken,
            statement.max_characters,
            limits,
            cut.since().map(|day| day.to_string()),
            self.executor.excluded.digest(),
        );
        let sandbox = self.mining.machine.sandbox.name();
        Digest::default()
            .with(cache::program_stamp())
            .with(id)
            .with_json(&bounds)
            .with(sandbox)
            .hex()
    }

    fn keep_twin(&self, id: &str, twin: String) -> Fate {
        for event in Event::of_twin(id, twin) {
            self.reporter.tell(event);
        }
        Fate::Kept
    }

    fn drop_candidate(&self, id: String, why: Dropped) -> Fate {
        self.reporter.tell(Event::Dropped {
            id,
            why: why.clone(),
        });
        Fate::Dropped(why)
    }

    /// Counts a whole round, and only then passes on its first error.
    fn record_round(&self, kind: KindName, fates: Vec<Result<Fate>>) -> Result<()> {
        self.executor.tell_of_model(self.reporter);
        let mut record = self.reporter.record();
        record.kinds.entry(kind).or_default();
        let mut first_error = None;
        for fate in fates {
            match fate {
                Ok(Fate::Kept) => {
                    record.tasks += 1;
                    *record.kinds.entry(kind).or_default() += 1;
                }
                Ok(Fate::Dropped(why)) => {
                    *record.drops.entry(why.reason.clone()).or_default() += 1;
                    self.drops.hold().push(why);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(()), Err)
    }
}

/// Takes the best candidates out of `untried`, up to `size`, that are apart from those kept and
/// from each other.
fn take_round<'c, C>(
    untried: &mut Vec<&'c C>,
    kept: &[&C],
    size: usize,
    are_apart: impl Fn(&C, &C) -> bool,
) -> Vec<&'c C> {
    let mut round: Vec<&C> = Vec::new();
    untried.retain(|&candidate| {
        let is_taken = round.len() < size
            && kept
                .iter()
                .chain(&round)
                .all(|other| are_apart(candidate, other));
        if is_taken {
            round.push(candidate);
        }
        !is_taken
    });
    round
}

#[test]
fn a_candidate_that_waits_for_its_neighbour_gets_its_turn_if_that_fails() {
    let are_apart = |one: &i32, other: &i32| one.abs_diff(*other) > 1;
    let mut untried = vec![&10, &11, &20, &21, &30];
    assert_eq!(take_round(&mut untried, &[], 2, are_apart), [&10, &20]);
    assert_eq!(take_round(&mut untried, &[&20], 5, are_apart), [&11, &30]);
    assert_eq!(untried, [&21]);
}
