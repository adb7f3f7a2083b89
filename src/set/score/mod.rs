//! What models made of a set: each attempt's outcome.

mod cause;
pub mod cutoff;
mod grading;
pub mod harbor;
pub mod installs;
mod interval;
mod join;
pub mod metrics;
mod origin;
pub mod predictions;
pub mod python_json;
mod store;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Number;

pub use self::cause::Cause;
pub use self::grading::{Judge, Scorer};
pub use self::interval::Estimate;
use self::origin::{Origin, Setup};
use crate::grading::{Status, Verdict};
use crate::set::audit::{Flag, Transcript};

/// The names under which people and harnesses submit the reference solution, or nothing, to check a
/// set.
const CONTROLS: [&str; 4] = ["reference", "gold", "oracle", "nop"];

/// Attempts by the id of their task.
pub type Attempts = BTreeMap<String, Vec<Attempt>>;

/// One attempt, as a predictions file or a harness gives it.
pub struct Submitted {
    /// The model's name as it is shown; see [`tell_models_apart`].
    pub model: String,
    /// The model's name as it was given.
    pub name: String,
    /// The agent that a harness ran, if one did.
    pub agent: Option<String>,
    pub task: String,
    /// The file and line, or the trial.
    pub place: String,
    pub origin: Origin,
    pub patch: Option<Vec<u8>>,
    /// The result, if it is known without grading. Otherwise the patch is graded.
    pub judged: Option<Attempt>,
    pub usage: Usage,
    pub transcripts: Vec<Transcript>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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
    /// The agent's own install held the answer.
    Excluded,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub outcome: Outcome,
    /// `None` without a verdict, and in scores of format 1.
    pub reward: Option<Number>,
    pub passed: f64,
    pub started: Option<bool>,
    pub cause: Option<Cause>,
    /// The first failure, or why there is no verdict.
    pub message: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    /// Whether there was a transcript with actions in it.
    pub audited: bool,
    pub flags: Vec<Flag>,
    #[serde(default)]
    pub origin: Origin,
}

/// The attempts of one model with one setup.
pub struct Scores {
    /// The model's label: `name`, with what sets this setup apart from the model's others.
    pub model: String,
    name: String,
    pub attempts: Attempts,
}

/// Adds to each model's name what differs between its setups, so that unlike runs do not count as
/// repeats.
pub fn tell_models_apart(submitted: &mut [Submitted]) {
    let mut setups = BTreeMap::<String, BTreeSet<Setup>>::new();
    for one in submitted.iter() {
        setups
            .entry(one.name.clone())
            .or_default()
            .insert(one.origin.setup.clone());
    }
    for one in submitted {
        one.model = origin::label(&one.name, &one.origin.setup, &setups[&one.name]);
    }
}

impl Submitted {
    /// Whether it is a prediction that was too large to grade.
    pub fn is_refused(&self) -> bool {
        self.agent.is_none() && self.judged.is_some()
    }
}

impl Attempt {
    pub fn of(verdict: &Verdict, patch: Option<&[u8]>) -> Self {
        let first = verdict
            .failures
            .first()
            .map(|failure| format!("{}: {}", failure.test, failure.message));
        Self {
            outcome: match verdict.status {
                Status::Resolved => Outcome::Resolved,
                Status::Error => Outcome::Error,
                _ => Outcome::Unresolved,
            },
            reward: verdict.reward.clone(),
            passed: verdict.passed,
            started: verdict.started,
            cause: Cause::of(verdict, patch),
            message: verdict
                .message
                .clone()
                .or(first)
                .map(|message| message.chars().take(300).collect()),
            ..Self::default()
        }
    }

    pub fn error(message: String) -> Self {
        Self {
            outcome: Outcome::Error,
            message: Some(message),
            ..Self::default()
        }
    }

    pub fn is_graded(&self) -> bool {
        matches!(self.outcome, Outcome::Resolved | Outcome::Unresolved)
    }

    /// Whether it enters a model's figures. The others say nothing of the model's ability.
    pub fn counts(&self) -> bool {
        self.is_graded() || self.outcome == Outcome::Missing
    }

    /// Whether a verdict is still to come.
    fn is_gap(&self) -> bool {
        matches!(self.outcome, Outcome::Missing | Outcome::Error)
    }

    /// What scoring the same input again would repeat. Messages hold addresses and times, and the
    /// last digits of a number may not survive being stored.
    fn result(&self) -> (Option<Cause>, [Option<f32>; 5]) {
        let Usage {
            input_tokens,
            output_tokens,
            turns,
            cost_usd,
        } = self.usage;
        let numbers = [
            Some(self.passed),
            input_tokens,
            output_tokens,
            turns,
            cost_usd,
        ];
        (
            self.cause,
            numbers.map(|number| number.map(|number| number as f32)),
        )
    }
}

impl Scores {
    pub fn new(model: String, attempts: Attempts) -> Self {
        Self {
            name: model.clone(),
            model,
            attempts,
        }
    }

    /// Notes where each attempt came from. A task's attempts are in the order in which they were
    /// submitted.
    pub fn note_origins(&mut self, submitted: &[Submitted]) {
        let mut by_task = BTreeMap::<&String, Vec<&Origin>>::new();
        let mut missing = Origin::default();
        for one in submitted
            .iter()
            .filter(|submission| submission.model == self.model)
        {
            by_task.entry(&one.task).or_default().push(&one.origin);
            missing.setup.clone_from(&one.origin.setup);
            self.name.clone_from(&one.name);
        }
        for (task, attempts) in &mut self.attempts {
            let mut origins = by_task.remove(task).unwrap_or_default().into_iter();
            for attempt in attempts {
                attempt.origin = origins.next().unwrap_or(&missing).clone();
            }
        }
    }

    /// Whether these attempts check the set, and are no model's.
    pub fn is_control(&self) -> bool {
        CONTROLS
            .iter()
            .any(|control| control.eq_ignore_ascii_case(&self.name))
    }

    /// The share of each task's graded attempts that resolved it. What is missing says nothing of a
    /// task.
    pub fn pass_rates<'a>(all: impl IntoIterator<Item = &'a Self>) -> BTreeMap<String, f64> {
        let mut counts = BTreeMap::<&String, (f64, f64)>::new();
        for (task, attempts) in all.into_iter().flat_map(|scores| &scores.attempts) {
            for attempt in attempts.iter().filter(|attempt| attempt.is_graded()) {
                let (resolved, graded) = counts.entry(task).or_default();
                *resolved += f64::from(attempt.outcome == Outcome::Resolved);
                *graded += 1.0;
            }
        }
        counts
            .into_iter()
            .map(|(task, (resolved, graded))| (task.clone(), resolved / graded))
            .collect()
    }
}
