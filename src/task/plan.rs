//! `tests/plan.json`: what a task's grader reads.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Grader;
use crate::config::Reward;
use crate::environment::Recipe;
use crate::environment::service::Service;

/// The time that a job gets beyond its tests' own, to start and to write its result.
pub const SPARE_SECONDS: u32 = 60;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub task: String,
    pub kind: String,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// The SHA-256 of each file as the agent gets it.
    pub workspace: BTreeMap<String, String>,
    pub timeout_seconds: u32,
    pub reward: Reward,
    /// The fail-to-pass tests that a stub passes too. They earn no partial reward.
    pub free_tests: BTreeSet<String>,
    #[serde(flatten)]
    pub grading: Grading,
}

/// The part of a plan that only one grader reads.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "grader", rename_all = "lowercase")]
pub enum Grading {
    Pytest(Box<PytestPlan>),
    Suite { suite: Box<SuitePlan> },
    Scenarios(Box<ServicePlan>),
    Conversations { business: BusinessPlan },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PytestPlan {
    pub test_folders: Vec<String>,
    /// The test modules to which the grader adds tests that must fail.
    pub tripwire_files: BTreeSet<String>,
    pub runner: PytestSettings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PytestSettings {
    pub pytest_args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub programs: Vec<String>,
    pub import_roots: Vec<String>,
    pub originals: Originals,
}

/// What the pytest grader takes from the original project, beside its test files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Originals {
    pub helpers: Vec<HelperModule>,
    /// For each source module, the docstrings that are run as tests, each after the full name of
    /// its owner.
    pub doctests: BTreeMap<String, Vec<(String, String)>>,
    /// For each test, the numbers of the subtests that may skip. With `None`, any may.
    pub skipped_subtests: Option<BTreeMap<String, Vec<usize>>>,
}

/// The parts of one source file that belong to the tests.
#[derive(Clone, Serialize, Deserialize)]
pub struct HelperModule {
    pub path: String,
    pub module: String,
    /// The file with only the helpers and their imports, each on its own lines.
    pub text: String,
    /// What the text defines for the module, such as `assert_same` or `Table.assert_sorted`.
    pub names: Vec<String>,
    /// What the text takes from the rest of the file.
    pub borrowed: Vec<String>,
}

/// What a submission is installed as, if it is a whole package.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The top-level modules, the main one first.
    pub modules: Vec<String>,
    /// The folder of the workspace that the grader installs into.
    pub root: String,
    /// The commands, each with the `module:function` that it calls.
    pub scripts: BTreeMap<String, String>,
    /// The project that the code comes from, and its top-level modules.
    pub original: String,
    pub original_modules: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SuitePlan {
    pub runner: String,
    pub arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The test files that are run. An id starts with one of them and `::`.
    pub files: Vec<String>,
    /// Tests that the grader adds to the end of source files.
    pub appended: BTreeMap<String, String>,
    /// The tests' own items in each source file, which the grader puts in the place of the
    /// submission's.
    pub helpers: BTreeMap<String, String>,
    /// A pattern of the paths at which a submission's own files are discarded.
    pub discarded: String,
    /// The project's modules, where the runner builds them without the project's own tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<SuiteModule>,
    /// The folder of each package of a workspace, by the name under which its neighbours load it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
}

/// All folders are from the top of the project, and end in `/`. The top itself is empty.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct SuiteModule {
    pub folder: String,
    pub sources: Vec<String>,
    pub tests: String,
    pub resources: Vec<String>,
    /// The folders of the modules that it or its tests use.
    pub needs: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ServicePlan {
    pub service: Service,
    /// The seed of the scenarios' inputs is made from this secret and the submission's hash.
    pub secret: String,
    /// The files that the service makes when it runs. A submission's own are discarded.
    pub leftovers: Vec<String>,
    pub endpoints: Vec<String>,
    /// Each masked function's file, and the byte at which its body starts in the solution.
    pub masked: Vec<(String, usize)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deploy: Option<Deploy>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Deploy {
    pub base_images: Vec<String>,
    pub memory_megabytes: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BusinessPlan {
    /// The credits that a mean conversation may cost.
    pub budget: u32,
    /// The agent's time for each conversation.
    pub seconds: u32,
}

impl Plan {
    /// The most that its grader can take.
    pub fn seconds(&self) -> u32 {
        let tests_seconds = match &self.grading {
            Grading::Scenarios(plan) => plan.seconds(self.timeout_seconds),
            Grading::Pytest(_) | Grading::Suite { .. } | Grading::Conversations { .. } => {
                self.timeout_seconds
            }
        };
        tests_seconds.saturating_add(SPARE_SECONDS)
    }

    /// Whether its grader builds and starts the submission's own image.
    pub fn needs_engine(&self) -> bool {
        matches!(&self.grading, Grading::Scenarios(plan) if plan.deploy.is_some())
    }
}

impl Grading {
    pub fn grader(&self) -> Grader {
        match self {
            Self::Pytest(_) => Grader::Pytest,
            Self::Suite { .. } => Grader::Suite,
            Self::Scenarios(_) => Grader::Scenarios,
            Self::Conversations { .. } => Grader::Conversations,
        }
    }
}

impl PytestSettings {
    pub fn new(recipe: &Recipe, originals: Originals) -> Self {
        Self {
            pytest_args: recipe.pytest_args.clone(),
            env: recipe.variables.clone(),
            programs: recipe.programs.clone(),
            import_roots: recipe.import_roots.clone(),
            originals,
        }
    }
}

impl ServicePlan {
    fn seconds(&self, scenario_seconds: u32) -> u32 {
        // A service that its scenarios bring down is started again, and its image may have to be
        // pulled.
        let one_start = self
            .service
            .build_seconds
            .saturating_add(self.service.start_seconds);
        let one_round = scenario_seconds.saturating_add(one_start.saturating_mul(3));
        let rounds = if self.deploy.is_some() { 2 } else { 1 };
        one_round.saturating_mul(rounds)
    }
}

impl Originals {
    /// Whether a line, counted from 1, is one that the tests never take from a submission.
    pub fn replace_line(&self, path: &str, line: usize) -> bool {
        let mut texts = self
            .helpers
            .iter()
            .filter(|helpers| helpers.path == path)
            .map(|helpers| &helpers.text);
        texts.any(|text| {
            text.lines()
                .nth(line.saturating_sub(1))
                .is_some_and(|own| !own.is_empty())
        })
    }
}
