//! How old a source's code is, and which of it is too old or already in an earlier set.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use jiff::civil::Date;

use crate::base::digest::{Digest, sha256};
use crate::base::fault::fail;
use crate::base::interrupt;
use crate::base::sync::Hold as _;
use crate::config::Settings;
use crate::copies::history::History;
use crate::copies::likeness::{Runs, Written};
use crate::environment::Machine;
use crate::kind::Dropped;
use crate::source::{Snapshot, Spec};
use crate::task;
use crate::task::{Age, Depth, Evidence, Task};

/// Code of which so much stands elsewhere is not new.
const KNOWN: f64 = 0.5;

/// What the sets of `--exclude` hold.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Excluded {
    hashes: BTreeSet<String>,
    code: Runs,
}

pub struct Novelty<'a> {
    date: Date,
    excluded: &'a Excluded,
    /// The day of `--since`, and the code of that day.
    since: Option<(Date, Runs)>,
    history: Option<History<'a>>,
    ages: Mutex<HashMap<String, Age>>,
}

impl Excluded {
    pub fn read(sets: &[PathBuf]) -> Result<Self> {
        let mut excluded = Self::default();
        for folder in sets.iter().map(|set| task::list(set)).collect::<Result<Vec<_>>>()?.concat() {
            interrupt::check()?;
            excluded.hashes.insert(task::inspect(&folder, Depth::Quick)?.content_hash);
            excluded.code.add(&Written::of_patch(&task::read_solution(&folder)?));
        }
        Ok(excluded)
    }

    pub fn holds(&self, task: &Evidence) -> bool {
        self.hashes.contains(&task.content_hash)
    }

    pub fn digest(&self) -> String {
        Digest::default().with_json(&self.hashes).hex()
    }
}

impl<'a> Novelty<'a> {
    pub fn of(
        (spec, snapshot): (&'a Spec, &'a Snapshot),
        machine: &'a Machine,
        settings: &Settings,
        excluded: &'a Excluded,
    ) -> Result<Self> {
        let history = History::of(spec, snapshot, (&machine.cache, &machine.tools.index, settings.source.limits()))?;
        let mut novelty = Self { date: snapshot.date, excluded, since: None, history, ages: Mutex::default() };
        // What a domain gives is always new.
        let Some(day) = settings.cut.since().filter(|_| !matches!(spec, Spec::Domain(_))) else { return Ok(novelty) };
        if snapshot.date <= day {
            fail!(
                Unsuitable,
                "it is of {}, so none of it was written after {day}; name a newer version",
                snapshot.date
            );
        }
        let Some(history) = &novelty.history else {
            fail!(
                Unsuitable,
                "--since needs a history; name a release or a git repository (in a shallow one, run `git fetch --unshallow`)"
            );
        };
        let earlier = Runs::of_texts(history.on(day)?.iter().map(|(_, entry)| &entry.bytes[..]));
        novelty.since = Some((day, earlier));
        Ok(novelty)
    }

    /// Whether a function is to stay out of every cut.
    pub fn is_stale(&self, text: impl FnOnce() -> String) -> bool {
        if self.since.is_none() && self.excluded.hashes.is_empty() {
            return false;
        }
        let code = Written::of_text(text().as_bytes());
        self.since.iter().map(|(_, earlier)| earlier).chain([&self.excluded.code]).any(|it| code.share_in(it) >= KNOWN)
    }

    pub fn age(&self, patch: &[u8]) -> Result<Age> {
        let (key, ages) = (sha256(patch), || self.ages.hold());
        if let Some(age) = ages().get(&key) {
            return Ok(age.clone());
        }
        let history = self.history.as_ref();
        let written = history.map(|it| it.written(&Written::of_patch(patch))).transpose()?.flatten();
        let age = match history.zip(written) {
            Some((history, day)) => Age { written: day.to_string(), by: history.method().into() },
            None => Age { written: self.date.to_string(), by: Age::UNKNOWN.into() },
        };
        ages().insert(key, age.clone());
        Ok(age)
    }

    /// The whole of a solution can be old or known although none of its functions was found to be.
    pub fn objection(&self, task: &Task) -> Result<Option<Dropped>> {
        let (code, evidence) = (Written::of_patch(task.solution()?), &task.evidence);
        let dropped = |reason: &str, detail| Some(Dropped { reason: reason.into(), detail });
        let held = code.share_in(&self.excluded.code);
        Ok(match &self.since {
            _ if held >= KNOWN || self.excluded.holds(evidence) => {
                dropped("excluded", format!("an earlier set holds {:.0}% of its code", 100.0 * held))
            }
            Some((day, earlier)) if !evidence.is_written_after(*day) || code.share_in(earlier) >= KNOWN => {
                dropped("too old", format!("most of its code is not known to be written after {day}"))
            }
            _ => None,
        })
    }
}
