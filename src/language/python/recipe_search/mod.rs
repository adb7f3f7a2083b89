//! Gets a source's tests to run: reads a failure, changes the recipe, and tries again, within a
//! budget.

mod advice;
mod building;
mod copies;
mod python;
mod skips;
mod testing;

use anyhow::Result;
use toml::Table;

use crate::base::fault;
use crate::base::fault::Blame;
use crate::base::tree::Tree;
use crate::config;
use crate::config::Settings;
use crate::environment::Machine;
use crate::language::python::baseline::{Extent, Survey};
use crate::language::python::environment::Prepared;
use crate::language::python::parts::Parts;
use crate::language::python::probe::TestRunner;
use crate::language::python::{baseline, environment};
use crate::model::Model;
use crate::source::Snapshot;
use crate::task::{Mining, Progress, Step};

/// Up to this share of failures is usual, and not worth another run of the suite.
const USUAL_FAILURES: f64 = 0.02;

pub struct RecipeSearch<'a, 'm> {
    pub machine: &'m Machine,
    pub model: Option<&'a Model>,
    pub snapshot: &'a Snapshot,
    pub settings: &'a Settings,
    pub progress: &'a dyn Progress,
}

impl<'a> RecipeSearch<'a, 'a> {
    pub fn of(mining: Mining<'a>) -> Self {
        let Mining {
            machine,
            model,
            snapshot,
            settings,
            progress,
            ..
        } = mining;
        Self {
            machine,
            model,
            snapshot,
            settings,
            progress,
        }
    }
}

/// One recipe, and how far it got.
pub struct Attempt<'m> {
    pub given: config::Environment,
    pub prepared: Repairable<Prepared<'m>>,
    /// `None` when there is no environment to run the tests in.
    pub survey: Option<Repairable<Survey>>,
}

/// A value, or a failure that the source is to blame for and that a repair may cure.
pub type Repairable<T> = Result<T>;

/// What went wrong, for the rules to read.
struct Failure<'a> {
    text: String,
    is_built: bool,
    name: &'a str,
    tree: &'a Tree,
    python: u8,
    date: jiff::civil::Date,
}

impl<'m> RecipeSearch<'_, 'm> {
    /// Builds an environment and runs the suite in it. Only a failure of the machine is an error.
    pub fn attempt(
        &self,
        given: config::Environment,
        on_built: &dyn Fn() -> Result<()>,
    ) -> Result<Attempt<'m>> {
        let limits = self.settings.limits;
        let prepared = keep_source_failure(environment::prepare(
            self.machine,
            self.snapshot,
            &given,
            limits,
        ))?;
        let survey = prepared.as_ref().ok().map(|prepared| {
            on_built()?;
            let runner = TestRunner {
                machine: self.machine,
                environment: &prepared.environment,
                limits,
            };
            let extent = match self.parts(prepared) {
                Some(parts) => Extent::Taste(parts.first_test_files()),
                None => Extent::Whole,
            };
            keep_source_failure(baseline::survey(&runner, &prepared.tree, &extent))
        });
        Ok(Attempt {
            survey: survey.transpose()?,
            given,
            prepared,
        })
    }

    fn parts(&self, prepared: &Prepared) -> Option<Parts> {
        Parts::of(
            &prepared.tree,
            &prepared.shipped,
            &Default::default(),
            &self.settings.cut,
        )
    }

    /// The attempt that got furthest. A repair that only uncovers the next failure is built on, but
    /// not yet taken.
    pub fn repair(&self, mut best: Attempt<'m>) -> Result<Attempt<'m>> {
        // An attempt that cured a failure, and does not yet pass more tests than the best.
        let mut ahead = None::<Attempt>;
        let mut tried = Vec::new();
        while tried.len() < self.settings.environment.max_repairs {
            let current = ahead.as_ref().unwrap_or(&best);
            let Some(failure) = self.failure(current)? else {
                break;
            };
            let usable = |step: Step| self.settings_after(step, current, &tried);
            let rules = if failure.is_built {
                testing::RULES
            } else {
                building::RULES
            };
            let mut next = rules
                .iter()
                .flat_map(|rule| rule(&failure))
                .find_map(usable);
            if let Some(model) = self
                .model
                .filter(|_| next.is_none() && current.is_worth_a_model())
            {
                next = advice::ask(model, &failure, &tried)?.and_then(usable);
            }
            let Some((mut step, given)) = next else { break };
            tried.push(step.change.clone());

            let attempt = self.attempt(given, &|| Ok(()))?;
            let is_cured = !attempt.failure_text().contains(&step.cause);
            // A flaky test must not hide that the cause is gone.
            let has_kept_up = attempt.survey.is_some() == current.survey.is_some()
                && attempt.keeps_up_with(current);
            step.helped = attempt.progress() > current.progress() || has_kept_up && is_cured;
            if attempt.progress() > best.progress() || step.helped && best.passed() == 0 {
                best = attempt;
                ahead = None;
            } else if step.helped {
                ahead = Some(attempt);
            }
            self.progress.repaired(step);
        }
        match self.settings.environment.max_repairs - tried.len() {
            0 => Ok(best),
            left => self.drop_bundling_package(self.end_skips(best, left)?),
        }
    }

    /// Builds an environment whatever its tests do, and leaves the settings that worked in `given`.
    pub fn build(&self, given: &mut config::Environment) -> Result<Prepared<'m>> {
        let attempt = |given: config::Environment| -> Result<Attempt<'m>> {
            let prepared = keep_source_failure(environment::prepare(
                self.machine,
                self.snapshot,
                &given,
                self.settings.limits,
            ))?;
            Ok(Attempt {
                given,
                prepared,
                survey: None,
            })
        };
        let mut current = attempt(given.clone())?;
        let mut tried = Vec::new();
        while current.prepared.is_err() && tried.len() < self.settings.environment.max_repairs {
            let Some(failure) = self.failure(&current)? else {
                break;
            };
            // An application often has the files of a package without being one.
            let unpackaged = failure
                .text
                .contains("it does not install")
                .then(|| building::without_build(&failure, "it does not install"));
            let steps = building::RULES
                .iter()
                .flat_map(|rule| rule(&failure))
                .chain(unpackaged);
            let mut usable = steps.filter_map(|step| self.settings_after(step, &current, &tried));
            let Some((mut step, given)) = usable.next() else {
                break;
            };
            tried.push(step.change.clone());
            let next = attempt(given)?;
            step.helped = next.prepared.is_ok() || !next.failure_text().contains(&step.cause);
            if step.helped {
                current = next;
            }
            self.progress.repaired(step);
        }
        *given = current.given;
        current.prepared
    }

    /// The step with the settings that it leads to, if it is new, allowed, and changes something.
    fn settings_after(
        &self,
        step: Step,
        current: &Attempt,
        tried: &[Table],
    ) -> Option<(Step, config::Environment)> {
        if tried.contains(&step.change) || !self.is_possible(&step.change) {
            return None;
        }
        let changed = current.given.changed(&step.change).ok()?;
        (changed != current.given).then_some((step, changed))
    }

    fn failure<'t>(&'t self, attempt: &'t Attempt) -> Result<Option<Failure<'t>>> {
        let is_fine = |survey: &Survey| {
            survey.uncollected == 0
                && survey.failures.len() as f64 <= USUAL_FAILURES * survey.passed.len() as f64
        };
        if matches!(&attempt.survey, Some(Ok(survey)) if is_fine(survey)) {
            return Ok(None);
        }
        let Ok(basis) = keep_source_failure(environment::Basis::of(
            &self.machine.tools,
            self.snapshot,
            &attempt.given,
        ))?
        else {
            return Ok(None);
        };
        Ok(Some(Failure {
            text: attempt.failure_text(),
            is_built: attempt.survey.is_some(),
            name: &self.snapshot.name,
            tree: attempt
                .prepared
                .as_ref()
                .map_or(&self.snapshot.tree, |prepared| &prepared.tree),
            python: basis.minor(),
            date: basis.date,
        }))
    }

    /// A repair may not replace what the user has chosen, or ask for a Python that is not at hand.
    fn is_possible(&self, change: &Table) -> bool {
        let python = change.get("python").and_then(toml::Value::as_str);
        change
            .keys()
            .all(|key| !self.settings.environment.is_chosen(key))
            && python.is_none_or(|version| self.machine.tools.has_python(version))
    }
}

impl Attempt<'_> {
    pub fn passed(&self) -> usize {
        self.survey
            .iter()
            .flatten()
            .map(|survey| survey.passed.len())
            .sum()
    }

    fn keeps_up_with(&self, other: &Self) -> bool {
        self.passed() as f64 >= (1.0 - USUAL_FAILURES) * other.passed() as f64
    }

    /// How far the attempt got: whether it was built, and how many tests pass.
    fn progress(&self) -> (bool, usize) {
        (self.survey.is_some(), self.passed())
    }

    /// Whether it is worth a model's tokens: more than a tenth of the suite fails.
    fn is_worth_a_model(&self) -> bool {
        let is_good = |survey: &Survey| {
            survey.uncollected == 0 && 9 * survey.failures.len() <= survey.passed.len()
        };
        !self.survey.iter().flatten().any(is_good)
    }

    fn failure_text(&self) -> String {
        match (&self.prepared, &self.survey) {
            (Err(error), _) | (_, Some(Err(error))) => {
                format!("{}\n{error:#}", fault::output(error))
            }
            (_, survey) => survey
                .iter()
                .flatten()
                .map(|survey| survey.failures.join("\n"))
                .collect(),
        }
    }
}

/// Passes a failure of the machine on as an error, and keeps one of the source as a value.
fn keep_source_failure<T>(result: Result<T>) -> Result<Repairable<T>> {
    match result {
        Err(error) if !matches!(Blame::of(&error), Blame::Broken | Blame::Unsuitable) => Err(error),
        other => Ok(other),
    }
}

/// The repairs that a rule proposes, best first.
type Rule = fn(&Failure) -> Vec<Step>;

/// A change of settings that adds `items` to the list `key`.
pub fn adding(key: &str, items: impl IntoIterator<Item = impl Into<String>>) -> Table {
    Table::from_iter([(
        key.to_owned(),
        items
            .into_iter()
            .map(Into::into)
            .collect::<Vec<String>>()
            .into(),
    )])
}
