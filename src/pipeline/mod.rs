//! Runs the stages over many sources. Whatever happens to one, the others go on.

mod bookmark;
pub mod cluster;
mod history;
mod journal;
mod local;
mod mine;
mod proof;
mod record;
mod reporter;
mod select;
mod shard;
pub mod task_set;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::bookmark::Bookmark;
use self::journal::Page;
pub use self::local::LocalExecutor;
pub use self::record::{Funnel, RunRecord, SourceRecord, Status, WholeRecord};
pub use self::shard::Shard;
use crate::base::fault::Blame;
use crate::base::interrupt;
use crate::base::meter::Count;
use crate::base::sync::Hold as _;
use crate::config::{Config, Settings};
use crate::copies::novelty::Excluded;
use crate::environment::Toolbox;
use crate::kind::change::Mined;
use crate::model::Usage;
use crate::pipeline::task_set::TaskSet;
use crate::source;
use crate::source::{Snapshot, Spec};
use crate::task::{self, Depth, Dropped, Stage};

/// Workers never print. They tell one listener what happens, with the number of their source.
#[derive(Clone, Serialize, Deserialize)]
pub enum Event {
    Reached(Stage),
    Note(String),
    /// How far a step within the stage has come. Nothing once that step is over.
    Counted(Option<Count>),
    /// The source is now expected to give this many tasks.
    Planned(usize),
    Kept {
        id: String,
        is_new: bool,
    },
    Dropped {
        id: String,
        why: Dropped,
    },
    #[serde(skip)]
    Done(Box<SourceRecord>),
}

impl Event {
    /// The events for the task `id`, which is not added since the set holds `twin`.
    pub fn of_twin(id: &str, twin: String) -> Vec<Self> {
        let note = format!(
            "{twin} stays, and has the same cut as {id}; to get that one, give another --out"
        );
        let note = (twin != id).then_some(Self::Note(note));
        note.into_iter()
            .chain([Self::Kept {
                id: twin,
                is_new: false,
            }])
            .collect()
    }
}

/// What a user asked for: a source, or a line that turned out to be none.
pub struct Request {
    pub label: String,
    pub spec: Result<Spec, String>,
}

/// One source to mine.
pub struct Order<'a> {
    /// The source's place among those of the run.
    pub number: usize,
    pub spec: &'a Spec,
    pub settings: &'a Settings,
    /// The files of a local source.
    pub snapshot: Option<Snapshot>,
    pub mined: Mined,
}

/// Where sources are mined: on this machine, or on a cluster. Either puts the tasks into the user's
/// set.
pub trait Executor: Sync {
    /// How many sources it takes at a time.
    fn places(&self) -> usize;

    fn mine(&self, order: Order, tell: &(dyn Fn(Event) + Sync)) -> SourceRecord;

    fn usage(&self) -> Option<Usage>;
}

pub struct Pipeline<'a> {
    pub executor: &'a dyn Executor,
    pub tools: &'a Toolbox,
    pub config: &'a Config,
    pub set: &'a TaskSet,
    pub excluded: &'a Excluded,
    pub listener: &'a (dyn Fn(usize, Event) + Sync),
}

impl Pipeline<'_> {
    pub fn run(&self, requests: &[Request], shard: Option<Shard>) -> Result<RunRecord> {
        let started = Instant::now();
        let excluded = self.excluded.digest();
        let next = AtomicUsize::new(0);
        let done = Mutex::new(BTreeMap::new());
        let kept = Mutex::new(BTreeSet::new());
        let take_sources = || {
            while !interrupt::raised() {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let Some(request) = requests.get(number) else {
                    break;
                };
                let tell = |event| {
                    if let Event::Kept { id, .. } = &event {
                        kept.hold().insert(id.clone());
                    }
                    (self.listener)(number, event);
                };
                let (record, page) = self.recall_or_mine(number, request, &excluded, &tell);
                tell(Event::Done(Box::new(record.clone())));
                done.hold().insert(number, (record, page));
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.executor.places().min(requests.len()) {
                scope.spawn(take_sources);
            }
        });

        let done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (sources, pages): (Vec<_>, Vec<_>) = done.into_values().unzip();
        // Two sources can lead to one task.
        let tasks = kept.hold().iter().filter(|id| self.set.holds(id)).count();
        let record = RunRecord {
            shard,
            tasks,
            ..RunRecord::new(sources, self.executor.usage(), started.elapsed())
        };
        self.set.close()?;
        record.write(self.set)?;
        interrupt::check()?;
        if !record.sources.iter().any(SourceRecord::is_undone) {
            for (page, source) in pages.iter().zip(&record.sources) {
                if let Some(page) = page {
                    page.close(source);
                }
            }
        }
        Ok(record)
    }

    /// A source's record, from the journal if it is there, and its page of the journal.
    fn recall_or_mine(
        &self,
        number: usize,
        request: &Request,
        excluded: &str,
        tell: &(dyn Fn(Event) + Sync),
    ) -> (SourceRecord, Option<Page<'_>>) {
        let order = match self.order(number, request) {
            Ok(order) => order,
            Err(error) => return (SourceRecord::failed(&request.label, error), None),
        };
        let page = Page::of(self.set, &order, excluded);
        let record = page
            .recall(tell)
            .unwrap_or_else(|| self.mine(order, &page, tell));
        (record, Some(page))
    }

    fn order<'a>(&'a self, number: usize, request: &'a Request) -> Result<Order<'a>> {
        let spec = request
            .spec
            .as_ref()
            .map_err(|reason| Blame::Usage.error(reason))?;
        let settings = source::settings_for(self.config, spec);
        let Toolbox { cache, index, .. } = self.tools;
        let read =
            || local::guarded(|| source::fetch(spec, cache, index, settings.source.limits()));
        Ok(Order {
            number,
            spec,
            settings,
            snapshot: spec.is_local().then(read).transpose()?,
            mined: Mined::default(),
        })
    }

    fn mine(&self, mut order: Order, page: &Page, tell: &(dyn Fn(Event) + Sync)) -> SourceRecord {
        let bookmark = Bookmark::of(self.set, order.spec, order.settings);
        order.mined = bookmark.as_ref().map(Bookmark::read).unwrap_or_default();
        let events = Mutex::new(Vec::new());
        let record = self.executor.mine(order, &|event| {
            events.hold().push(event.clone());
            tell(event);
        });
        if !record.is_undone() && !interrupt::raised() {
            let events = events.into_inner().unwrap_or_else(PoisonError::into_inner);
            // If these cannot be written, the next run only looks at the source again.
            let _ = bookmark.map(|bookmark| bookmark.write(&events, &record));
            let _ = page.write(events, &record);
        }
        record
    }
}

/// Reads the sets of `--exclude`.
pub fn read_excluded(sets: &[PathBuf]) -> Result<Excluded> {
    let mut excluded = Excluded::default();
    for set in sets {
        for folder in task::list(set)? {
            interrupt::check()?;
            let evidence = task::inspect(&folder, Depth::Quick)?;
            excluded.add(evidence.content_hash, &task::read_solution(&folder)?);
            excluded
                .steps
                .extend(evidence.change.into_iter().flat_map(|change| change.marks));
        }
    }
    Ok(excluded)
}
