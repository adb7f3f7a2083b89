//! Runs the stages over many sources. Whatever happens to one, the others go on.

mod domains;
mod mine;
mod native;
mod record;
mod select;
mod services;

use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow};

pub use self::record::{Funnel, RunRecord, SourceRecord, Stage, Status};
use crate::config::Config;
use crate::interrupt;
use crate::kind::Dropped;
use crate::machine::Machine;
use crate::model::Model;
use crate::novelty::Excluded;
use crate::source::Spec;
use crate::task::TaskSet;

/// Workers never print. They tell one listener what happens, with the number of their source.
pub enum Event<'a> {
    Reached(Stage),
    Note(String),
    /// So many tasks are hoped for.
    Planned(usize),
    Kept {
        id: &'a str,
        is_new: bool,
    },
    Dropped {
        id: &'a str,
        why: &'a Dropped,
    },
    Done(&'a SourceRecord),
}

/// What a user asked for: a source, or a line that turned out to be none.
pub struct Request {
    pub label: String,
    pub spec: Result<Spec, String>,
}

pub struct Pipeline<'a> {
    pub machine: &'a Machine,
    pub model: Option<&'a Model>,
    pub config: &'a Config,
    pub set: &'a TaskSet,
    pub excluded: &'a Excluded,
    pub listener: &'a (dyn Fn(usize, Event) + Sync),
}

impl Pipeline<'_> {
    pub fn run(&self, requests: &[Request]) -> Result<RunRecord> {
        let (started, workers) = (Instant::now(), self.config.settings.run.workers());
        // All work happens in the pool, which bounds the sandboxes. The drivers only bound the sources in memory.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).stack_size(16 << 20).build()?;
        let (next, records) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let drive = || {
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let Some(request) = requests.get(number).filter(|_| !interrupt::raised()) else { break };
                let record = self.source(&pool, number, request);
                (self.listener)(number, Event::Done(&record));
                records.lock().expect("nothing panics under the lock").push((number, record));
            }
        };
        std::thread::scope(|scope| (0..workers.min(requests.len())).for_each(|_| drop(scope.spawn(drive))));

        let mut records = records.into_inner()?;
        records.sort_by_key(|(number, _)| *number);
        let sources = records.into_iter().map(|(_, record)| record).collect();
        let record = RunRecord::new(sources, self.model.map(Model::usage), started.elapsed());
        self.set.write_index()?;
        record.write(self.set.root())?;
        interrupt::check()?;
        Ok(record)
    }

    fn source(&self, pool: &rayon::ThreadPool, number: usize, request: &Request) -> SourceRecord {
        let tell = |event: Event| (self.listener)(number, event);
        let mut miner = mine::Miner { pipeline: self, pool, tell: &tell, record: SourceRecord::new(&request.label) };
        let outcome = match &request.spec {
            Ok(spec) => std::panic::catch_unwind(AssertUnwindSafe(|| miner.mine(spec)))
                .unwrap_or_else(|_| Err(anyhow!("taskmine itself failed here; please report it, with this source"))),
            Err(reason) => Err(crate::fault::Blame::Usage.error(reason)),
        };
        miner.tell_of_model();
        miner.record.close(outcome);
        miner.record
    }
}
