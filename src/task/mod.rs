//! A task: the files of its folder, and its evidence. Only this module knows the folder's layout.

mod assemble;
mod damage;
mod evidence;
mod folders;
mod format1;
pub mod installs;
mod limits;
mod manifest;
pub mod scenario;
mod sidecar;
mod sketch;
mod terms;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context as _, Result};

pub use self::assemble::{Draft, Grading, Mined};
pub use self::damage::{Depth, inspect};
pub use self::evidence::*;
pub use self::folders::{TASKS, find, list, root};
pub use self::sketch::{Node, Sketch};
pub use self::terms::Terms;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::environment::{Machine, PythonEnvironment, ToolchainEnvironment};
use crate::kind::agent::domain::Conversation;
use crate::sandbox::{Blueprint, Environment};
use crate::task::scenario::Scenario;
use crate::{environment, source};

pub const EVIDENCE: &str = "evidence.json";
pub const CHECKSUMS: &str = "checksums.json";
const MANIFEST: &str = "task.toml";
const SKETCH: &str = "graph.json";
const STATEMENT: &str = "instruction.md";
const WORKSPACE: &str = "environment/repo.tar.gz";
const SOLUTION: &str = "solution/solution.patch";
pub const PLAN: &str = "tests/plan.json";
const SCENARIOS: &str = "tests/scenarios.json";
const CUSTOMERS: &str = "tests/customers.json";
const TEST_FILES: &str = "tests/files.tar.gz";

#[derive(Clone)]
pub struct Task {
    pub evidence: Evidence,
    /// All of the folder but the evidence and the checksums.
    files: Tree,
}

impl Task {
    /// A damaged task is an error.
    pub fn read(folder: &Path) -> Result<Self> {
        inspect(folder, Depth::Thorough)?;
        Self::read_unchecked(folder)
    }

    pub fn read_unchecked(folder: &Path) -> Result<Self> {
        let evidence = Evidence::read(folder)?;
        let mut files = source::read_workspace(folder, OWN_LIMITS)?;
        files.remove(EVIDENCE);
        files.remove(CHECKSUMS);
        Ok(Self { evidence, files })
    }

    /// The files as the agent gets them.
    pub fn workspace(&self) -> Result<Tree> {
        match self.files.contains(WORKSPACE) || !self.plan()?.workspace.is_empty() {
            true => self.unpack(WORKSPACE),
            false => Ok(Tree::default()),
        }
    }

    pub fn solution(&self) -> Result<&[u8]> {
        self.file(SOLUTION)
    }

    /// What a harness puts at `/tests`.
    pub fn grader(&self) -> Tree {
        self.files.below("tests/")
    }

    /// The files of the service that runs beside the builder of an `agent` task.
    pub fn office(&self) -> Tree {
        self.files.below(sidecar::FOLDER)
    }

    /// What the grader lays over a submission.
    pub fn test_files(&self) -> Result<Tree> {
        self.unpack(TEST_FILES)
    }

    /// What reaches the agent or its image, apart from the workspace.
    pub fn given_files(&self) -> Tree {
        self.files.filter(|path| path == STATEMENT || path.starts_with("environment/") && path != WORKSPACE)
    }

    pub fn plan(&self) -> Result<Plan> {
        let plan: Plan = serde_json::from_slice(self.file(PLAN)?).context(PLAN).map_err(damaged)?;
        let is_whole = plan.suits(&self.evidence);
        is_whole.then_some(plan).with_context(|| format!("{PLAN} is incomplete")).map_err(damaged)
    }

    pub fn set_free_tests(&mut self, free_tests: BTreeSet<String>) -> Result<()> {
        let plan = Plan { free_tests, ..self.plan()? };
        self.files.put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        Ok(())
    }

    pub fn scenarios(&self) -> Result<Vec<Scenario>> {
        serde_json::from_slice(self.file(SCENARIOS)?).context(SCENARIOS).map_err(damaged)
    }

    pub fn restate(&mut self, statement: String) {
        self.evidence.statement_characters = statement.chars().count();
        self.files.put(STATEMENT, statement);
    }

    pub fn statement(&self) -> Result<String> {
        self.file(STATEMENT).map(crate::base::text::decode)
    }

    /// The source's attribution and licence texts.
    pub fn notice(&self) -> Result<String> {
        self.file("NOTICE").map(crate::base::text::decode)
    }

    pub fn environment<'a>(&self, machine: &'a Machine) -> Result<PythonEnvironment<'a>> {
        let mut environment =
            PythonEnvironment::read(&self.files.below("environment/"), &machine.tools).map_err(damaged)?;
        environment.recipe.base_image = self.evidence.base_image(machine.base_image.as_deref())?;
        Ok(environment)
    }

    pub fn service<'a>(&self, machine: &'a Machine) -> Result<ToolchainEnvironment<'a>> {
        ToolchainEnvironment::read(&self.files.below("environment/"), self.environment(machine)?, machine)
            .map_err(damaged)
    }

    /// All that its image has, whatever its kind.
    pub fn whole_environment<'a>(&self, machine: &'a Machine) -> Result<Box<dyn Environment + 'a>> {
        Ok(match self.evidence.service.is_some() || self.evidence.runner.is_some() {
            true => Box::new(self.service(machine)?),
            false => Box::new(self.environment(machine)?),
        })
    }

    /// What the task's image is built from, on its own base or on `base`.
    pub fn blueprint(&self, base: Option<&str>) -> Result<Blueprint> {
        self.file("environment/Dockerfile")?;
        Ok(Blueprint { context: self.files.below("environment/"), base: self.evidence.base_image(base)? })
    }

    /// The name that `taskmine build` gives the image. It depends on the task alone, so that exports can state it.
    pub fn image_name(&self, repository: &str) -> Result<String> {
        Ok(format!("{repository}:{}-{}", self.evidence.id, self.blueprint(None)?.digest()))
    }

    /// Every file of the folder.
    pub fn folder(&self) -> Result<Tree> {
        let mut files = self.files.clone();
        files.put(CHECKSUMS, damage::checksums(&self.files)?);
        files.put(EVIDENCE, serde_json::to_string_pretty(&self.evidence)? + "\n");
        Ok(files)
    }

    fn file(&self, path: &str) -> Result<&[u8]> {
        self.files.bytes(path).with_context(|| format!("{path} is missing")).map_err(damaged)
    }

    fn unpack(&self, path: &'static str) -> Result<Tree> {
        source::unpack(self.file(path)?, OWN_LIMITS).context(path).map_err(damaged)
    }
}

impl Evidence {
    /// Whether it was mined in format 1. A task keeps the grader that proved it.
    pub fn has_first_grader(&self) -> bool {
        self.grader_version == format1::GRADER_VERSION
    }

    /// The task's own base image, unless a setting replaces it.
    pub fn base_image(&self, setting: Option<&str>) -> Result<String> {
        let Conditions { base_image, python, .. } = &self.environment;
        let name = environment::base_image(Some(setting.unwrap_or(base_image)), python);
        crate::config::names::is_image_name(&name)
            .then_some(name)
            .context("its base image has no valid name")
            .map_err(damaged)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        if !is_task(folder) {
            fail!(
                Usage,
                "{} is not a task: it has no {EVIDENCE}; give a folder such as output/tasks/<id>",
                folder.display()
            );
        }
        let read = damage::read_filled(folder, EVIDENCE).and_then(|bytes| Self::parse(&bytes).context(EVIDENCE));
        read.map_err(|error| match Blame::of(&error) {
            Blame::Usage => error.context(folder.display().to_string()),
            _ => damaged_at(folder, error),
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut value: serde_json::Value = serde_json::from_str(&crate::base::text::decode(bytes))?;
        match value["format_version"].as_u64() {
            Some(1) => format1::upgrade(&mut value),
            Some(version) if version > FORMAT_VERSION.into() => {
                fail!(Usage, "it was made by a newer taskmine; upgrade to read it")
            }
            _ => {}
        }
        let evidence: Self = serde_json::from_value(value)?;
        anyhow::ensure!(is_id(&evidence.id), "its id is not a plain name");
        Ok(evidence)
    }
}

/// Whether the folder is a task, or what is left of one.
pub fn is_task(folder: &Path) -> bool {
    [EVIDENCE, MANIFEST, PLAN, SOLUTION, WORKSPACE].iter().any(|name| folder.join(name).exists())
}

/// An id becomes a folder's name and an image's tag.
fn is_id(text: &str) -> bool {
    pattern!(r"^[a-z0-9][a-z0-9-]{0,110}$").is_match(text)
}

/// Without the cost of reading the whole folder, like those that follow.
pub fn read_solution(folder: &Path) -> Result<Vec<u8>> {
    fs_err::read(folder.join(SOLUTION)).map_err(|error| damaged(error.into()))
}

pub fn read_statement(folder: &Path) -> Result<String> {
    Ok(crate::base::text::decode(&fs_err::read(folder.join(STATEMENT)).map_err(|error| damaged(error.into()))?))
}

pub fn read_test_files(folder: &Path) -> Result<Tree> {
    let packed = fs_err::read(folder.join(TEST_FILES)).map_err(|error| damaged(error.into()))?;
    source::unpack(&packed, OWN_LIMITS).context(TEST_FILES).map_err(damaged)
}

pub fn read_plan(folder: &Path) -> Result<Plan> {
    let bytes = fs_err::read(folder.join(PLAN)).map_err(|error| damaged(error.into()))?;
    serde_json::from_slice(&bytes).context(PLAN).map_err(damaged)
}

pub fn read_scenarios(folder: &Path) -> Result<Vec<Scenario>> {
    let bytes = fs_err::read(folder.join(SCENARIOS)).map_err(|error| damaged(error.into()))?;
    serde_json::from_slice(&bytes).context(SCENARIOS).map_err(damaged)
}

pub fn read_conversations(folder: &Path) -> Result<Vec<Conversation>> {
    let bytes = fs_err::read(folder.join(CUSTOMERS)).map_err(|error| damaged(error.into()))?;
    let stored = serde_json::from_slice(&bytes);
    let all =
        stored.and_then(|mut it: serde_json::Map<_, _>| serde_json::from_value(it.remove("conversations").into()));
    all.context(CUSTOMERS).map_err(damaged)
}

pub fn read_sketch(folder: &Path) -> Option<Sketch> {
    serde_json::from_slice(&std::fs::read(folder.join(SKETCH)).ok()?).ok()
}

pub fn damaged(error: anyhow::Error) -> anyhow::Error {
    match Blame::of(&error) {
        Blame::Interrupted => error,
        _ => Blame::Usage.error(format!("the task is damaged ({error:#}); copy or mine it again")),
    }
}

fn damaged_at(folder: &Path, error: anyhow::Error) -> anyhow::Error {
    damaged(error.context(folder.display().to_string()))
}
