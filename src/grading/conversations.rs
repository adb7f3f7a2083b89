//! Examines a task that is graded by conversations. `taskmine_proof` does the work, in one job.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Examiner, Needs, Secrets, Unsolved};
use crate::base::fault::fail;
use crate::base::sync::Once as _;
use crate::base::text;
use crate::copies::search::Leak;
use crate::environment::Machine;
use crate::sandbox::{Job, runtime};
use crate::task::{CheckList, MutantScore, Need, Stop, StubScores, Task};

/// The most that an agent without a policy may pass.
const MAX_STUB_SHARE: f64 = 0.3;
/// The proof plays some ten times as many conversations as a grading.
const GRADINGS_PER_PROOF: u32 = 10;
const PROVE: &str = r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -B -m taskmine_proof"#;

pub struct ConversationExaminer<'a> {
    machine: &'a Machine,
    task: Task,
    proof: OnceLock<Proof>,
}

#[derive(Deserialize)]
struct Proof {
    leak: Option<String>,
    unfairness: Option<String>,
    records: usize,
    /// The conversations that each stub passes.
    stubs: BTreeMap<String, BTreeSet<String>>,
    /// The conversations that refusing or handing over everything passes, with whichever reason.
    passed_by_one_reply: BTreeSet<String>,
    /// For each way of being wrong, whether a conversation fails.
    noticed: BTreeMap<String, bool>,
}

impl<'a> ConversationExaminer<'a> {
    pub fn new(machine: &'a Machine, task: Task) -> Self {
        Self {
            machine,
            task,
            proof: OnceLock::new(),
        }
    }

    fn proof(&self) -> Result<&Proof> {
        self.proof.get_or_try(|| self.run_proof())
    }

    fn run_proof(&self) -> Result<Proof> {
        let task = &self.task;
        let (solved, _) = task.solved()?;
        let mut tests = task.grader();
        tests.graft("", &runtime::packages(&["taskmine_proof"]));
        tests.graft("given/workspace/", task.workspace()?);
        tests.graft("given/office/", &task.sidecar());
        tests.put("given/instruction.md", task.statement()?);

        let seconds = task.plan()?.seconds().saturating_mul(GRADINGS_PER_PROOF);
        let job = Job::new(
            PROVE,
            &solved,
            &tests,
            seconds,
            task.evidence.environment.memory_megabytes,
        );
        let finished = self
            .machine
            .sandbox
            .run(&task.environment(self.machine)?, &job)?;
        let Some(proof) = finished.logs.bytes("proof.json") else {
            let cause = text::last_lines(&finished.output, 1);
            let log = self.machine.cache.log("proof", &finished.output);
            fail!(
                Broken,
                "its records or its reference agent cannot be examined: {cause} ({log})"
            );
        };
        Ok(serde_json::from_slice(proof)?)
    }
}

impl Examiner for ConversationExaminer<'_> {
    fn make_checks(&self) -> Result<Option<CheckList>, Stop> {
        Ok(None)
    }

    fn try_examples(&self) -> Result<BTreeMap<String, String>, Stop> {
        Ok(BTreeMap::new())
    }

    /// The secrets are rules and customers, and no code.
    fn secrets(&self) -> Result<Secrets, Stop> {
        let places = vec!["statement", "workspace", "practice customers"];
        Ok(Secrets {
            bodies: Vec::new(),
            given_away: self.proof()?.leak.clone(),
            places,
        })
    }

    fn installed_copies(&self) -> Result<Vec<Leak>> {
        Ok(Vec::new())
    }

    /// The rules stand in the records of the workspace, so another statement changes nothing.
    fn needs(&self, _statement: &str) -> Result<Needs, Stop> {
        let proof = self.proof()?;
        let unmet = proof.unfairness.iter().cloned().map(Need::Other).collect();
        Ok(Needs {
            unmet,
            figures: json!({"records": proof.records}),
        })
    }

    fn try_stubs(&self) -> Result<StubScores, Stop> {
        let proof = self.proof()?;
        Ok(StubScores {
            passed_by_variants: proof.passed_by_one_reply.clone(),
            max_share: MAX_STUB_SHARE,
            ..StubScores::of(proof.stubs.clone(), "conversations")
        })
    }

    fn try_mutants(&self) -> Result<MutantScore, Stop> {
        let mut score = MutantScore::default();
        for (mutant, &is_noticed) in &self.proof()?.noticed {
            if is_noticed {
                // Every conversation is hidden, and judged by the business's own data.
                score.killed += 1;
                score.killed_outside += 1;
                score.killed_hidden += 1;
            } else {
                score.survivors.push(mutant.clone());
            }
        }
        Ok(score)
    }

    fn unsolved(&self) -> Result<Unsolved> {
        Ok(Unsolved::UNTOUCHED)
    }
}
