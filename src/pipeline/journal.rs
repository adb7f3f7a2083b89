//! Which sources a set is done with, so that the same command goes on where it stopped.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Event, Order, SourceRecord, WholeRecord};
use crate::base::cache;
use crate::base::digest::Digest;
use crate::base::fault::Blame;
use crate::config::{Settings, templates};
use crate::pipeline::task_set::TaskSet;

/// How long a run that was cut short can be resumed without checking its finished sources for
/// changes.
const PATIENCE: Duration = Duration::from_secs(3 * 24 * 3600);
/// The settings of `[run]` that change no task.
const INCIDENTAL: [&str; 5] = ["repos", "out", "exclude", "jobs", "cache_gigabytes"];

/// The place of one source in the journal.
pub struct Page<'a> {
    set: &'a TaskSet,
    file: PathBuf,
    /// A hash of all that the outcome depends on.
    key: String,
    is_fixed: bool,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    expires: Option<SystemTime>,
    events: Vec<Event>,
    record: WholeRecord,
}

impl<'a> Page<'a> {
    /// `excluded` is the digest of the sets that are excluded.
    pub fn of(set: &'a TaskSet, order: &Order, excluded: &str) -> Self {
        let Order {
            spec,
            settings,
            snapshot,
            ..
        } = order;
        let table = shaping_settings(settings);
        let files = snapshot.as_ref().map(|snapshot| {
            (
                snapshot.tree.digest(),
                &snapshot.revision,
                snapshot.date.to_string(),
                &snapshot.version,
                snapshot.head.as_ref().map(|head| head.commit.to_string()),
            )
        });
        let inputs = (
            cache::program_stamp(),
            table,
            templates::own(&settings.statement.prompts),
            excluded,
            files,
        );
        let name = Digest::default()
            .with(format!("{spec:?}"))
            .with_json(&settings.run.kinds())
            .hex();
        Self {
            set,
            file: set.note_file(&name[..32]),
            key: Digest::default().with_json(&inputs).hex(),
            is_fixed: (spec.is_pinned() || snapshot.is_some()) && settings.model.name.is_empty(),
        }
    }

    /// What an earlier run made of the source, if that still holds.
    pub fn recall(&self, tell: &dyn Fn(Event)) -> Option<SourceRecord> {
        let Entry {
            key,
            expires,
            events,
            record,
        } = cache::unchecked(&std::fs::read(&self.file).ok()?)?;
        let is_gone =
            |event: &Event| matches!(event, Event::Kept { id, .. } if !self.set.holds(id));
        if key != self.key
            || expires.is_some_and(|expiry| expiry < SystemTime::now())
            || events.iter().any(is_gone)
        {
            return None;
        }
        events.into_iter().for_each(tell);
        Some(record.into())
    }

    pub fn write(&self, events: Vec<Event>, record: &SourceRecord) -> Result<()> {
        let retold = |event| match event {
            Event::Kept { id, .. } => Some(Event::Kept { id, is_new: false }),
            Event::Note(_) | Event::Dropped { .. } => Some(event),
            _ => None,
        };
        let entry = Entry {
            key: self.key.clone(),
            expires: (!self.lasts(record)).then(|| SystemTime::now() + PATIENCE),
            events: events.into_iter().filter_map(retold).collect(),
            record: record.clone().into(),
        };
        self.set.write_file(&self.file, &cache::checked(&entry)?)
    }

    /// Once a run has done all its work, the next one looks again at what may have changed.
    pub fn close(&self, record: &SourceRecord) {
        if !self.lasts(record) {
            let _ = std::fs::remove_file(&self.file);
        }
    }

    fn lasts(&self, record: &SourceRecord) -> bool {
        self.is_fixed
            && !record.may_change
            && matches!(record.blame, None | Some(Blame::Unsuitable))
    }
}

/// The settings without those that change no task.
pub fn shaping_settings(settings: &Settings) -> toml::Table {
    let mut table = settings.table.clone();
    if let Some(run) = table.get_mut("run").and_then(toml::Value::as_table_mut) {
        run.retain(|name, _| !INCIDENTAL.contains(&name));
    }
    table
}
