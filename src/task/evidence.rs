//! The stored forms of a task's facts: `evidence.json` for its users, `tests/plan.json` for its grader.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{AgentNetwork, KindName, Reward, Use};
use crate::environment::service::Service;
use crate::language::python::originals::Originals;
use crate::language::python::package::Package;
use crate::language::python::probe::SPARE_SECONDS;
use crate::language::suite::Suite;

pub const FORMAT_VERSION: u32 = 2;
/// Of the graders that new tasks carry.
pub const GRADER_VERSION: u32 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub format_version: u32,
    /// A task keeps the grader that it was mined with, whichever format it is then written in.
    pub grader_version: u32,
    pub id: String,
    pub kind: String,
    pub language: String,
    pub title: String,
    pub source: Origin,
    pub content_hash: String,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub age: Option<Age>,
    pub agent_network: AgentNetwork,
    /// What grading needs beyond a sandbox.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub requires: Vec<String>,
    /// The agents that install this task's project for their own use, and so have its answer.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub installed_by: Vec<String>,
    pub environment: Conditions,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub service: Option<ServiceFacts>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub agent: Option<AgentFacts>,
    /// Of a library's tests, unless it is pytest.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub runner: Option<String>,
    pub solution: Size,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub difficulty: Option<Difficulty>,
    #[serde(default)]
    pub statement_characters: usize,
    pub tests: TestCounts,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// The stable tests of what a package task asks for that it does not grade, each with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", default)]
    pub ungraded: BTreeMap<String, String>,
    pub gates: BTreeMap<String, GateResult>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub model: Option<ModelWork>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Age {
    /// The day by which half of the solution's code was there.
    pub written: String,
    /// `blame`, `releases`, or `snapshot`, which says only that it is not newer.
    pub by: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServiceFacts {
    pub frameworks: Vec<String>,
    pub servers: Vec<String>,
    pub port: u16,
    /// The masked ones.
    pub endpoints: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentFacts {
    pub rules: usize,
    /// Those of the rules that only the client knows.
    pub held: usize,
    pub faults: Vec<String>,
    pub budget: u32,
    /// Those on its price list.
    pub models: Vec<String>,
    /// False where a model plays the customers.
    pub repeatable: bool,
}

/// By the size of the solution alone, or by the number of an `agent` task's rules.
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

/// Under which the gates held.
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
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestCounts {
    pub fail_to_pass: usize,
    /// Those of the fail-to-pass tests that are not in the workspace.
    pub hidden: usize,
    pub pass_to_pass: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateResult {
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub findings: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub task: String,
    #[serde(default)]
    pub kind: String,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// The SHA-256 of each file as the agent gets it.
    pub workspace: BTreeMap<String, String>,
    pub timeout_seconds: u32,
    pub reward: Reward,
    /// The fail-to-pass tests that a stub passes too. They earn no partial reward.
    #[serde(default)]
    pub free_tests: BTreeSet<String>,
    #[serde(flatten)]
    pub pytest: Option<PytestPlan>,
    #[serde(flatten)]
    pub service: Option<ServicePlan>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub business: Option<BusinessPlan>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub suite: Option<Suite>,
    /// What the submission is installed as, if it is a whole package.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub package: Option<Package>,
}

#[derive(Serialize, Deserialize)]
pub struct PytestPlan {
    pub test_folders: Vec<String>,
    /// The test modules to which the grader adds tests that must fail.
    pub tripwire_files: Vec<String>,
    pub runner: Runner,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ServicePlan {
    pub service: Service,
    /// With the submission's hash, the seed of the scenarios' inputs.
    pub secret: String,
    /// The files that the service makes when it runs. A submission's own are discarded.
    pub leftovers: Vec<String>,
    pub endpoints: Vec<String>,
    /// Each masked function's file, and the byte at which its body starts in the solution.
    pub masked: Vec<(String, usize)>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub deploy: Option<Deploy>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BusinessPlan {
    /// In credits, for the mean of all conversations.
    pub budget: u32,
    /// For each conversation.
    pub seconds: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Deploy {
    pub base_images: Vec<String>,
    pub memory_megabytes: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Runner {
    pub pytest_args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub programs: Vec<String>,
    pub import_roots: Vec<String>,
    #[serde(default)]
    pub originals: Originals,
}

impl Plan {
    /// Whether it has the part that this task's grader reads.
    pub fn suits(&self, task: &Evidence) -> bool {
        match task {
            Evidence { service: Some(_), .. } => self.service.is_some(),
            Evidence { agent: Some(_), .. } => self.business.is_some(),
            Evidence { runner: Some(_), .. } => self.suite.is_some(),
            _ => self.pytest.is_some(),
        }
    }

    /// The most that its grader can take.
    pub fn seconds(&self) -> u32 {
        // A service that its scenarios bring down is started again, and its image may have to be pulled.
        let starting =
            |it: &ServicePlan| it.service.build_seconds.saturating_add(it.service.start_seconds).saturating_mul(3);
        let round = self.timeout_seconds.saturating_add(self.service.as_ref().map_or(0, starting));
        let rounds = if self.service.as_ref().is_some_and(|it| it.deploy.is_some()) { 2 } else { 1 };
        round.saturating_mul(rounds).saturating_add(SPARE_SECONDS)
    }
}

impl Age {
    pub const UNKNOWN: &str = "snapshot";
}

impl Evidence {
    /// Nothing where no history showed it.
    pub fn written(&self) -> Option<Date> {
        self.age.as_ref().filter(|age| age.by != Age::UNKNOWN)?.written.parse().ok()
    }

    pub fn is_written_after(&self, day: Date) -> bool {
        self.written().is_some_and(|written| written > day)
    }

    /// The share of its mutants that the tests kill.
    pub fn strength(&self) -> Option<f64> {
        let number = |key| self.gates.get("strong")?.findings.get(key)?.as_f64();
        Some(number("killed")? / number("mutants").filter(|&it| it > 0.0)?)
    }

    /// The source's short name, which its versions and most of its forks share.
    pub fn project(&self) -> &str {
        self.id.split_once(&format!("-{}-", self.kind)).map_or(&self.id, |(name, _)| name)
    }

    /// Equal for twins: tasks of one kind that ask for the same code.
    pub fn cut(&self) -> String {
        format!("{} {}", self.kind, self.content_hash)
    }

    pub fn difficulty_name(&self) -> String {
        serde_json::json!(self.difficulty).as_str().unwrap_or("unknown").to_owned()
    }

    pub(super) fn describe_service(&mut self, ServicePlan { service, endpoints, deploy, .. }: &ServicePlan) {
        let servers = service.servers.iter().map(|it| it.kind.clone()).collect();
        let (frameworks, endpoints) = (service.frameworks.clone(), endpoints.clone());
        self.service = Some(ServiceFacts { frameworks, servers, port: service.port, endpoints });
        self.language.clone_from(&service.language);
        self.requires = deploy.iter().flat_map(|_| ["engine".into(), "network".into()]).collect();
    }

    pub fn without_lists(self) -> Self {
        Self { fail_to_pass: Vec::new(), pass_to_pass: Vec::new(), ungraded: BTreeMap::new(), ..self }
    }

    /// The task's line in `tasks.jsonl`.
    pub fn summary(&self) -> Value {
        let mut value = serde_json::json!(self);
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|key, _| !["fail_to_pass", "pass_to_pass", "ungraded"].contains(&key.as_str()));
        }
        value
    }
}

impl Difficulty {
    pub fn of(kind: KindName, size: usize) -> Self {
        let (easy, medium) = match kind {
            KindName::Library => (1500, 4000),
            KindName::Agent => (15, 30),
            _ => (100, 500),
        };
        match size {
            _ if size <= easy => Self::Easy,
            _ if size <= medium => Self::Medium,
            _ => Self::Hard,
        }
    }
}

impl GateResult {
    /// Holds unless there is a reason against it.
    pub fn unless(reason: Option<String>) -> Self {
        Self { passed: reason.is_none(), reason, findings: Map::new() }
    }

    pub fn with(self, findings: Value) -> Self {
        Self { findings: findings.as_object().cloned().unwrap_or_default(), ..self }
    }
}
