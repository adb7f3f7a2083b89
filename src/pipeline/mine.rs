//! The stages of one source, in order.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::workers::Workers;
use super::{Event, LocalExecutor, SourceRecord, Stage};
use crate::base::fault::{Blame, fail};
use crate::base::interrupt;
use crate::base::text::{count, pattern};
use crate::config::{KindName, Settings};
use crate::copies::novelty::Novelty;
use crate::kind::Ground;
use crate::kind::feature::Quarry;
use crate::kind::package::{Library, Original, Scratch};
use crate::language::python::baseline;
use crate::language::python::baseline::Survey;
use crate::language::python::environment::Prepared;
use crate::language::python::probe::TestRunner;
use crate::language::python::recipe_search::{Attempt, RecipeSearch};
use crate::language::suite;
use crate::language::syntax::Syntax;
use crate::source;
use crate::source::{Snapshot, Spec, license};
use crate::task::Mined;

pub struct Miner<'a> {
    pub here: &'a LocalExecutor<'a>,
    /// The source's place in the run.
    pub number: usize,
    pub settings: &'a Settings,
    pub pool: &'a Workers<'a>,
    pub tell: &'a (dyn Fn(Event) + Sync),
    pub record: SourceRecord,
}

/// A kind that does not suit the source leaves the others their turn.
pub struct Refusals {
    first: Option<anyhow::Error>,
    is_alone: bool,
    /// Whether something failed that may work another time.
    has_breakage: bool,
}

impl Refusals {
    pub fn note(&mut self, kinds: &str, outcome: Result<()>, tell: &dyn Fn(Event)) -> Result<()> {
        match outcome {
            Err(error) if !self.is_alone && matches!(Blame::of(&error), Blame::Unsuitable | Blame::Broken) => {
                tell(Event::Note(format!("no {kinds} tasks: {error:#}")));
                self.has_breakage |= Blame::of(&error) == Blame::Broken;
                self.first.get_or_insert(error);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The outcome of the stages that some kinds share.
    fn note_of(
        &mut self,
        kinds: &[KindName],
        others: &[KindName],
        outcome: Result<()>,
        tell: &dyn Fn(Event),
    ) -> Result<()> {
        let names: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
        if others.is_empty() { outcome } else { self.note(&names.join(" or "), outcome, tell) }
    }
}

impl<'a> Miner<'a> {
    pub fn mine(&mut self, spec: &Spec, local: Option<Snapshot>) -> Result<()> {
        let (machine, settings) = (self.here.machine, self.settings);
        let limits = settings.source.limits();

        let fetch = || source::fetch(spec, &machine.cache, &machine.tools.index, limits);
        let snapshot = self.stage(Stage::Source, || local.map_or_else(fetch, Ok))?;
        self.record.spec.clone_from(&snapshot.spec);
        snapshot.notes.iter().for_each(|note| (self.tell)(Event::Note(note.clone())));

        let license = self.stage(Stage::License, || {
            let found = license::detect(&snapshot.tree);
            if snapshot.remote && !matches!(spec, Spec::Domain(_)) {
                license::check(&found, &settings.source.licenses())?;
            }
            Ok(found)
        })?;

        let is_domain = matches!(spec, Spec::Domain(_));
        let all: Vec<_> =
            settings.run.kinds().into_iter().filter(|kind| (*kind == KindName::Agent) == is_domain).collect();
        if all.is_empty() {
            let kinds = if is_domain { "agent" } else { "feature" };
            fail!(
                Unsuitable,
                "`agent` tasks, and only those, come from a source such as domain:bank; use --kinds {kinds}"
            );
        }
        let mut refusals = Refusals { first: None, is_alone: all.len() == 1, has_breakage: false };
        let (of_service, of_library): (Vec<_>, Vec<_>) = all.into_iter().partition(|kind| kind.is_of_service());
        let novelty = &Novelty::of((spec, &snapshot), machine, settings, self.here.excluded)?;
        let source = Mined { snapshot: &snapshot, license: &license, novelty };
        if is_domain {
            return self.mine_domain(source, settings);
        }
        if !of_library.is_empty() {
            let outcome = self.mine_parts(spec, source, &of_library, &mut refusals);
            refusals.note_of(&of_library, &of_service, outcome, self.tell)?;
        }
        if !of_service.is_empty() {
            let reached = self.record.stage;
            let outcome = self.mine_service(source, settings, &of_service, &mut refusals);
            // The stage goes with the reason that is given.
            if refusals.first.is_some() && self.record.service.is_none() {
                self.record.enter(reached);
            }
            refusals.note_of(&of_service, &of_library, outcome, self.tell)?;
        }
        self.record.may_change |= refusals.has_breakage;
        match refusals.first {
            _ if self.record.tasks > 0 => self.enter(Stage::Gates),
            Some(error) => Err(error),
            None => fail!(Unsuitable, "every candidate was dropped; run it with -v to see why"),
        }
    }

    /// Each part in a language that is known. One that gives nothing leaves the others their turn.
    fn mine_parts(&mut self, spec: &Spec, source: Mined, kinds: &[KindName], refusals: &mut Refusals) -> Result<()> {
        let (tree, settings) = (&source.snapshot.tree, self.settings);
        let parts = suite::find(tree, settings.environment.folder.given().map(String::as_str));
        let is_packaged = tree.paths().any(|it| pattern!(r"^([^/]+/)?(pyproject\.toml|setup\.(py|cfg))$").is_match(it));
        let has_python = tree.paths().any(|it| it.ends_with(".py")) && (is_packaged || parts.is_empty());
        if !has_python && parts.is_empty() {
            let found: BTreeSet<_> = tree.paths().filter_map(Syntax::of).map(|it| &*it.name).collect();
            let found = Some(Vec::from_iter(found).join(", ")).filter(|it| !it.is_empty());
            fail!(
                Unsuitable,
                "it has no Python files, package.json or Cargo.toml, and its code is in {}; these tasks need {}",
                found.as_deref().unwrap_or("no language that taskmine reads"),
                suite::SUPPORTED
            );
        }
        let is_mixed = parts.len() + usize::from(has_python) > 1;
        refusals.is_alone &= !is_mixed;
        if has_python {
            let outcome = self.mine_library(spec, source, kinds, refusals);
            if is_mixed { refusals.note("Python", outcome, self.tell) } else { outcome }?;
        }
        for (ecosystem, folder) in parts {
            let outcome = self.mine_native((ecosystem, &folder), source, settings, kinds, refusals);
            if is_mixed {
                refusals.note(&format!("{folder}{}", ecosystem.manifest()), outcome, self.tell)
            } else {
                outcome
            }?;
        }
        Ok(())
    }

    fn mine_library(&mut self, spec: &Spec, source: Mined, kinds: &[KindName], refusals: &mut Refusals) -> Result<()> {
        let (machine, settings) = (self.here.machine, self.settings);
        let (prepared, survey) = self.environment(spec, source.snapshot, settings)?;
        let bench = TestRunner { machine, environment: &prepared.environment, limits: settings.limits };

        let baseline =
            self.pool.install(|| baseline::measure(&bench, &prepared.tree, survey, settings.tests.max_guards))?;
        self.record.stable_tests = baseline.stable.len();
        self.record.set_aside.clone_from(&baseline.set_aside);
        if !baseline.set_aside.is_empty() {
            let (stable, aside) = (count(baseline.stable.len(), "stable test"), baseline.set_aside.len());
            (self.tell)(Event::Note(format!("{stable}; {aside} set aside, with reasons in run.json")));
        }

        self.enter(Stage::Cut)?;
        let ground = Ground::new(bench, settings, self.here.model.as_ref(), source, &prepared, &baseline);
        let mut original = None;
        for &kind in kinds {
            self.record.kinds.insert(kind, 0);
            refusals.note(kind.name(), self.mine_kind(&ground, kind, &mut original), self.tell)?;
        }
        Ok(())
    }

    fn mine_kind<'g>(
        &mut self,
        ground: &'g Ground<'g>,
        kind: KindName,
        original: &mut Option<Original<'g>>,
    ) -> Result<()> {
        if kind == KindName::Feature {
            let quarry = self.stage(Stage::Cut, || Quarry::open(ground))?;
            quarry.obstacles().into_iter().for_each(|obstacle| (self.tell)(Event::Note(obstacle)));
            return self.select(&quarry, kind, ground.settings);
        }
        let original = match original {
            Some(original) => original,
            None => original.insert(self.stage(Stage::Cut, || Original::open(ground))?),
        };
        match kind {
            KindName::Library => self.select(&Library::of(original), kind, ground.settings),
            _ => self.select(&Scratch::of(original)?, kind, ground.settings),
        }
    }

    /// Builds the environment and runs the suite for the first time, with repairs where they are needed.
    fn environment(&mut self, spec: &Spec, snapshot: &Snapshot, settings: &Settings) -> Result<(Prepared<'a>, Survey)> {
        self.enter(Stage::Environment)?;
        let (tell, record) = (self.tell, &mut self.record);
        let search = RecipeSearch { machine: self.here.machine, model: self.here.model.as_ref(), snapshot, settings };
        let Attempt { given, prepared, survey } = self.pool.install(|| {
            let first = search.attempt(settings.environment.clone(), &mut || {
                record.enter(Stage::Baseline);
                tell(Event::Reached(Stage::Baseline));
            })?;
            search.repair(first, &mut |step| record.repaired(step, tell))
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
        for reason in self.here.model.iter().flat_map(|model| model.news()) {
            (self.tell)(Event::Note(format!("going on without the model for {reason}")));
        }
    }

    pub(super) fn stage<T: Send>(&mut self, stage: Stage, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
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
