//! The stages of a source that is mined as a web service.

use anyhow::Result;
use rayon::prelude::*;

use super::mine::{Miner, Refusals};
use super::{Event, Stage};
use crate::base::fault::fail;
use crate::base::text::count;
use crate::config::{KindName, Settings};
use crate::kind::backend::Explored;
use crate::kind::backend::infer::Project;
use crate::language::python::recipe_search::RecipeSearch;
use crate::task::Mined;

impl Miner<'_> {
    pub(super) fn mine_service(
        &mut self,
        source: Mined,
        settings: &Settings,
        kinds: &[KindName],
        refusals: &mut Refusals,
    ) -> Result<()> {
        let (machine, model, tell, snapshot) =
            (self.here.machine, self.here.model.as_ref(), self.tell, source.snapshot);
        let project = self.stage(Stage::Environment, || Project::read(&snapshot.tree, &settings.service))?;
        let mut kinds = kinds.to_vec();
        if settings.run.wants_all() {
            if project.declared.routes.is_empty() && settings.service.start.given().is_none() {
                fail!(Unsuitable, "it declares no routes of a known framework; to try it anyway, use --kinds backend");
            }
            if let Err(reason) = machine.engine_sandbox() {
                tell(Event::Note(format!("no deploy tasks: {reason:#}")));
                self.record.may_change = true;
                kinds.retain(|kind| *kind != KindName::Deploy);
            }
        }
        let (search, record) = (RecipeSearch { machine, model, snapshot, settings }, &mut self.record);
        let running = self.pool.install(|| {
            crate::kind::backend::start::start(&search, &project, &mut |step| record.repaired(step, tell))
        })?;
        let recipe = &running.environment.service;
        tell(Event::Note(format!("it starts with `{}`, on port {}", recipe.start, recipe.port)));
        self.record.service = Some(recipe.clone());

        let explored =
            self.stage(Stage::Baseline, || Explored::explore(settings, source, &project, &running, model))?;
        let survey = &explored.survey;
        let unanswered: Vec<_> = survey.routes.iter().filter(|it| !it.is_answered).collect();
        let (routes, scenarios) = (count(survey.routes.len(), "route"), count(survey.scenarios.len(), "scenario"));
        tell(Event::Note(format!(
            "{routes}, {scenarios}; {} without a request that works, listed in run.json",
            unanswered.len()
        )));
        self.record
            .set_aside
            .extend(unanswered.iter().map(|it| (it.endpoint.clone(), "no request that works was found".into())));
        self.record.passed_tests += survey.scenarios.len();
        self.record.stable_tests += survey.scenarios.len();

        let groups = self.stage(Stage::Cut, || Ok(explored.groups()))?;
        if groups.is_empty() {
            fail!(
                Unsuitable,
                "no group of its endpoints has enough code, and answers that depend on the request; lower --min-lines"
            );
        }
        for kind in kinds {
            let outcome = self.select_groups(&explored, kind, &groups);
            refusals.note(kind.name(), outcome, tell)?;
        }
        Ok(())
    }

    /// In rounds, so that the choice does not depend on which worker is faster.
    fn select_groups(
        &mut self,
        explored: &Explored,
        kind: KindName,
        mut untried: &[crate::kind::backend::Group],
    ) -> Result<()> {
        self.enter(Stage::Gates)?;
        self.record.kinds.insert(kind, 0);
        if kind == KindName::Deploy {
            self.here.machine.engine_sandbox()?;
        }
        let settings = explored.settings;
        while !untried.is_empty() && self.record.kinds[&kind] < settings.cut.max_tasks {
            let round;
            (round, untried) = untried.split_at(untried.len().min(settings.cut.max_tasks - self.record.kinds[&kind]));
            (self.tell)(Event::Planned(self.record.tasks + round.len()));
            let attempt = |group| self.attempt(&explored.id(kind, group), settings, || explored.attempt(kind, group));
            let outcomes: Vec<_> = self.pool.install(|| round.par_iter().with_max_len(1).map(attempt).collect());
            self.count(kind, outcomes)?;
        }
        Ok(())
    }
}
