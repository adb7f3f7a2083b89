//! `evidence.json`: the facts about a task, for its users.

use std::collections::BTreeMap;

use anyhow::Context as _;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::BugFacts;
use crate::config::{AgentNetwork, KindName, Settings, Use};
use crate::copies::novelty::Age;

pub const FORMAT_VERSION: u32 = 2;
/// The version of the graders that new tasks carry.
pub const GRADER_VERSION: u32 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub format_version: u32,
    /// A task keeps the grader that it was mined with, whichever format it is then written in.
    pub grader_version: u32,
    pub grader: Grader,
    /// Whether no reward can be had without right answers to hidden checks, which are judged
    /// outside the submission's process.
    pub judged_outside: bool,
    pub id: String,
    pub kind: String,
    pub language: String,
    pub title: String,
    pub source: Origin,
    pub content_hash: String,
    /// When the solution's code was written. Generated code has no age.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<Age>,
    pub agent_network: AgentNetwork,
    /// What grading needs beyond a sandbox.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub requires: Vec<String>,
    /// The agents that install this task's project for their own use, and so have its answer.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub installed_by: Vec<String>,
    pub environment: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentFacts>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub change: Option<ChangeFacts>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub bug: Option<BugFacts>,
    /// The test runner of a library in another language than Python.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    pub solution: Size,
    pub difficulty: Difficulty,
    pub statement_characters: usize,
    pub tests: TestCounts,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// The tests that reach the solution and are not graded, each with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", default)]
    pub ungraded: BTreeMap<String, String>,
    pub gates: BTreeMap<String, GateResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelWork>,
}

/// Which program grades a task. [`Grading`](super::Grading) has the plan of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grader {
    Pytest,
    /// The project's own test runner, in any language but Python.
    Suite,
    /// Requests to a running service.
    Scenarios,
    /// Customers who talk to a built agent.
    Conversations,
}

/// What a task's tests must achieve against mutants. The result of the gate `strong` records it.
#[derive(Clone, Deserialize)]
pub struct Standard {
    /// The share of mutants that must be killed.
    pub floor: f64,
    /// The seed that chooses the mutants.
    pub seed: u64,
    /// The heavy tests of a large suite, which mutants are mostly not tried on.
    pub spared: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServiceFacts {
    pub frameworks: Vec<String>,
    pub servers: Vec<String>,
    pub port: u16,
    /// The endpoints that are masked.
    pub endpoints: Vec<String>,
}

/// Where a `change` task comes from. The version that it starts at is the source's `revision`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangeFacts {
    /// The commits or the release that made the change, the oldest first.
    pub versions: Vec<String>,
    /// A hash of the code that each of them adds. It outlives a rewriting of the history.
    pub marks: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentFacts {
    pub rules: usize,
    /// How many of the rules only the client knows.
    pub held: usize,
    pub faults: Vec<String>,
    pub budget: u32,
    /// The models on its price list.
    pub models: Vec<String>,
    /// False where a model plays the customers.
    pub repeatable: bool,
}

/// A label that goes by the size and the depth of the solution, by the number of an `agent` task's
/// rules, or by a bug's faults and their distance.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Difficulty {
    Easy,
    Medium,
    Hard,
}

/// The parts of the statement that a model wrote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelWork {
    pub name: String,
    pub wrote: Vec<Use>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub spec: String,
    pub revision: String,
    pub date: String,
    /// An SPDX expression, or `NOASSERTION`.
    pub license: String,
    /// A local source may be private code, and its licence was not held against the allow-list.
    pub local: bool,
}

/// The conditions under which the gates held.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conditions {
    pub python: String,
    pub base_image: String,
    pub architecture: String,
    pub memory_megabytes: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Size {
    pub files: usize,
    pub lines: usize,
    /// The number of functions in its longest chain of calls.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub depth: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestCounts {
    pub fail_to_pass: usize,
    /// How many of the project's fail-to-pass tests are not in the workspace.
    pub hidden: usize,
    /// How many of the fail-to-pass tests are checks that were made for a library.
    pub checks: usize,
    pub pass_to_pass: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateResult {
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub findings: Map<String, Value>,
}

impl Evidence {
    /// The day on which the solution was written, if a history showed it.
    pub fn written(&self) -> Option<Date> {
        self.age.as_ref()?.day()
    }

    pub fn is_written_after(&self, day: Date) -> bool {
        self.written().is_some_and(|written| written > day)
    }

    /// The standard that the task was mined to.
    pub fn standard(&self) -> anyhow::Result<Standard> {
        let strong = self
            .gates
            .get("strong")
            .context("the gate `strong` has no result")?;
        serde_json::from_value(strong.findings.clone().into())
            .context("the result of the gate `strong`")
    }

    /// The share of its mutants that the tests kill.
    pub fn strength(&self) -> Option<f64> {
        let number = |key| self.gates.get("strong")?.findings.get(key)?.as_f64();
        Some(number("killed")? / number("mutants").filter(|&mutants| mutants > 0.0)?)
    }

    /// The source's short name, which its versions and most of its forks share.
    pub fn project(&self) -> &str {
        self.id
            .split_once(&format!("-{}-", self.kind))
            .map_or(&self.id, |(name, _)| name)
    }

    /// Whether it has models on its price list, which its grader has to reach.
    pub fn uses_models(&self) -> bool {
        self.agent
            .as_ref()
            .is_some_and(|agent| !agent.models.is_empty())
    }

    /// Equal for twins: tasks of one kind that ask for the same code.
    pub fn twin_key(&self) -> String {
        format!("{} {}", self.kind, self.content_hash)
    }

    pub fn without_lists(self) -> Self {
        Self {
            fail_to_pass: Vec::new(),
            pass_to_pass: Vec::new(),
            ungraded: BTreeMap::new(),
            ..self
        }
    }

    /// The task's line in `tasks.jsonl`.
    pub fn summary(&self) -> Value {
        let mut value = serde_json::json!(self);
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|key, _| {
                !["fail_to_pass", "pass_to_pass", "ungraded"].contains(&key.as_str())
            });
        }
        value
    }
}

impl Grader {
    /// Whether its checks are the tests that the source came with.
    pub fn runs_project_tests(self) -> bool {
        match self {
            Self::Pytest | Self::Suite => true,
            Self::Scenarios | Self::Conversations => false,
        }
    }
}

impl Difficulty {
    pub fn name(self) -> &'static str {
        match self {
            Self::Easy => "easy",
            Self::Medium => "medium",
            Self::Hard => "hard",
        }
    }

    /// Flat code counts for as little as half of its lines, and deep code for up to half as much
    /// again.
    pub fn of(kind: KindName, size: usize, depth: Option<usize>) -> Self {
        const USUAL_DEPTH: usize = 4;
        let size = size * depth.unwrap_or(USUAL_DEPTH).clamp(2, 6) / USUAL_DEPTH;
        let (easy, medium) = match kind {
            KindName::Library => (1500, 4000),
            KindName::Agent => (15, 30),
            // The place of a change has to be found, too.
            KindName::Change | KindName::Bug => (30, 200),
            KindName::Feature | KindName::Scratch | KindName::Backend | KindName::Deploy => {
                (100, 500)
            }
        };
        match size {
            _ if size <= easy => Self::Easy,
            _ if size <= medium => Self::Medium,
            _ => Self::Hard,
        }
    }
}

impl Standard {
    pub fn of_library(settings: &Settings) -> Self {
        Self::with_floor(settings.gates.floor_of_library(), settings)
    }

    pub fn of_service(settings: &Settings) -> Self {
        Self::with_floor(settings.gates.floor_of_service(), settings)
    }

    fn with_floor(floor: f64, settings: &Settings) -> Self {
        // The evidence shows this number, and the whole seed may be that of the run's `agent`
        // tasks.
        let seed = settings.cut.seed % 1000;
        Self {
            floor,
            seed,
            spared: Vec::new(),
        }
    }
}

impl GateResult {
    pub fn failed(reason: String) -> Self {
        Self {
            passed: false,
            reason: Some(reason),
            findings: Map::new(),
        }
    }
}
