//! A task: the files of its folder, and its evidence. Only this module knows the folder's layout.

mod assemble;
mod evidence;
mod manifest;
mod set;

use std::path::Path;

use anyhow::{Context as _, Result};

pub use self::assemble::Draft;
pub use self::evidence::*;
pub use self::set::{TaskSet, find, list};
use crate::environment::{OWN_LIMITS, PythonEnvironment, Toolbox};
use crate::fault::{Blame, fail};
use crate::source;
use crate::tree::Tree;

const EVIDENCE: &str = "evidence.json";
const STATEMENT: &str = "instruction.md";
const WORKSPACE: &str = "environment/repo.tar.gz";
const SOLUTION: &str = "solution/solution.patch";
const PLAN: &str = "tests/plan.json";
const TEST_FILES: &str = "tests/files.tar.gz";

pub struct Task {
    pub evidence: Evidence,
    /// All of the folder but the evidence.
    files: Tree,
}

impl Task {
    pub fn read(folder: &Path) -> Result<Self> {
        let evidence = Evidence::read(folder)?;
        let mut files = source::read_workspace(folder, OWN_LIMITS)?;
        files.remove(EVIDENCE);
        Ok(Self { evidence, files })
    }

    /// The files as the agent gets them.
    pub fn workspace(&self) -> Result<Tree> {
        self.unpack(WORKSPACE)
    }

    pub fn solution(&self) -> Result<&[u8]> {
        self.file(SOLUTION)
    }

    /// What a harness puts at `/tests`.
    pub fn grader(&self) -> Tree {
        self.files.below("tests/")
    }

    pub fn plan(&self) -> Result<Plan> {
        serde_json::from_slice(self.file(PLAN)?).context(PLAN).map_err(damaged)
    }

    pub fn environment<'a>(&self, tools: &'a Toolbox) -> Result<PythonEnvironment<'a>> {
        PythonEnvironment::read(&self.files.below("environment/"), tools).map_err(damaged)
    }

    fn folder(&self) -> Result<Tree> {
        let mut files = self.files.clone();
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
    pub fn read(folder: &Path) -> Result<Self> {
        let Ok(bytes) = std::fs::read(folder.join(EVIDENCE)) else {
            fail!(
                Usage,
                "{} is not a task: it has no {EVIDENCE}; give a folder such as output/tasks/<id>",
                folder.display()
            );
        };
        let parse = || -> Result<Self> {
            let value: serde_json::Value = serde_json::from_str(&crate::text::decode(&bytes))?;
            if value["format_version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into()) {
                fail!(Usage, "{} was made by a newer taskmine; upgrade to read it", folder.display());
            }
            Ok(serde_json::from_value(value)?)
        };
        parse().with_context(|| folder.join(EVIDENCE).display().to_string()).map_err(|error| match Blame::of(&error) {
            Blame::Usage => error,
            _ => damaged(error),
        })
    }
}

fn damaged(error: anyhow::Error) -> anyhow::Error {
    match Blame::of(&error) {
        Blame::Interrupted => error,
        _ => Blame::Usage.error(format!("the task is damaged ({error:#}); copy or mine it again")),
    }
}
