//! Mining on this machine.

use std::panic::AssertUnwindSafe;

use anyhow::{Result, anyhow};

use super::reporter::Reporter;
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
    /// All work happens in this pool, which bounds the number of sandboxes.
    pool: rayon::ThreadPool,
}

impl<'a> LocalExecutor<'a> {
    pub fn new(
        machine: &'a Machine,
        settings: &Settings,
        set: &'a TaskSet,
        excluded: &'a Excluded,
    ) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(settings.run.workers())
            .stack_size(16 << 20)
            .build()?;
        Ok(Self {
            machine,
            model: Model::open(settings, &machine.cache)?,
            set,
            excluded,
            pool,
        })
    }

    /// Notes each new reason for which an answer of the model went unused.
    pub(super) fn tell_of_model(&self, reporter: &Reporter) {
        for reason in self.model.iter().flat_map(Model::news) {
            reporter.tell(Event::Note(format!(
                "going on without the model for {reason}"
            )));
        }
    }
}

impl Executor for LocalExecutor<'_> {
    fn places(&self) -> usize {
        self.pool.current_num_threads()
    }

    fn mine(&self, order: Order, tell: &(dyn Fn(Event) + Sync)) -> SourceRecord {
        let workers = Workers::new(&self.pool);
        let reporter = Reporter::new(SourceRecord::new(&order.spec.label()), tell);
        let unconfirmed_before = self.machine.cache.unconfirmed();
        let outcome = workers.telling_counts(tell, || {
            guarded(|| super::mine::mine(self, order, &workers, &reporter))
        });
        self.tell_of_model(&reporter);

        let mut record = reporter.record().clone();
        record.may_change |= self.machine.cache.unconfirmed() > unconfirmed_before;
        record.close(outcome);
        record
    }

    fn usage(&self) -> Option<Usage> {
        self.model.as_ref().map(Model::usage)
    }
}

pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(anyhow!(
            "taskmine itself failed here; please report it, with this source"
        ))
    })
}
