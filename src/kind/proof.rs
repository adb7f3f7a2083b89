//! From a draft to a proven task: tries the tests on a first statement, adds what they need, and runs the gates.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Dropped, Ground, assist};
use crate::config::{Template, Use};
use crate::gate;
use crate::gate::fair::{Accident, UnstatedText};
use crate::gate::{Proven, Repeats, Standard, Subject, fair};
use crate::language::python::needs::UnstatedName;
use crate::task::{ModelWork, Task};

/// The examples answer every call of at most one in so many fail-to-pass tests.
pub const TESTS_PER_ANSWERED: usize = 3;

/// What the hidden tests need to be said, and what a model wrote.
#[derive(Default, Serialize)]
pub struct Facts {
    pub names: Vec<UnstatedName>,
    pub texts: Vec<UnstatedText>,
    pub accidents: Vec<Accident>,
    /// By the qualified names of the interfaces.
    pub docstrings: BTreeMap<String, String>,
    pub overview: Option<String>,
    /// Until then a statement holds no text of the tests, in which a name that they need would pass for stated.
    #[serde(skip)]
    pub are_gathered: bool,
}

pub enum Outcome {
    Decided(Box<Result<Proven, Dropped>>),
    /// These tests depend on the order of the solution's random draws. The draft may hold without them.
    Drawing(Vec<String>),
}

impl Ground<'_> {
    pub(super) fn prove(&self, repeats: Repeats, assemble: impl Fn(&Facts) -> Result<Task>) -> Result<Outcome> {
        let task = assemble(&Facts::default())?;
        let heavy = self.baseline.trace.tests.iter().filter(|test| test.is_heavy && self.baseline.is_large);
        let spared = heavy.map(|test| test.id.clone()).filter(|id| task.evidence.fail_to_pass.contains(id)).collect();
        let standard = Standard { spared, ..Standard::of_mining(self.settings) };
        let subject = Subject::new(self.bench.machine, task, standard, repeats);
        if let Some(dropped) = self.screen(&subject.task)? {
            return Ok(Outcome::Decided(Err(dropped).into()));
        }
        match subject.trial()?.ok().filter(|trial| !trial.drawing.is_empty()) {
            Some(trial) => Ok(Outcome::Drawing(trial.drawing.clone())),
            None => Ok(Outcome::Decided(self.decide(subject, assemble)?.into())),
        }
    }

    fn decide(
        &self,
        mut subject: Subject,
        assemble: impl Fn(&Facts) -> Result<Task>,
    ) -> Result<Result<Proven, Dropped>> {
        let mut facts = Facts {
            names: subject.knowledge()?.names.clone(),
            texts: fair::unstated_texts(&subject)?,
            accidents: fair::unstated_accidents(&subject)?,
            are_gathered: true,
            ..Facts::default()
        };
        let are_none = facts.names.is_empty() && facts.texts.is_empty() && facts.accidents.is_empty();
        if !are_none || subject.solved()?.is_package {
            subject = subject.restated(assemble(&facts)?);
        }
        if let Some(dropped) = self.screen(&subject.task)? {
            return Ok(Err(dropped));
        }
        let (model, plain) = match (self.model, gate::prove(&subject)?) {
            (Some(model), Ok(plain)) => (model, plain),
            (_, outcome) => return Ok(outcome.map_err(Dropped::from)),
        };

        // Only a task that is certain to be kept costs tokens.
        let (solved, statement) = (subject.solved()?, plain.statement()?);
        if self.settings.statement.interfaces || solved.is_package {
            facts.docstrings = assist::docstrings(model, &self.source.snapshot.name, solved, &statement)?;
        }
        facts.overview = assist::overview(model, solved, &assemble(&facts)?.statement()?)?;
        let uses = [(Use::Docstrings, !facts.docstrings.is_empty()), (Use::Overview, facts.overview.is_some())];
        let wrote: Vec<_> = uses.into_iter().filter(|(_, is_used)| *is_used).map(|(purpose, _)| purpose).collect();
        let reworded = assemble(&facts)?;
        let by = ModelWork { name: model.name().to_owned(), wrote: wrote.clone() };
        let fault = match self.screen(&reworded)? {
            _ if wrote.is_empty() => return Ok(Ok(plain)),
            Some(_) => "the statement gets too long".to_owned(),
            None => match gate::reword(&plain, subject, reworded.statement()?, by)? {
                Ok(proven) => return Ok(Ok(proven)),
                Err(failed) => format!("it fails the gate {}", failed.gate),
            },
        };
        wrote.iter().for_each(|&purpose| model.discard(purpose, &fault));
        Ok(Ok(plain))
    }

    /// A statement from a kind's `own` values, and those that all Python tasks have.
    pub(super) fn state(&self, template: &Template, facts: &Facts, own: Value) -> Result<String> {
        let arguments = self.bench.environment.recipe.pytest_args.iter().map(String::as_str);
        let command = shlex::try_join(["python", "-m", "pytest"].into_iter().chain(arguments))?;
        let shared = json!({"hidden": self.settings.tests.hide, "test_command": command});
        let parts = [own, shared, json!(facts)];
        template.render(&parts.iter().filter_map(Value::as_object).flatten().collect::<BTreeMap<_, _>>())
    }

    pub(super) fn screen(&self, task: &Task) -> Result<Option<Dropped>> {
        super::screen(task, self.source, self.settings)
    }
}
