//! The stages of one source, in order.

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Event, Pipeline, SourceRecord, Stage};
use crate::config::Settings;
use crate::environment::Prepared;
use crate::fault::fail;
use crate::interrupt;
use crate::kind::feature::Quarry;
use crate::language::python::baseline::{self, Survey};
use crate::language::python::probe::Bench;
use crate::repair::{Attempt, Workshop};
use crate::source::{self, Snapshot, Spec, license};
use crate::text::count;

pub struct Miner<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub pool: &'a rayon::ThreadPool,
    pub tell: &'a (dyn Fn(Event) + Sync),
    pub record: SourceRecord,
}

impl<'a> Miner<'a> {
    pub fn mine(&mut self, spec: &Spec) -> Result<()> {
        let (machine, settings) = (self.pipeline.machine, self.pipeline.config.for_source(spec));
        let limits = settings.source.limits();

        let snapshot =
            self.stage(Stage::Source, || source::fetch(spec, &machine.cache, &machine.tools.index, limits))?;
        self.record.spec.clone_from(&snapshot.spec);

        let license = self.stage(Stage::License, || {
            let found = license::detect(&snapshot.tree);
            if snapshot.remote {
                license::check(&found, &settings.source.licenses())?;
            }
            Ok(found)
        })?;

        let (prepared, survey) = self.environment(spec, &snapshot, settings)?;
        let bench = Bench { machine, environment: &prepared.environment, limits: settings.limits };

        let baseline =
            self.pool.install(|| baseline::measure(&bench, &prepared.tree, survey, settings.tests.max_guards))?;
        self.record.stable_tests = baseline.stable.len();
        self.record.set_aside.clone_from(&baseline.set_aside);
        if !baseline.set_aside.is_empty() {
            let (stable, aside) = (count(baseline.stable.len(), "stable test"), baseline.set_aside.len());
            (self.tell)(Event::Note(format!("{stable}; {aside} set aside, with reasons in run.json")));
        }

        let (model, origin) = (self.pipeline.model, (&snapshot, &license));
        let quarry = self.stage(Stage::Cut, || Quarry::open(bench, settings, model, origin, &prepared, &baseline))?;
        quarry.obstacles().into_iter().for_each(|obstacle| (self.tell)(Event::Note(obstacle)));

        self.enter(Stage::Gates)?;
        self.select(&quarry, settings)?;
        if self.record.tasks == 0 {
            fail!(Unsuitable, "every candidate was dropped; run it with -v to see why");
        }
        Ok(())
    }

    /// Builds the environment and runs the suite for the first time, with repairs where they are needed.
    fn environment(&mut self, spec: &Spec, snapshot: &Snapshot, settings: &Settings) -> Result<(Prepared<'a>, Survey)> {
        self.enter(Stage::Environment)?;
        let (tell, record) = (self.tell, &mut self.record);
        let workshop = Workshop { machine: self.pipeline.machine, model: self.pipeline.model, snapshot, settings };
        let Attempt { given, prepared, survey } = self.pool.install(|| {
            let first = workshop.attempt(settings.environment.clone(), &mut || {
                record.enter(Stage::Baseline);
                tell(Event::Reached(Stage::Baseline));
            })?;
            workshop.repair(first, &mut |step| {
                let (change, verdict) = (step.change.to_string(), if step.helped { "helps" } else { "does not help" });
                tell(Event::Note(format!("repair ({}): {} {verdict}", step.rule, change.trim().replace('\n', ", "))));
                record.repairs.push(step);
            })
        })?;
        let prepared = prepared?;
        self.record.enter(Stage::Baseline);
        let survey = survey.context("the tests were not run")??;
        self.record.passed_tests = survey.passed.len();
        self.record.failed_tests = survey.failures.len();

        let changes = given.beyond(&settings.environment)?;
        if !changes.is_empty() {
            let key = if spec.is_local() { spec.name() } else { spec.label() };
            let recipe = toml::to_string(&json!({"sources": {key: {"environment": changes}}}))?;
            tell(Event::Note(format!("this works, and spares the repairs when it is in pipeline.toml:\n{recipe}")));
            self.record.recipe = Some(recipe);
        }
        Ok((prepared, survey))
    }

    pub(super) fn tell_of_model(&self) {
        for reason in self.pipeline.model.iter().flat_map(|model| model.news()) {
            (self.tell)(Event::Note(format!("going on without the model for {reason}")));
        }
    }

    fn stage<T: Send>(&mut self, stage: Stage, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.enter(stage)?;
        self.pool.install(work)
    }

    fn enter(&mut self, stage: Stage) -> Result<()> {
        interrupt::check()?;
        self.record.enter(stage);
        (self.tell)(Event::Reached(stage));
        Ok(())
    }
}
