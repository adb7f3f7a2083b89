//! Runs a task's own `tests/test.sh` on a submission. Nothing else gives a verdict.
//!
//! Each of the four graders also has a folder or file here with its [`Examiner`], which measures a
//! task for the gates.

pub mod bug;
mod control;
mod conversations;
mod examiner;
mod examples;
mod once;
mod patience;
mod pytest;
pub mod scenarios;
mod settle;
mod suite;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::examiner::{Effort, Examiner, Needs, Secrets, Unsolved, examiner};
pub use self::settle::grade;
use crate::base::tree::Tree;
use crate::environment::Machine;
use crate::task::{Evidence, Task};

pub enum Submission {
    Empty,
    Solution,
    Patch(Vec<u8>),
    Workspace(Tree),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Circumstances {
    /// The run uses the task's models. The gates run without any.
    Live,
    Standard,
    /// Another hash seed, clock and time zone.
    Shifted,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub task: String,
    pub status: Status,
    pub reward: Option<serde_json::Number>,
    pub passed: f64,
    pub fail_to_pass: Tally,
    pub pass_to_pass: Tally,
    pub failures: Vec<Failure>,
    /// The submission's files that were discarded or put back.
    pub ignored: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub message: Option<String>,
    /// Whether a service answered at all. Other tasks have `None`.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub started: Option<bool>,
    /// The step at which a service failed: `build`, `start` or `answers`.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub failed_at: Option<String>,
    /// The end of what a service printed that did not start.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub log: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub agent: Option<Conduct>,
    /// Whether the failure may be the machine's: a process was killed or stalled, or graded tests
    /// did not run.
    #[serde(skip_serializing_if = "std::ops::Not::not", default)]
    pub doubtful: bool,
    #[serde(skip)]
    pub output: String,
    #[serde(skip)]
    pub took: Duration,
}

/// How a built agent served its customers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Conduct {
    pub mean_spend: f64,
    pub budget: u32,
    /// `passed`, less the share by which the budget is overspent.
    pub penalised_score: f64,
    /// The rules that the agent broke, each with the number of conversations that it may have
    /// failed.
    pub broken_rules: BTreeMap<String, usize>,
    pub repeatable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Resolved,
    Unresolved,
    BadPatch,
    Timeout,
    Tampered,
    Error,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub total: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub test: String,
    pub message: String,
}

/// One run under the task's own limit, for the gates. [`grade`] is for a submission whose failure
/// has to be certain.
pub fn run(
    machine: &Machine,
    task: &Task,
    submission: &Submission,
    circumstances: Circumstances,
) -> Result<Verdict> {
    let verdict = once::run(machine, task, submission, circumstances)?;
    if matches!(submission, Submission::Solution) {
        if circumstances == Circumstances::Standard {
            control::note(machine, task, Some(&verdict))?;
        }
        if verdict.is_cut_short() {
            machine.cache.note_doubt();
        }
    }
    Ok(verdict)
}

impl Verdict {
    pub fn error(evidence: &Evidence, error: &anyhow::Error) -> Self {
        Self::without_tests(evidence, Status::Error, format!("{error:#}"))
    }

    pub fn bad_patch(evidence: &Evidence, reason: String) -> Self {
        Self::without_tests(evidence, Status::BadPatch, reason)
    }

    /// What a policy may be shown. Every text goes that the submission could have filled while it
    /// saw the hidden inputs, also those of visible tests.
    pub fn without_secrets(mut self) -> Self {
        for failure in &mut self.failures {
            failure.message.clear();
        }
        if let Some(conduct) = &mut self.agent {
            conduct.broken_rules.clear();
        }
        self.message
            .take_if(|_| !matches!(self.status, Status::BadPatch | Status::Timeout));
        self.log = None;
        self
    }

    /// Whether the run ended in a way that a stall or a kill could explain.
    pub fn is_cut_short(&self) -> bool {
        self.doubtful || matches!(self.status, Status::Timeout | Status::Tampered)
    }

    pub fn failed_tests(&self) -> BTreeSet<&String> {
        self.failures.iter().map(|failure| &failure.test).collect()
    }

    /// Why it is not resolved, in a line.
    pub fn reason(&self) -> String {
        let failure = self
            .failures
            .first()
            .map(|failure| format!("{} fails: {}", failure.test, failure.message));
        self.message
            .clone()
            .or(failure)
            .unwrap_or_else(|| self.status.to_string())
    }

    fn without_tests(evidence: &Evidence, status: Status, message: String) -> Self {
        Self {
            task: evidence.id.clone(),
            status,
            reward: (status != Status::Error).then(|| 0.into()),
            passed: 0.0,
            fail_to_pass: Tally {
                passed: 0,
                total: evidence.fail_to_pass.len(),
            },
            pass_to_pass: Tally {
                passed: 0,
                total: evidence.pass_to_pass.len(),
            },
            failures: Vec::new(),
            ignored: Vec::new(),
            message: Some(message),
            started: evidence.service.as_ref().map(|_| false),
            failed_at: None,
            log: None,
            agent: None,
            doubtful: false,
            output: String::new(),
            took: Duration::ZERO,
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}
