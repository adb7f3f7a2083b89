//! The stages of one source, in order.

use anyhow::Result;

use super::{Event, Pipeline, SourceRecord, Stage};
use crate::fault::fail;
use crate::kind::feature::Quarry;
use crate::language::python::baseline;
use crate::language::python::probe::Bench;
use crate::source::{self, Spec, license};
use crate::text::count;
use crate::{environment, interrupt};

pub struct Miner<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub pool: &'a rayon::ThreadPool,
    pub tell: &'a (dyn Fn(Event) + Sync),
    pub record: SourceRecord,
}

impl Miner<'_> {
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

        let prepared = self.stage(Stage::Environment, || environment::prepare(machine, &snapshot, settings))?;
        let bench = Bench { machine, environment: &prepared.environment, limits: settings.limits };

        let baseline = self.stage(Stage::Baseline, || baseline::measure(&bench, &prepared.tree))?;
        self.record.stable_tests = baseline.stable.len();
        self.record.set_aside.clone_from(&baseline.set_aside);
        if !baseline.set_aside.is_empty() {
            let (stable, aside) = (count(baseline.stable.len(), "stable test"), baseline.set_aside.len());
            (self.tell)(Event::Note(format!("{stable}; {aside} set aside, with reasons in run.json")));
        }

        let quarry =
            self.stage(Stage::Cut, || Quarry::open(bench, settings, (&snapshot, &license), &prepared, &baseline))?;
        quarry.obstacles().into_iter().for_each(|obstacle| (self.tell)(Event::Note(obstacle)));

        self.enter(Stage::Gates)?;
        self.select(&quarry, settings)?;
        if self.record.tasks == 0 {
            fail!(Unsuitable, "every candidate was dropped; run it with -v to see why");
        }
        Ok(())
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
