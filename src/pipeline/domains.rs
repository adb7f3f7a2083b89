//! The stages of a domain pack. Each seed gives one task.

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::mine::Miner;
use super::{Event, Stage};
use crate::base::fault::fail;
use crate::config::{KindName, Settings, Template};
use crate::environment;
use crate::kind::agent;
use crate::kind::agent::Founder;
use crate::kind::agent::domain::Pack;
use crate::source::packs::PACK_FILE;
use crate::task::Mined;

impl Miner<'_> {
    pub(super) fn mine_domain(&mut self, source: Mined, settings: &Settings) -> Result<()> {
        let (machine, snapshot, excluded) = (self.here.machine, source.snapshot, self.here.excluded);
        let text = snapshot.tree.text(PACK_FILE).unwrap_or_default();
        let pack = &self.pool.install(|| Pack::read(&text, &format!("{}, {PACK_FILE}", snapshot.spec)))?;
        let mut environment =
            self.stage(Stage::Environment, || environment::bare(&machine.tools, &settings.environment, snapshot.date))?;
        environment.lock = agent::LOCK.map(Into::into).into();
        let template = Template::load(&settings.statement.prompts, agent::TEMPLATE)?;
        let founder = Founder { machine, settings, source, pack, environment: &environment, template };

        self.enter(Stage::Gates)?;
        self.record.kinds.insert(KindName::Agent, 0);
        let first = settings.agent_seed().context("the domain was given no seed")?;
        let seeds: Vec<_> = (first..first + settings.agent.tasks).collect();
        (self.tell)(Event::Planned(seeds.len()));
        let attempt = |&seed: &u64| {
            self.attempt(&founder.id(seed), settings, || founder.attempt(seed, |task| excluded.holds(&task.evidence)))
        };
        let outcomes = self.pool.install(|| seeds.par_iter().with_max_len(1).map(attempt).collect());
        self.count(KindName::Agent, outcomes)?;
        if self.record.tasks == 0 {
            fail!(Unsuitable, "every seed's task was dropped; run it with -v to see why");
        }
        Ok(())
    }
}
