//! The stages of one source, in order.

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Event, Pipeline, SourceRecord, Stage};
use crate::config::{Kind, Settings};
use crate::environment::Prepared;
use crate::fault::{Blame, fail};
use crate::interrupt;
use crate::kind::Ground;
use crate::kind::feature::Quarry;
use crate::kind::package::{Library, Original, Scratch};
use crate::language::python::baseline::{self, Survey};
use crate::language::python::code::Code;
use crate::language::python::probe::Bench;
use crate::language::python::suite::Suite;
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

        self.enter(Stage::Cut)?;
        let (tree, model) = (&prepared.tree, self.pipeline.model);
        let (code, suite) = (Code::read(tree), Suite::find(tree, &baseline.trace, &prepared.shipped));
        let (snapshot, license, prepared, baseline) = (&snapshot, &license, &prepared, &baseline);
        self.mine_kinds(&Ground { bench, settings, model, snapshot, license, prepared, tree, baseline, code, suite })
    }

    /// A kind that does not suit the source leaves the others their turn.
    fn mine_kinds<'g>(&mut self, ground: &'g Ground<'g>) -> Result<()> {
        let (kinds, mut original) = (ground.settings.run.kinds(), None);
        let mut refusal = None;
        for &kind in &kinds {
            self.record.kinds.insert(kind, 0);
            match self.mine_kind(ground, kind, &mut original) {
                Err(error) if kinds.len() > 1 && matches!(Blame::of(&error), Blame::Unsuitable | Blame::Broken) => {
                    (self.tell)(Event::Note(format!("no {} tasks: {error:#}", kind.name())));
                    refusal = refusal.or(Some(error));
                }
                outcome => outcome?,
            }
        }
        match refusal {
            _ if self.record.tasks > 0 => self.enter(Stage::Gates),
            Some(error) => Err(error),
            None => fail!(Unsuitable, "every candidate was dropped; run it with -v to see why"),
        }
    }

    fn mine_kind<'g>(&mut self, ground: &'g Ground<'g>, kind: Kind, original: &mut Option<Original<'g>>) -> Result<()> {
        if kind == Kind::Feature {
            let quarry = self.stage(Stage::Cut, || Quarry::open(ground))?;
            quarry.obstacles().into_iter().for_each(|obstacle| (self.tell)(Event::Note(obstacle)));
            return self.select(&quarry, kind, ground.settings);
        }
        let original = match original {
            Some(original) => original,
            None => original.insert(self.stage(Stage::Cut, || Original::open(ground))?),
        };
        match kind {
            Kind::Library => self.select(&Library::of(original), kind, ground.settings),
            _ => self.select(&Scratch::of(original)?, kind, ground.settings),
        }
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

    pub(super) fn enter(&mut self, stage: Stage) -> Result<()> {
        interrupt::check()?;
        if stage != self.record.stage || stage == Stage::Source {
            (self.tell)(Event::Reached(stage));
        }
        self.record.enter(stage);
        Ok(())
    }
}
