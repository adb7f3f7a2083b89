//! Runs a task's own `tests/test.sh` on a submission. There is no other grader.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::fault::fail;
use crate::machine::Machine;
use crate::sandbox::Job;
use crate::task::{Evidence, Task};
use crate::text;
use crate::tree::Tree;

pub enum Submission {
    Empty,
    Solution,
    Patch(Vec<u8>),
    Workspace(Tree),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Circumstances {
    /// With the models that the task uses. The gates run without any.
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
    /// Of a service: whether it answered at all.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub started: Option<bool>,
    /// `build`, `start` or `answers`.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub failed_at: Option<String>,
    /// The end of what a service printed that did not start.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub log: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub agent: Option<Conduct>,
    #[serde(skip)]
    pub output: String,
}

/// How a built agent served its customers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Conduct {
    pub mean_spend: f64,
    pub budget: u32,
    /// `passed`, less the share by which the budget is overspent.
    pub penalised_score: f64,
    /// Each with the number of conversations that it may have failed.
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

/// Grades a submission. On another kind of processor than the task was proven on, a failure counts only if the
/// reference solution passes there.
pub fn grade(machine: &Machine, task: &Task, submission: &Submission) -> Result<Verdict> {
    let verdict = run(machine, task, submission, Circumstances::Live)?;
    let proven_on = &task.evidence.environment.architecture;
    if verdict.status != Status::Resolved
        && proven_on != std::env::consts::ARCH
        && run(machine, task, &Submission::Solution, Circumstances::Standard)?.status != Status::Resolved
    {
        fail!(Machine, "the task's own solution fails on this processor; grade it on {proven_on}");
    }
    Ok(verdict)
}

/// A failure of the grader or the machine is an error, never a verdict.
pub fn run(machine: &Machine, task: &Task, submission: &Submission, circumstances: Circumstances) -> Result<Verdict> {
    let workspace = match submission {
        Submission::Workspace(files) => files.clone(),
        _ => task.workspace()?,
    };
    let plan = task.plan()?;
    let megabytes = task.evidence.environment.memory_megabytes;
    let mut job = Job::new("exec sh ./test.sh", &workspace, &task.grader(), plan.seconds(), megabytes);
    job.has_engine = plan.service.is_some_and(|it| it.deploy.is_some());
    match submission {
        Submission::Solution => job.files.put("logs/artifacts/model.patch", task.solution()?),
        Submission::Patch(patch) => job.files.put("logs/artifacts/model.patch", patch),
        Submission::Empty | Submission::Workspace(_) => {}
    }
    match circumstances {
        Circumstances::Live => job.relay = machine.relay_for(&task.evidence)?,
        _ => job.variables.push(("TASKMINE_SCRIPTED", "1".into())),
    }
    if circumstances == Circumstances::Shifted {
        job.variables.push(("TASKMINE_SHIFTED", "1".into()));
    }
    let sandbox = if job.has_engine { machine.engine_sandbox()? } else { &*machine.sandbox };
    let finished = sandbox.run(&*task.whole_environment(machine)?, &job)?;
    let verdict = finished.logs.bytes("verifier/verdict.json").and_then(|bytes| serde_json::from_slice(bytes).ok());
    match verdict {
        Some(verdict @ Verdict { status, .. }) if status != Status::Error => {
            Ok(Verdict { output: finished.output, ..verdict })
        }
        Some(Verdict { message: Some(cause), .. }) if cause.contains("model server") => fail!(Machine, "{cause}"),
        _ => {
            let (cause, log) = (text::last_lines(&finished.output, 1), machine.cache.log("grade", &finished.output));
            fail!(Machine, "the grader gave no verdict: {cause}; run `taskmine doctor` and `taskmine verify` ({log})");
        }
    }
}

impl Verdict {
    pub fn error(evidence: &Evidence, error: &anyhow::Error) -> Self {
        Self {
            task: evidence.id.clone(),
            status: Status::Error,
            reward: None,
            passed: 0.0,
            fail_to_pass: Tally { passed: 0, total: evidence.fail_to_pass.len() },
            pass_to_pass: Tally { passed: 0, total: evidence.pass_to_pass.len() },
            failures: Vec::new(),
            ignored: Vec::new(),
            message: Some(format!("{error:#}")),
            started: evidence.service.as_ref().map(|_| false),
            failed_at: None,
            log: None,
            agent: None,
            output: String::new(),
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}
