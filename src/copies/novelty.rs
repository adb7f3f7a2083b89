//! How old a source's code is, and which of it is too old or already in an earlier set.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Mutex;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::history::History;
use super::likeness::{Runs, Written};
use crate::base::digest::{Digest, sha256};
use crate::base::fault::fail;
use crate::base::patch::Difference;
use crate::base::sync::Hold as _;
use crate::source::{Snapshot, Spec};

/// Code is not new if this share of it stands elsewhere.
const KNOWN_SHARE: f64 = 0.5;

/// What the sets of `--exclude` hold.
#[derive(Default, Serialize, Deserialize)]
pub struct Excluded {
    content_hashes: BTreeSet<String>,
    code: Runs,
    /// The marks of the steps that their `change` tasks were made of.
    pub steps: BTreeSet<String>,
}

pub struct Novelty<'a> {
    snapshot_date: Date,
    excluded: &'a Excluded,
    /// Whether the source is a domain pack. Its solutions share most of their code, and none of
    /// that is old.
    is_generated: bool,
    /// The day of `--since`, and the code of that day.
    since: Option<(Date, Runs)>,
    history: Option<History<'a>>,
    /// The age of each patch, by its hash.
    ages: Mutex<HashMap<String, Age>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Age {
    /// The day by which half of the solution's code was there.
    pub written: String,
    /// `blame`, `commits`, `releases`, or `snapshot`, which says only that it is not newer.
    pub by: String,
}

/// Why a solution is not new.
#[derive(Debug, Clone)]
pub enum Staleness {
    SameAsExcluded,
    /// An excluded set holds this share of its code.
    LikeExcluded(f64),
    /// It is not known to be written after this day.
    TooOld(Date),
}

impl Excluded {
    pub fn add(&mut self, content_hash: String, solution: &[u8]) {
        self.content_hashes.insert(content_hash);
        self.code.add(&Written::of_patch(solution));
    }

    pub fn digest(&self) -> String {
        Digest::default().with_json(&self.content_hashes).hex()
    }
}

impl<'a> Novelty<'a> {
    pub fn of(
        spec: &Spec,
        snapshot: &Snapshot,
        history: Option<History<'a>>,
        since: Option<Date>,
        excluded: &'a Excluded,
    ) -> Result<Self> {
        let is_generated = matches!(spec, Spec::Domain(_));
        let since = match since.filter(|_| !is_generated) {
            Some(day) => Some((day, code_on(day, snapshot, history.as_ref())?)),
            None => None,
        };
        Ok(Self {
            snapshot_date: snapshot.date,
            excluded,
            is_generated,
            since,
            history,
            ages: Mutex::default(),
        })
    }

    /// Whether a function is to stay out of every cut.
    pub fn is_stale(&self, function_text: impl FnOnce() -> String) -> bool {
        if self.since.is_none() && self.excluded.content_hashes.is_empty() {
            return false;
        }
        let code = Written::of_text(function_text().as_bytes());
        let is_old = self
            .since
            .as_ref()
            .is_some_and(|(_, earlier)| code.share_in(earlier) >= KNOWN_SHARE);
        is_old || code.share_in(&self.excluded.code) >= KNOWN_SHARE
    }

    pub fn age(&self, patch: &[u8]) -> Result<Age> {
        let key = sha256(patch);
        if let Some(age) = self.ages.hold().get(&key) {
            return Ok(age.clone());
        }
        let mut age = Age {
            written: self.snapshot_date.to_string(),
            by: Age::UNKNOWN.into(),
        };
        if let Some(history) = &self.history
            && let Some(day) = history.written(&Written::of_patch(patch))?
        {
            age = Age {
                written: day.to_string(),
                by: history.method().into(),
            };
        }
        self.ages.hold().insert(key, age.clone());
        Ok(age)
    }

    pub fn excludes_step(&self, mark: &str) -> bool {
        self.excluded.steps.contains(mark)
    }

    /// Whether an excluded set has the solution, or most of it.
    pub fn exclusion(&self, solution: &Difference) -> Option<Staleness> {
        let hashes = &self.excluded.content_hashes;
        if hashes.contains(&solution.content_hash()) || hashes.contains(&solution.patch_hash()) {
            return Some(Staleness::SameAsExcluded);
        }
        let share = Written::of_patch(&solution.patch).share_in(&self.excluded.code);
        (!self.is_generated && share >= KNOWN_SHARE).then_some(Staleness::LikeExcluded(share))
    }

    /// The whole of a solution can be old or known although none of its functions was found to be.
    pub fn staleness(&self, solution: &Difference) -> Result<Option<Staleness>> {
        if let Some(exclusion) = self.exclusion(solution) {
            return Ok(Some(exclusion));
        }
        let code = Written::of_patch(&solution.patch);
        let Some((day, earlier)) = &self.since else {
            return Ok(None);
        };
        let is_dated_later = self
            .age(&solution.patch)?
            .day()
            .is_some_and(|written| written > *day);
        let is_new = is_dated_later && code.share_in(earlier) < KNOWN_SHARE;
        Ok((!is_new).then_some(Staleness::TooOld(*day)))
    }
}

impl Age {
    pub const UNKNOWN: &str = "snapshot";

    /// The day on which the code was written, if a history showed it.
    pub fn day(&self) -> Option<Date> {
        self.written
            .parse()
            .ok()
            .filter(|_| self.by != Self::UNKNOWN)
    }
}

impl fmt::Display for Staleness {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SameAsExcluded => write!(out, "an earlier set has the same solution"),
            Self::LikeExcluded(share) => write!(
                out,
                "an earlier set holds {:.0}% of its code",
                100.0 * share
            ),
            Self::TooOld(day) => write!(
                out,
                "most of its code is not known to be written after {day}"
            ),
        }
    }
}

fn code_on(day: Date, snapshot: &Snapshot, history: Option<&History>) -> Result<Runs> {
    if snapshot.date <= day {
        fail!(
            Unsuitable,
            "it is of {}, so none of it was written after {day}; name a newer version",
            snapshot.date
        );
    }
    let Some(history) = history else {
        fail!(
            Unsuitable,
            "--since needs a history; name a release or a git repository (in a shallow one, run \
             `git fetch --unshallow`)"
        );
    };
    let files = history.on(day)?;
    Ok(Runs::of_texts(
        files.iter().map(|(_, entry)| &entry.bytes[..]),
    ))
}
