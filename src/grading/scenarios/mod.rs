//! Examines a task that is graded by scenarios: requests to its running service.

pub mod cases;
mod container_files;
pub mod probe;
mod trial;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use serde_json::json;

pub use self::container_files::is_container_file;
use self::trial::Trial;
use super::{Examiner, Needs, Secrets, Submission, Unsolved};
use crate::base::code_files;
use crate::base::sync::Once as _;
use crate::base::tree::Tree;
use crate::copies::search::Leak;
use crate::environment::Machine;
use crate::language::syntax::Code;
use crate::task::{
    self, CheckList, Finding, MutantScore, Need, Outcome, ServicePlan, Stop, StubScores, Task,
};

pub struct ScenarioExaminer<'a> {
    machine: &'a Machine,
    task: Task,
    plan: ServicePlan,
    seed: u64,
    solved: OnceLock<Solved>,
    trial: OnceLock<Outcome<Trial>>,
}

/// A task's workspace with its solution applied.
struct Solved {
    tree: Tree,
    code: Code,
    /// The functions of the plan's `masked`, in that order.
    masked: Vec<usize>,
}

impl<'a> ScenarioExaminer<'a> {
    pub fn new(machine: &'a Machine, task: Task, plan: ServicePlan, seed: u64) -> Self {
        Self {
            machine,
            task,
            plan,
            seed,
            solved: OnceLock::new(),
            trial: OnceLock::new(),
        }
    }

    fn solved(&self) -> Result<&Solved> {
        self.solved
            .get_or_try(|| Solved::of(&self.task, &self.plan))
    }

    fn trial(&self) -> Result<&Trial, Stop> {
        let outcome = self
            .trial
            .get_or_try(|| Stop::keep_finding(Trial::run(self)))?;
        Ok(outcome.as_ref().map_err(Clone::clone)?)
    }

    /// Refuses scenarios that no stub has to be run on to see that they demand too little.
    fn check_answers_are_read(&self) -> Result<(), Stop> {
        let scenarios = self.task.scenarios()?;
        let steps = scenarios.iter().flat_map(|scenario| &scenario.steps);
        let successes: Vec<_> = steps
            .filter(|step| self.plan.endpoints.contains(&step.endpoint) && step.succeeds())
            .collect();
        if successes.is_empty() {
            return Err(Finding::Undemanding("its scenarios see only errors".into()).into());
        }
        if successes.iter().all(|step| step.expect.len() == 1) {
            return Err(Finding::Undemanding("its scenarios see only status codes".into()).into());
        }
        Ok(())
    }
}

impl Examiner for ScenarioExaminer<'_> {
    fn make_checks(&self) -> Result<Option<CheckList>, Stop> {
        Ok(None)
    }

    fn try_examples(&self) -> Result<BTreeMap<String, String>, Stop> {
        Ok(BTreeMap::new())
    }

    fn secrets(&self) -> Result<Secrets, Stop> {
        let Solved { code, masked, .. } = self.solved()?;
        let mut secrets = Secrets::of_code(
            masked.iter().map(|&function| code.body(function)).collect(),
            self.machine,
        );
        if self.plan.deploy.is_some() {
            let workspace = self.task.workspace()?;
            let container_file = workspace
                .paths()
                .find(|path| is_container_file(workspace, path));
            secrets.given_away =
                container_file.map(|path| format!("{path} shows how to deploy it"));
        }
        Ok(secrets)
    }

    fn installed_copies(&self) -> Result<Vec<Leak>> {
        self.solved()?
            .code
            .installed_copies(&self.task.toolchain_environment(self.machine)?)
    }

    fn needs(&self, statement: &str) -> Result<Needs, Stop> {
        let plan = &self.plan;
        let mut setup = vec![plan.service.port.to_string(), plan.service.start.clone()];
        setup.extend(
            plan.deploy
                .iter()
                .flat_map(|deploy| deploy.base_images.clone()),
        );
        setup.extend(plan.endpoints.iter().cloned());

        let mut unmet = Vec::new();
        for fact in setup.iter().filter(|fact| !statement.contains(fact.trim())) {
            unmet.push(Need::Other(format!("the statement does not give {fact:?}")));
        }
        let demands = cases::demands(&self.task.scenarios()?, &plan.endpoints);
        for (endpoint, word) in demands.iter().filter(|(_, word)| !statement.contains(word)) {
            unmet.push(Need::Other(format!(
                "{endpoint} must answer with {word:?}, which the statement does not give"
            )));
        }
        Ok(Needs {
            unmet,
            figures: json!({"texts": demands.len()}),
        })
    }

    fn try_stubs(&self) -> Result<StubScores, Stop> {
        self.check_answers_are_read()?;
        Ok(StubScores::of(self.trial()?.stubs.clone(), "scenarios"))
    }

    fn try_mutants(&self) -> Result<MutantScore, Stop> {
        Ok(self.trial()?.mutants.clone())
    }

    /// A `deploy` task gets the files that its solution adds, or it would fail for want of a
    /// Dockerfile alone.
    fn unsolved(&self) -> Result<Unsolved> {
        if self.plan.deploy.is_none() {
            return Ok(Unsolved::UNTOUCHED);
        }
        let mut workspace = self.task.workspace()?.clone();
        let added_files = self.solved()?.tree.filter(|path| !workspace.contains(path));
        workspace.graft("", &added_files);
        Ok(Unsolved {
            submission: Submission::Workspace(workspace),
            is_refused: false,
        })
    }
}

impl Solved {
    fn of(task: &Task, plan: &ServicePlan) -> Result<Self> {
        let (tree, _) = task.solved()?;
        let family = plan
            .masked
            .first()
            .and_then(|(path, _)| code_files::family_of(path));
        let code = Code::read(&tree.filter(|path| code_files::family_of(path) == family));
        let function_at = |place: &(String, usize)| {
            (0..code.functions.len()).find(|&function| code.place(function) == *place)
        };
        let masked: Option<Vec<_>> = plan.masked.iter().map(function_at).collect();
        let masked = masked.filter(|functions| !functions.is_empty());
        let masked = masked
            .context("its solution does not restore the masked functions")
            .map_err(task::damaged)?;
        Ok(Self { tree, code, masked })
    }
}
