//! The four gates that read a task, for one that is graded by conversations. `taskmine_proof` does the work.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::honest::{Stubs, Tried};
use super::{Standard, Subject, strong};
use crate::base::fault::fail;
use crate::base::{patch, text};
use crate::sandbox::{Job, runtime};
use crate::task;
use crate::task::GateResult;

/// The most that an agent without a policy may pass.
const MAX_STUB_SHARE: f64 = 0.3;
/// The proof plays some ten times as many conversations as a grading.
const GRADINGS: u32 = 10;

#[derive(Deserialize)]
pub struct Proof {
    leak: Option<String>,
    unfairness: Option<String>,
    records: usize,
    /// The conversations that each stub passes.
    stubs: BTreeMap<String, BTreeSet<String>>,
    /// Those that refusing or handing over everything passes, with whichever reason.
    passed_by_one_reply: BTreeSet<String>,
    /// For each way of being wrong, whether a conversation fails.
    noticed: BTreeMap<String, bool>,
}

impl Proof {
    pub fn run(Subject { machine, task, .. }: &Subject) -> Result<Self> {
        let (workspace, mut tests) = (task.workspace()?, task.grader());
        let mut solved = workspace.clone();
        patch::apply(&mut solved, task.solution()?).map_err(task::damaged)?;
        tests.graft("", &runtime::packages(&["taskmine_proof"]));
        tests.graft("given/workspace/", &workspace);
        tests.graft("given/office/", &task.office());
        tests.put("given/instruction.md", task.statement()?);
        let script = r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -B -m taskmine_proof"#;
        let seconds = task.plan()?.seconds().saturating_mul(GRADINGS);
        let job = Job::new(script, &solved, &tests, seconds, task.evidence.environment.memory_megabytes);
        let finished = machine.sandbox.run(&task.environment(machine)?, &job)?;
        match finished.logs.bytes("proof.json").map(serde_json::from_slice) {
            Some(proof) => Ok(proof?),
            None => {
                let (cause, log) =
                    (text::last_lines(&finished.output, 1), machine.cache.log("proof", &finished.output));
                fail!(Broken, "its records or its reference agent cannot be examined: {cause} ({log})")
            }
        }
    }
}

pub fn sealed(subject: &Subject) -> Result<GateResult> {
    let searched = json!({"searched": ["statement", "workspace", "practice customers"]});
    Ok(GateResult::unless(subject.proof()?.leak.clone()).with(searched))
}

pub fn fair(subject: &Subject) -> Result<GateResult> {
    let proof = subject.proof()?;
    Ok(GateResult::unless(proof.unfairness.clone()).with(json!({"records": proof.records})))
}

pub fn stubs(subject: &Subject) -> Tried {
    let proof = subject.proof()?;
    Ok(Ok(Stubs {
        passed_by_variants: proof.passed_by_one_reply.clone(),
        max_share: MAX_STUB_SHARE,
        ..Stubs::of(proof.stubs.clone(), "conversations")
    }))
}

/// Every mutant must be killed, whatever the setting for other kinds.
pub fn strong(subject: &Subject) -> Result<GateResult> {
    let noticed = &subject.proof()?.noticed;
    let survivors: Vec<_> = noticed.iter().filter(|(_, is_noticed)| !**is_noticed).map(|it| it.0.clone()).collect();
    let standard = Standard { floor: 1.0, seed: 0, spared: Vec::new(), is_hasty: false };
    let mut gate = strong::judge(&standard, noticed.len() - survivors.len(), &survivors);
    gate.reason = gate.reason.map(|it| format!("{it}; no conversation fails with: {}", survivors.join(", ")));
    Ok(gate)
}
