//! The settings as typed values. `pipeline.toml` says what each one means.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Agent, Auto, Environment, KindName, Part, Service};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::size_limits;

#[derive(Debug, Clone, Deserialize)]
pub struct Settings {
    pub run: Run,
    pub source: Source,
    pub environment: Environment,
    pub cut: Cut,
    pub tests: Tests,
    pub gates: Gates,
    pub statement: Statement,
    pub package: Package,
    pub service: Service,
    pub agent: Agent,
    pub task: Task,
    pub limits: Limits,
    pub docker: Docker,
    pub model: Model,
    /// All of the above as it was written, with every layer applied.
    #[serde(skip)]
    pub table: toml::Table,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Run {
    pub repos: PathBuf,
    pub out: PathBuf,
    pub exclude: Vec<PathBuf>,
    pub(super) kinds: Vec<String>,
    pub jobs: usize,
    pub cache_gigabytes: f64,
    pub sandbox: SandboxChoice,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxChoice {
    Auto,
    Bubblewrap,
    Docker,
    None,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Source {
    licenses: Vec<String>,
    pub origin: String,
    max_megabytes: u64,
    max_files: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Cut {
    pub max_tasks: usize,
    pub seed: u64,
    pub min_lines: Auto<usize>,
    pub max_lines: usize,
    pub max_overlap: f64,
    pub max_broken: f64,
    pub whole_lines: usize,
    pub since: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tests {
    #[serde(serialize_with = "as_for_cuts")]
    min_fail_to_pass: Auto<usize>,
    pub hide: bool,
    pub max_guards: usize,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Gates {
    pub min_killed: Auto<f64>,
    pub judged_outside: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Statement {
    pub interfaces: bool,
    pub examples: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub canary: String,
    /// This limit changes no task, so it is left out of the hash in ids.
    #[serde(skip_serializing)]
    pub max_characters: usize,
    /// The templates shape a task; the place of their folder does not.
    #[serde(skip_serializing)]
    pub prompts: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Package {
    pub skeleton: bool,
    pub max_share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub reward: Reward,
    pub agent_seconds: u32,
    pub cpus: Auto<u32>,
    pub agent_network: AgentNetwork,
    pub allowed_hosts: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AgentNetwork {
    Open,
    Closed,
    Offline,
    /// No flag can choose it, since only the settings can name its hosts.
    #[value(skip)]
    Allowlist,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Model {
    pub name: String,
    pub url: Auto<String>,
    pub uses: Vec<Use>,
    pub max_tokens: u64,
    pub answer_tokens: u64,
    pub seconds: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Use {
    Repair,
    Targets,
    Docstrings,
    Overview,
    Requests,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Docker {
    pub build_network: BuildNetwork,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildNetwork {
    Auto,
    Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Reward {
    Resolved,
    Passed,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub suite_seconds: u32,
    pub test_seconds: u32,
    pub build_seconds: u32,
    pub memory_megabytes: u32,
}

impl Settings {
    pub(super) fn from_table(table: toml::Table) -> Result<Self> {
        match table.clone().try_into::<Self>() {
            Ok(settings) => settings.check().map(|()| Self { table, ..settings }),
            Err(error) => fail!(
                Usage,
                "{}; correct that value",
                error.to_string().trim().replace('\n', " ")
            ),
        }
    }

    /// Starts the hash in a task's id, with every setting that changes a task of this kind.
    pub fn shape(&self, revision: &str, kind: KindName, template: &str) -> Digest {
        let Self {
            tests,
            statement,
            task,
            limits,
            gates,
            cut,
            service,
            agent,
            ..
        } = self;
        let seconds = limits.suite_seconds;
        let memory = limits.memory_megabytes;
        let canary = &statement.canary;
        let digest = Digest::default().with(revision).with(kind.name());
        let digest = match kind.part() {
            Part::Library | Part::History => digest.with_json(&(
                tests,
                statement,
                task,
                gates.floor_of_library(),
                gates.judged_outside,
                seconds,
                memory,
                cut.seed,
            )),
            Part::Service => {
                let images = &service.base_images;
                digest.with_json(&(
                    tests,
                    task,
                    gates.floor_of_service(),
                    seconds,
                    memory,
                    cut.seed,
                    images,
                    canary,
                ))
            }
            Part::Domain => digest.with_json(&(agent, task, memory, canary)),
        };
        digest.with(template)
    }

    /// The seed of a domain's first task. `[cut] seed` serves too, but not its default, which
    /// everybody knows.
    pub fn agent_seed(&self) -> Option<u64> {
        self.agent
            .seed
            .given()
            .copied()
            .or(Some(self.cut.seed).filter(|&seed| seed != 0))
    }
}

impl Cut {
    pub fn since(&self) -> Option<jiff::civil::Date> {
        self.since.parse().ok()
    }

    pub fn min_lines(&self) -> usize {
        self.min_lines.given().map_or(30, |&least| least)
    }

    pub fn has_room_for(&self, lines: usize) -> bool {
        (self.min_lines()..=self.max_lines).contains(&lines)
    }

    /// A fix of a few lines can take much work to find.
    pub fn min_lines_of_change(&self) -> usize {
        self.min_lines.given().map_or(3, |&least| least)
    }

    /// Handlers are short, since a framework does much of their work.
    pub fn min_lines_of_service(&self) -> usize {
        self.min_lines.given().map_or(10, |&least| least)
    }
}

impl Tests {
    const USUAL_FAIL_TO_PASS: usize = 3;

    pub fn min_fail_to_pass(&self) -> usize {
        let given = self.min_fail_to_pass.given();
        given.map_or(Self::USUAL_FAIL_TO_PASS, |&least| least)
    }

    /// Most commits bring one test. The checks that are made of it add the rest.
    pub fn min_fail_to_pass_of_change(&self) -> usize {
        self.min_fail_to_pass.given().map_or(1, |&least| least)
    }
}

/// A task has the same id whether the usual number is written out or left to `auto`.
fn as_for_cuts<S: serde::Serializer>(least: &Auto<usize>, out: S) -> Result<S::Ok, S::Error> {
    (least.given().unwrap_or(&Tests::USUAL_FAIL_TO_PASS)).serialize(out)
}

impl Gates {
    pub fn floor_of_library(&self) -> f64 {
        self.min_killed.given().map_or(0.8, |&share| share)
    }

    /// A service's scenarios see only its answers, and no search adds to them where mutants survive.
    pub fn floor_of_service(&self) -> f64 {
        self.min_killed.given().map_or(0.6, |&share| share)
    }
}

impl Run {
    pub fn kinds(&self) -> Vec<KindName> {
        KindName::ALL
            .into_iter()
            .filter(|kind| {
                self.kinds
                    .iter()
                    .any(|name| name == "all" || name == kind.name())
            })
            .collect()
    }

    pub fn wants_all(&self) -> bool {
        self.kinds.iter().any(|name| name == "all")
    }

    pub fn workers(&self) -> usize {
        if self.jobs > 0 {
            self.jobs
        } else {
            std::thread::available_parallelism().map_or(1, usize::from) + 1
        }
    }
}

impl Limits {
    /// The limit for mining's runs that are instrumented, or have more tests than any task grades.
    pub fn whole_suite_seconds(self) -> u32 {
        self.suite_seconds.saturating_mul(4)
    }

    /// A suite that is graded whole must be fast enough for that.
    pub fn plain_suite_seconds(self, is_large: bool) -> u32 {
        if is_large {
            self.whole_suite_seconds()
        } else {
            self.suite_seconds
        }
    }
}

impl Source {
    pub fn licenses(&self) -> Vec<String> {
        let expand = |name: &String| {
            if name.eq_ignore_ascii_case("permissive") {
                crate::config::licenses::PERMISSIVE
                    .iter()
                    .map(ToString::to_string)
                    .collect()
            } else {
                vec![name.clone()]
            }
        };
        self.licenses.iter().flat_map(expand).collect()
    }

    pub fn limits(&self) -> size_limits::Limits {
        size_limits::Limits {
            max_bytes: self.max_megabytes.saturating_mul(1 << 20),
            max_files: self.max_files,
        }
    }
}
