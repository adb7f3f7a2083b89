//! A task: the files of its folder, and its evidence. Only this module knows the folder's layout.

mod bug;
mod checks;
mod common;
mod damage;
mod draft;
mod evidence;
mod examples;
mod finding;
mod folders;
mod format1;
mod grader;
pub mod installs;
mod limits;
mod manifest;
mod mining;
mod plan;
#[cfg(test)]
mod sample;
pub mod scenario;
mod sidecar;
mod sketch;
mod statement;
mod telling;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;

pub use self::bug::{BugFacts, BugTrial, Fault, with_faults};
pub use self::checks::{Check, CheckList, Replayed, parts_of_frame};
pub use self::common::Common;
pub use self::damage::{Depth, inspect};
pub use self::draft::{Draft, Earlier, GradedTests, Injected, Known};
pub use self::evidence::*;
pub use self::finding::{
    Coverage, Dropped, Finding, FunctionScore, MutantScore, Need, Outcome, Stop, StubScores,
    mutant_budget,
};
pub use self::folders::{TASKS, find, list, root};
pub use self::grader::Checks;
pub use self::mining::{Mining, Progress, Stage, Step, TestSummary, Unreported};
pub use self::plan::*;
pub use self::sketch::{Node, Sketch};
pub use self::statement::{Additions, Statement};
pub use self::terms::Terms;
use crate::base::fault::{Blame, fail};
use crate::base::patch;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::sync::Once as _;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::environment::{Machine, PythonEnvironment, ToolchainEnvironment, WithExamples};
use crate::sandbox::{Blueprint, Environment};
use crate::task::scenario::Scenario;
use crate::{environment, source};

pub const EVIDENCE: &str = "evidence.json";
pub const CHECKSUMS: &str = "checksums.json";
const MANIFEST: &str = "task.toml";
const SKETCH: &str = "graph.json";
const NOTICE: &str = "NOTICE";
const STATEMENT: &str = "instruction.md";
const WORKSPACE: &str = "environment/repo.tar.gz";
/// A task that has much in common with others keeps its own files apart. They go over the others.
const OWN_WORKSPACE: &str = "environment/repo-own.tar.gz";
const OWN_EXAMPLES: &str = "environment/examples-own.tar.gz";
const SOLUTION: &str = "solution/solution.patch";
pub const PLAN: &str = "tests/plan.json";
const DOCKERFILE: &str = "environment/Dockerfile";
const CHECKS: &str = "tests/checks.json";
const EXAMPLES: &str = "environment/examples.tar.gz";
const SCENARIOS: &str = "tests/scenarios.json";
const CUSTOMERS: &str = "tests/customers.json";
const TEST_FILES: &str = "tests/files.tar.gz";

#[derive(Clone)]
pub struct Task {
    pub evidence: Evidence,
    /// All of the folder but the evidence and the checksums.
    files: Tree,
    /// Copies of a task share these, so that each archive is unpacked at most once.
    archives: Arc<Archives>,
    /// Set while a task is mined that shares its archives with others.
    common: Option<Arc<Common>>,
}

#[derive(Default)]
struct Archives {
    workspace: OnceLock<Tree>,
    test_files: OnceLock<Tree>,
}

impl Task {
    /// Reads a task's folder. A damaged task is an error.
    pub fn read(folder: &Path) -> Result<Self> {
        Self::with_files_of(folder, inspect(folder, Depth::Thorough)?)
    }

    pub fn read_unchecked(folder: &Path) -> Result<Self> {
        Self::with_files_of(folder, Evidence::read(folder)?)
    }

    fn with_files_of(folder: &Path, evidence: Evidence) -> Result<Self> {
        let mut files = source::read_workspace(folder, OWN_LIMITS)?;
        files.remove(EVIDENCE);
        files.remove(CHECKSUMS);
        Ok(Self {
            evidence,
            files,
            archives: Arc::default(),
            common: None,
        })
    }

    /// A new task, whose `files` lack the workspace until [`Self::pack`] is called.
    fn unpacked(
        evidence: Evidence,
        files: Tree,
        workspace: Tree,
        test_files: Option<Tree>,
    ) -> Self {
        let test_files = test_files.map(OnceLock::from).unwrap_or_default();
        Self {
            evidence,
            files,
            archives: Arc::new(Archives {
                workspace: workspace.into(),
                test_files,
            }),
            common: None,
        }
    }

    /// Packs the workspace of a new task. That is slow for a large repository, so it waits until
    /// the task is proven.
    pub fn pack(&mut self) -> Result<()> {
        let workspace = self.workspace()?;
        if workspace.is_empty() || self.files.contains(WORKSPACE) {
            return Ok(());
        }
        match &self.common {
            None => self.files.put(WORKSPACE, workspace.to_tar_gz()?),
            Some(common) => {
                let (shared, own) = common.split(workspace, &self.solved()?.0);
                self.files.put(WORKSPACE, common.archive(&shared)?);
                self.files.put(OWN_WORKSPACE, own.to_tar_gz()?);
            }
        }
        Ok(())
    }

    /// The files as the agent gets them.
    pub fn workspace(&self) -> Result<&Tree> {
        self.archives.workspace.get_or_try(|| {
            let starts_empty = !self.files.contains(WORKSPACE) && self.plan()?.workspace.is_empty();
            if starts_empty {
                Ok(Tree::default())
            } else {
                self.unpack_both(WORKSPACE, OWN_WORKSPACE)
            }
        })
    }

    /// The workspace with the reference solution, and the numbers of the lines that it adds to each
    /// file.
    pub fn solved(&self) -> Result<(Tree, BTreeMap<String, BTreeSet<usize>>)> {
        let mut tree = self.workspace()?.clone();
        let added_lines = patch::apply(&mut tree, self.solution()?).map_err(damaged)?;
        Ok((tree, added_lines))
    }

    pub fn solution(&self) -> Result<&[u8]> {
        self.file(SOLUTION)
    }

    /// What a harness puts at `/tests`.
    pub fn grader(&self) -> Tree {
        self.files.below("tests/")
    }

    /// The files of the service that runs beside the builder of an `agent` task.
    pub fn sidecar(&self) -> Tree {
        self.files.below(sidecar::FOLDER)
    }

    /// What the grader lays over a submission.
    pub fn test_files(&self) -> Result<&Tree> {
        self.archives
            .test_files
            .get_or_try(|| unpack(TEST_FILES, self.file(TEST_FILES)?))
    }

    /// What reaches the agent or its image, apart from the workspace.
    pub fn given_files(&self) -> Tree {
        self.files.filter(|path| {
            path == STATEMENT
                || path.starts_with("environment/") && ![WORKSPACE, OWN_WORKSPACE].contains(&path)
        })
    }

    pub fn plan(&self) -> Result<Plan> {
        parse_plan(self.file(PLAN)?, &self.evidence).map_err(damaged)
    }

    pub fn set_free_tests(&mut self, free_tests: BTreeSet<String>) -> Result<()> {
        let plan = Plan {
            free_tests,
            ..self.plan()?
        };
        self.files
            .put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        Ok(())
    }

    pub fn scenarios(&self) -> Result<Vec<Scenario>> {
        parse_json(SCENARIOS, self.file(SCENARIOS)?)
    }

    pub fn restate(&mut self, statement: String) {
        self.evidence.statement_characters = statement.chars().count();
        self.files.put(STATEMENT, statement);
    }

    pub fn statement(&self) -> Result<String> {
        decode(STATEMENT, self.file(STATEMENT)?)
    }

    /// The source's attribution and licence texts.
    pub fn notice(&self) -> Result<String> {
        decode(NOTICE, self.file(NOTICE)?)
    }

    pub fn environment<'a>(&self, machine: &'a Machine) -> Result<PythonEnvironment<'a>> {
        let mut environment =
            PythonEnvironment::read(&self.files.below("environment/"), &machine.tools)
                .map_err(damaged)?;
        environment.recipe.base_image = self.evidence.base_image(machine.base_image.as_deref())?;
        Ok(environment)
    }

    pub fn toolchain_environment<'a>(
        &self,
        machine: &'a Machine,
    ) -> Result<ToolchainEnvironment<'a>> {
        ToolchainEnvironment::read(
            &self.files.below("environment/"),
            self.environment(machine)?,
            machine,
        )
        .map_err(damaged)
    }

    /// The environment in which the task is graded, whatever its kind.
    pub fn whole_environment<'a>(&self, machine: &'a Machine) -> Result<Box<dyn Environment + 'a>> {
        Ok(match self.evidence.grader {
            Grader::Suite | Grader::Scenarios => Box::new(self.toolchain_environment(machine)?),
            Grader::Pytest | Grader::Conversations => Box::new(self.environment(machine)?),
        })
    }

    /// The environment in which the agent works.
    pub fn agent_environment<'a>(&self, machine: &'a Machine) -> Result<Box<dyn Environment + 'a>> {
        let environment = self.whole_environment(machine)?;
        Ok(match self.examples()? {
            Some(examples) => Box::new(WithExamples {
                machine,
                environment,
                examples,
            }),
            None => environment,
        })
    }

    /// What the task's image is built from, on its own base or on `base`.
    pub fn blueprint(&self, base: Option<&str>) -> Result<Blueprint> {
        self.file(DOCKERFILE)?;
        Ok(Blueprint {
            context: self.files.below("environment/"),
            base: self.evidence.base_image(base)?,
        })
    }

    /// The name that `taskmine build` gives the image. It depends on the task alone, so that
    /// exports can state it.
    pub fn image_name(&self, repository: &str) -> Result<String> {
        Ok(format!(
            "{repository}:{}-{}",
            self.evidence.id,
            self.blueprint(None)?.digest()
        ))
    }

    /// Every file of the folder.
    pub fn folder(&self) -> Result<Tree> {
        let mut files = self.files.clone();
        files.put(CHECKSUMS, damage::checksums(&self.files)?);
        files.put(
            EVIDENCE,
            serde_json::to_string_pretty(&self.evidence)? + "\n",
        );
        Ok(files)
    }

    fn unpack_both(&self, archive: &'static str, own: &'static str) -> Result<Tree> {
        let mut files = unpack(archive, self.file(archive)?)?;
        if let Some(bytes) = self.files.bytes(own) {
            files.graft("", &unpack(own, bytes)?);
        }
        Ok(files)
    }

    fn file(&self, path: &str) -> Result<&[u8]> {
        self.files
            .bytes(path)
            .with_context(|| format!("{path} is missing"))
            .map_err(damaged)
    }
}

impl Evidence {
    /// Whether it was mined in format 1. A task keeps the grader that proved it.
    pub fn has_format_1_grader(&self) -> bool {
        self.grader_version == format1::GRADER_VERSION
    }

    /// The task's own base image, unless a setting replaces it.
    pub fn base_image(&self, setting: Option<&str>) -> Result<String> {
        let Conditions {
            base_image, python, ..
        } = &self.environment;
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
        let read = damage::read_filled(folder, EVIDENCE)
            .and_then(|bytes| Self::parse(&bytes).context(EVIDENCE));
        read.map_err(|error| match Blame::of(&error) {
            Blame::Usage => error.context(folder.display().to_string()),
            _ => damaged_at(folder, error),
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut value: serde_json::Value =
            serde_json::from_str(&crate::base::text::decode(bytes)?)?;
        match value["format_version"].as_u64() {
            Some(1) => format1::upgrade_evidence(&mut value),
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
    [EVIDENCE, MANIFEST, PLAN, SOLUTION, WORKSPACE]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// Whether other tasks may have this file too, and no user edits it.
pub fn may_be_common(path: &str) -> bool {
    let own = [PLAN, CHECKS, OWN_WORKSPACE, OWN_EXAMPLES, SOLUTION];
    (path.contains('/') || path == NOTICE) && !own.contains(&path)
}

/// An id becomes a folder's name and an image's tag.
fn is_id(text: &str) -> bool {
    pattern!(r"^[a-z0-9][a-z0-9-]{0,110}$").is_match(text)
}

// The functions that follow read one file of a task, without the cost of reading its whole folder.

pub fn read_solution(folder: &Path) -> Result<Vec<u8>> {
    read_file(folder, SOLUTION)
}

pub fn read_statement(folder: &Path) -> Result<String> {
    decode(STATEMENT, &read_file(folder, STATEMENT)?)
}

pub fn read_test_files(folder: &Path) -> Result<Tree> {
    unpack(TEST_FILES, &read_file(folder, TEST_FILES)?)
}

pub fn read_plan(folder: &Path, evidence: &Evidence) -> Result<Plan> {
    parse_plan(&read_file(folder, PLAN)?, evidence).map_err(damaged)
}

pub fn read_checks(folder: &Path, evidence: &Evidence) -> Result<Vec<Check>> {
    if evidence.has_format_1_grader() {
        return Ok(Vec::new());
    }
    Ok(parse_json::<CheckList>(CHECKS, &read_file(folder, CHECKS)?)?.checks)
}

pub fn read_scenarios(folder: &Path) -> Result<Vec<Scenario>> {
    parse_json(SCENARIOS, &read_file(folder, SCENARIOS)?)
}

/// The customers of an `agent` task, in the form that its kind gave them.
pub fn read_customers<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    parse_json(CUSTOMERS, &read_file(folder, CUSTOMERS)?)
}

pub fn read_sketch(folder: &Path) -> Option<Sketch> {
    serde_json::from_slice(&std::fs::read(folder.join(SKETCH)).ok()?).ok()
}

pub fn damaged(error: anyhow::Error) -> anyhow::Error {
    match Blame::of(&error) {
        Blame::Interrupted => error,
        _ => Blame::Usage.error(format!(
            "the task is damaged ({error:#}); copy or mine it again"
        )),
    }
}

fn damaged_at(folder: &Path, error: anyhow::Error) -> anyhow::Error {
    damaged(error.context(folder.display().to_string()))
}

fn read_file(folder: &Path, path: &str) -> Result<Vec<u8>> {
    fs_err::read(folder.join(path)).map_err(|error| damaged(error.into()))
}

fn decode(path: &'static str, bytes: &[u8]) -> Result<String> {
    crate::base::text::decode(bytes)
        .context(path)
        .map_err(damaged)
}

fn unpack(path: &'static str, archive: &[u8]) -> Result<Tree> {
    source::unpack(archive, OWN_LIMITS)
        .context(path)
        .map_err(damaged)
}

fn parse_json<T: DeserializeOwned>(path: &'static str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).context(path).map_err(damaged)
}

fn parse_plan(bytes: &[u8], evidence: &Evidence) -> Result<Plan> {
    let plan: Plan = if evidence.has_format_1_grader() {
        let fields = serde_json::from_slice(bytes).context(PLAN)?;
        serde_json::from_value(format1::upgrade_plan(fields, evidence)).context(PLAN)?
    } else {
        serde_json::from_slice(bytes).context(PLAN)?
    };
    anyhow::ensure!(
        plan.grading.grader() == evidence.grader,
        "{PLAN} is for another grader than {EVIDENCE} names"
    );
    Ok(plan)
}
