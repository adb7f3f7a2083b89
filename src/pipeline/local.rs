//! Mining on this machine.

use std::panic::AssertUnwindSafe;

use anyhow::{Result, anyhow};

use super::mine::Miner;
use super::workers::Workers;
use super::{Event, Executor, Order, SourceRecord};
use crate::config::Settings;
use crate::copies::novelty::Excluded;
use crate::environment::Machine;
use crate::model::{Model, Usage};
use crate::pipeline::task_set::TaskSet;

pub struct LocalExecutor<'a> {
    pub machine: &'a Machine,
    pub(super) model: Option<Model>,
    pub(super) set: &'a TaskSet,
    pub(super) excluded: &'a Excluded,
    /// All work happens in it, which bounds the sandboxes.
    pool: rayon::ThreadPool,
}

impl<'a> LocalExecutor<'a> {
    pub fn new(machine: &'a Machine, settings: &Settings, set: &'a TaskSet, excluded: &'a Excluded) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(settings.run.workers()).stack_size(16 << 20).build()?;
        Ok(Self { machine, model: Model::open(settings, &machine.cache)?, set, excluded, pool })
    }
}

impl Executor for LocalExecutor<'_> {
    fn places(&self) -> usize {
        self.pool.current_num_threads()
    }

    fn mine(&self, Order { number, spec, settings, snapshot }: Order, tell: &(dyn Fn(Event) + Sync)) -> SourceRecord {
        let pool = &Workers::new(&self.pool);
        let mut miner = Miner { here: self, number, settings, pool, tell, record: SourceRecord::new(&spec.label()) };
        let unconfirmed = self.machine.cache.unconfirmed();
        let outcome = pool.telling_counts(tell, || guarded(|| miner.mine(spec, snapshot)));
        miner.record.may_change |= self.machine.cache.unconfirmed() > unconfirmed;
        miner.tell_of_model();
        miner.record.close(outcome);
        miner.record
    }

    fn usage(&self) -> Option<Usage> {
        self.model.as_ref().map(Model::usage)
    }
}

pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("taskmine itself failed here; please report it, with this source")))
}
