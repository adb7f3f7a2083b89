//! What languages and kinds are given to work on one source, and how they report to the run.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use toml::Table;

use super::terms::with_canary;
use super::{Finding, Stop};
use crate::base::meter::Count;
use crate::base::patch::Difference;
use crate::base::{interrupt, text};
use crate::config::Settings;
use crate::copies::novelty::Novelty;
use crate::environment::Machine;
use crate::environment::service::Service;
use crate::model::Model;
use crate::source::license::License;
use crate::source::{Snapshot, Spec};

/// One source that is being mined.
#[derive(Clone, Copy)]
pub struct Mining<'a> {
    pub machine: &'a Machine,
    pub model: Option<&'a Model>,
    pub settings: &'a Settings,
    pub spec: &'a Spec,
    pub snapshot: &'a Snapshot,
    pub license: &'a License,
    pub novelty: &'a Novelty<'a>,
    pub progress: &'a dyn Progress,
}

/// Takes what the user sees of a source while it is mined, and what `run.json` keeps of it.
pub trait Progress: Sync {
    /// Fails if the user has interrupted the run.
    fn enter(&self, stage: Stage) -> Result<()>;

    fn note(&self, text: String);

    /// How far a step within the stage has come. `None` ends it.
    fn counted(&self, count: Option<Count>);

    fn repaired(&self, step: Step);

    /// `recipe` has the settings that the repairs led to, as `pipeline.toml` takes them.
    fn found_recipe(&self, recipe: String);

    fn started(&self, service: &Service);

    /// Adds to the source's counts, since a source can have several projects.
    fn tested(&self, tests: TestSummary);
}

/// For work on a source's earlier states, of which the user wants to hear only the outcome.
pub struct Unreported;

impl Progress for Unreported {
    fn enter(&self, _stage: Stage) -> Result<()> {
        interrupt::check()
    }

    fn note(&self, _text: String) {}

    fn counted(&self, _count: Option<Count>) {}

    fn repaired(&self, _step: Step) {}

    fn found_recipe(&self, _recipe: String) {}

    fn started(&self, _service: &Service) {}

    fn tested(&self, _tests: TestSummary) {}
}

#[derive(Default)]
pub struct TestSummary {
    pub passed: usize,
    pub failed: usize,
    pub stable: usize,
    /// The tests that are not stable, each with the reason.
    pub set_aside: BTreeMap<String, String>,
    /// Whether another runner than pytest ran them.
    pub has_own_runner: bool,
}

/// One repair that was tried.
#[derive(Clone, Serialize, serde::Deserialize)]
pub struct Step {
    pub rule: String,
    pub cause: String,
    /// Settings of `[environment]`. Lists are added to.
    pub change: Table,
    pub helped: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Source,
    License,
    Environment,
    Baseline,
    Cut,
    Gates,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Mining<'_> {
    /// The statement as a task holds it.
    pub fn with_canary(&self, statement: &str) -> String {
        with_canary(statement, &self.settings.statement.canary)
    }

    /// Refuses a solution that is too old or in an earlier set.
    pub fn check_novelty(&self, solution: &Difference) -> Result<(), Stop> {
        match self.novelty.staleness(solution)? {
            Some(staleness) => Err(Finding::Stale(staleness).into()),
            None => Ok(()),
        }
    }

    pub fn check_length(&self, statement: &str) -> Result<(), Finding> {
        let characters = statement.chars().count();
        let limit = self.settings.statement.max_characters;
        if characters > limit {
            Err(Finding::StatementTooLong { characters, limit })
        } else {
            Ok(())
        }
    }
}

impl Step {
    pub fn new(rule: &str, cause: &str, change: Table) -> Self {
        Self {
            rule: rule.to_owned(),
            cause: text::last_lines(cause, 1),
            change,
            helped: false,
        }
    }
}
