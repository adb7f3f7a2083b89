//! A task under examination, with what several gates need of it, each worked out once.

use std::cell::OnceCell;

use anyhow::Result;

use super::agent::Proof;
use super::honest::Stubs;
use super::{Check, Repeats, agent, honest, native, service};
use crate::config::{Limits, Settings};
use crate::environment::Machine;
use crate::language::python::extract;
use crate::language::python::extract::Reached;
use crate::language::python::needs::Knowledge;
use crate::language::python::probe::TestRunner;
use crate::language::python::solved::Solved;
use crate::language::python::trial::{Effort, Trial};
use crate::task;
use crate::task::{Evidence, Task};

const DEFAULT_FLOOR: f64 = 0.6;

pub struct Subject<'a> {
    pub machine: &'a Machine,
    pub task: Task,
    pub standard: Standard,
    pub repeats: Repeats,
    solved: OnceCell<Solved>,
    knowledge: OnceCell<Knowledge>,
    trial: OnceCell<Result<Trial, String>>,
    solved_service: OnceCell<service::Solved>,
    service_trial: OnceCell<Result<service::Trial, String>>,
    proof: OnceCell<Proof>,
    stubs: OnceCell<Result<Stubs, String>>,
    solved_native: OnceCell<native::Solved>,
    native_trial: OnceCell<Result<native::Trial, String>>,
}

pub struct Standard {
    /// The share of mutants that must be killed.
    pub floor: f64,
    pub seed: u64,
    /// The heavy tests of a large suite, which mutants are mostly not tried on.
    pub spared: Vec<String>,
    /// Whether only the first gate that fails is of interest.
    pub is_hasty: bool,
}

impl<'a> Subject<'a> {
    pub fn new(machine: &'a Machine, task: Task, standard: Standard, repeats: Repeats) -> Self {
        Self {
            machine,
            task,
            standard,
            repeats,
            solved: OnceCell::new(),
            knowledge: OnceCell::new(),
            trial: OnceCell::new(),
            solved_service: OnceCell::new(),
            service_trial: OnceCell::new(),
            proof: OnceCell::new(),
            stubs: OnceCell::new(),
            solved_native: OnceCell::new(),
            native_trial: OnceCell::new(),
        }
    }

    pub(super) fn by_grading<T>(
        &self,
        pytest: Check<T>,
        scenarios: Check<T>,
        conversations: Check<T>,
        runner: Check<T>,
    ) -> Result<T> {
        match &self.task.evidence {
            Evidence { service: Some(_), .. } => scenarios(self),
            Evidence { agent: Some(_), .. } => conversations(self),
            Evidence { runner: Some(_), .. } => runner(self),
            _ => pytest(self),
        }
    }

    pub(super) fn stubs(&self) -> Result<Result<&Stubs, &String>> {
        let try_stubs = || self.by_grading(honest::stubs, service::stubs, agent::stubs, native::stubs);
        once(&self.stubs, try_stubs).map(Result::as_ref)
    }

    pub(super) fn solved_native(&self) -> Result<&native::Solved> {
        once(&self.solved_native, || native::Solved::of(&self.task))
    }

    pub(super) fn native_trial(&self) -> Result<Result<&native::Trial, &String>> {
        once(&self.native_trial, || native::Trial::run(self)).map(Result::as_ref)
    }

    pub(super) fn proof(&self) -> Result<&Proof> {
        once(&self.proof, || Proof::run(self))
    }

    pub(super) fn solved_service(&self) -> Result<&service::Solved> {
        once(&self.solved_service, || service::Solved::of(&self.task))
    }

    pub(super) fn service_trial(&self) -> Result<Result<&service::Trial, &String>> {
        once(&self.service_trial, || service::Trial::run(self)).map(Result::as_ref)
    }

    /// The same task with another statement. What its tests did to changed code still holds.
    pub fn restated(self, task: Task) -> Self {
        Self { task, knowledge: OnceCell::new(), ..self }
    }

    pub fn solved(&self) -> Result<&Solved> {
        let task = &self.task;
        once(&self.solved, || {
            let solved = Solved::new(task.workspace()?, task.solution()?, task.test_files()?).map_err(task::damaged)?;
            let plan = task.plan()?;
            let solved = solved.with_originals(plan.pytest.map(|it| it.runner.originals).unwrap_or_default());
            Ok(match plan.package {
                Some(package) => solved.installed_as(&package),
                None => solved,
            })
        })
    }

    pub fn knowledge(&self) -> Result<&Knowledge> {
        let evidence = &self.task.evidence;
        let graded = || evidence.fail_to_pass.iter().chain(&evidence.pass_to_pass).collect::<Vec<_>>();
        once(&self.knowledge, || Ok(Knowledge::of(self.solved()?, &self.task.statement()?, &graded())))
    }

    pub fn trial(&self) -> Result<Result<&Trial, &String>> {
        let run = || {
            let (task, environment) = (&self.task, self.task.environment(self.machine)?);
            let bench = TestRunner { machine: self.machine, environment: &environment, limits: self.limits()? };
            let Standard { floor, seed, spared, is_hasty } = &self.standard;
            Trial::run(
                &bench,
                self.solved()?,
                &task.evidence.fail_to_pass,
                &task.statement()?,
                self.knowledge()?,
                Effort { seed: *seed, floor: is_hasty.then_some(*floor), spared },
            )
        };
        once(&self.trial, run).map(Result::as_ref)
    }

    /// What the tests of a package task take from the package.
    pub fn reached(&self) -> Result<Vec<Reached>> {
        let (solved, environment) = (self.solved()?, self.task.environment(self.machine)?);
        let bench = TestRunner { machine: self.machine, environment: &environment, limits: self.limits()? };
        if solved.is_package { extract::reached(&bench, &solved.tree, &solved.test_files) } else { Ok(Vec::new()) }
    }

    fn limits(&self) -> Result<Limits> {
        let (seconds, memory_megabytes) =
            (self.task.plan()?.timeout_seconds, self.task.evidence.environment.memory_megabytes);
        Ok(Limits { suite_seconds: seconds, test_seconds: seconds, build_seconds: seconds, memory_megabytes })
    }
}

impl Standard {
    pub fn of_mining(Settings { gates, cut, .. }: &Settings) -> Self {
        // The evidence shows this number, and the whole seed may be that of the run's `agent` tasks.
        let seed = cut.seed % 1000;
        Self { floor: gates.min_killed, seed, spared: Vec::new(), is_hasty: true }
    }

    pub fn recorded(evidence: &Evidence) -> Self {
        let finding = |name| evidence.gates.get("strong")?.findings.get(name);
        Self {
            floor: finding("floor").and_then(serde_json::Value::as_f64).unwrap_or(DEFAULT_FLOOR),
            seed: finding("seed").and_then(serde_json::Value::as_u64).unwrap_or_default(),
            spared: finding("spared").and_then(|it| serde_json::from_value(it.clone()).ok()).unwrap_or_default(),
            is_hasty: false,
        }
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
