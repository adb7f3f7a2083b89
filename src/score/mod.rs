//! What models made of a set: each attempt's outcome, as it is kept in the set's `scores` folder.

mod cause;
mod grading;
pub mod harbor;
mod interval;
pub mod metrics;
pub mod predictions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::cause::Cause;
pub use self::grading::{Judge, Scorer};
pub use self::interval::Estimate;
use crate::audit::{Flag, Transcript};
use crate::cache;
use crate::digest::sha256;
use crate::fault::fail;
use crate::grade::{Status, Verdict};
use crate::text::{self, pattern};

const FOLDER: &str = "scores";
const FORMAT_VERSION: u32 = 1;
const MAX_MEGABYTES: u64 = 1024;

/// One attempt, as a predictions file or a harness gives it.
pub struct Submitted {
    pub model: String,
    pub task: String,
    /// The file and line, or the trial.
    pub place: String,
    pub patch: Option<Vec<u8>>,
    /// What the harness found. Without it, the patch is graded.
    pub judged: Option<Attempt>,
    pub usage: Usage,
    pub transcripts: Vec<Transcript>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub turns: Option<f64>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Resolved,
    Unresolved,
    #[default]
    Missing,
    Error,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub outcome: Outcome,
    pub passed: f64,
    pub started: Option<bool>,
    pub cause: Option<Cause>,
    /// The first failure, or what the machine did wrong.
    pub message: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    /// Whether there was a transcript with actions in it.
    pub audited: bool,
    pub flags: Vec<Flag>,
}

#[derive(Serialize, Deserialize)]
pub struct Scores {
    format_version: u32,
    pub model: String,
    pub attempts: BTreeMap<String, Vec<Attempt>>,
}

impl Attempt {
    pub fn of(verdict: &Verdict, patch: Option<&[u8]>) -> Self {
        let first = verdict.failures.first().map(|it| format!("{}: {}", it.test, it.message));
        Self {
            outcome: match verdict.status {
                Status::Resolved => Outcome::Resolved,
                Status::Error => Outcome::Error,
                _ => Outcome::Unresolved,
            },
            passed: verdict.passed,
            started: verdict.started,
            cause: Cause::of(verdict, patch),
            message: verdict.message.clone().or(first).map(|it| it.chars().take(300).collect()),
            ..Self::default()
        }
    }

    pub fn error(message: String) -> Self {
        Self { outcome: Outcome::Error, message: Some(message), ..Self::default() }
    }

    pub fn is_graded(&self) -> bool {
        matches!(self.outcome, Outcome::Resolved | Outcome::Unresolved)
    }
}

impl Scores {
    pub fn new(model: String, attempts: BTreeMap<String, Vec<Attempt>>) -> Self {
        Self { format_version: FORMAT_VERSION, model, attempts }
    }

    pub fn read_all(set: &Path) -> Result<Vec<Self>> {
        let entries = std::fs::read_dir(set.join(FOLDER)).into_iter().flatten().flatten();
        let files = entries.map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == "json"));
        let mut all = files.map(|file| Self::read(&file)).collect::<Result<Vec<_>>>()?;
        all.sort_by(|one, other| one.model.cmp(&other.model));
        Ok(all)
    }

    /// Replaces what was kept of this model for these tasks, and leaves its other tasks.
    pub fn store(&self, set: &Path) -> Result<PathBuf> {
        let words = pattern!(r"[^a-z0-9]+").replace_all(&self.model.to_lowercase(), "-").into_owned();
        let file = set.join(FOLDER).join(format!("{words:.60}-{}.json", &sha256(self.model.as_bytes())[..8]));
        let mut attempts = if file.exists() { Self::read(&file)?.attempts } else { BTreeMap::new() };
        for (task, new) in &self.attempts {
            if !attempts.contains_key(task) || new.iter().any(|it| it.outcome != Outcome::Missing) {
                attempts.insert(task.clone(), new.clone());
            }
        }
        cache::write_whole(&file, &serde_json::to_vec(&Self::new(self.model.clone(), attempts))?)?;
        Ok(file)
    }

    /// The share of each task's graded attempts that resolved it. What is missing says nothing of a task.
    pub fn pass_rates(all: &[Self]) -> BTreeMap<String, f64> {
        let mut counts = BTreeMap::<&String, (f64, f64)>::new();
        for (task, attempts) in all.iter().flat_map(|it| &it.attempts) {
            for attempt in attempts.iter().filter(|it| it.is_graded()) {
                let (resolved, graded) = counts.entry(task).or_default();
                (*resolved, *graded) = (*resolved + f64::from(attempt.outcome == Outcome::Resolved), *graded + 1.0);
            }
        }
        counts.into_iter().map(|(task, (resolved, graded))| (task.clone(), resolved / graded)).collect()
    }

    fn read(file: &Path) -> Result<Self> {
        let text = text::read(file, MAX_MEGABYTES, "a file that `taskmine score` wrote")?;
        match serde_json::from_str::<Self>(&text) {
            Ok(scores) if scores.format_version > FORMAT_VERSION => {
                fail!(Usage, "{} was made by a newer taskmine; upgrade to read it", file.display())
            }
            Ok(scores) => Ok(scores),
            Err(error) => {
                fail!(Usage, "{} is damaged ({error}); remove it, and score that model again", file.display())
            }
        }
    }
}
