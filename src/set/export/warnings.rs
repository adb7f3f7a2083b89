//! What to check before an export is used or shared, as far as it depends on the tasks in it.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::text::count;
use crate::config::{AgentNetwork, Reward};
use crate::task::Task;

/// What about a task may call for a warning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Restricted,
    Open,
    RestrictedWithModels,
    Partial,
    UnfairPartial,
    Outdated,
    NotJudgedOutside,
    Local,
}

/// The number of exported tasks with each concern.
#[derive(Default)]
pub struct Tally(BTreeMap<Concern, usize>);

/// What a format's tool cannot do as the tasks ask.
#[derive(Default)]
pub struct Limits {
    /// Warnings for every export in this format.
    pub always: &'static [&'static str],
    /// A warning for exports in which some task's network is not open.
    pub restricted_network: Option<&'static str>,
    pub lacks_partial_reward: bool,
}

impl Concern {
    pub fn of(task: &Task) -> Result<Vec<Self>> {
        let evidence = &task.evidence;
        let is_open = evidence.agent_network == AgentNetwork::Open;
        let is_partial = task.plan()?.reward == Reward::Passed;
        let is_outdated = evidence.has_format_1_grader();
        let all = [
            (Self::Open, is_open),
            (Self::Restricted, !is_open),
            (
                Self::RestrictedWithModels,
                !is_open && evidence.uses_models(),
            ),
            (Self::Partial, is_partial),
            (Self::UnfairPartial, is_partial && is_outdated),
            (Self::Outdated, is_outdated),
            (Self::NotJudgedOutside, !evidence.judged_outside),
            (Self::Local, evidence.source.local),
        ];
        let holding = all.into_iter().filter(|(_, holds)| *holds);
        Ok(holding.map(|(concern, _)| concern).collect())
    }

    /// `tasks` says how many have it, as in "3 tasks".
    fn warning(self, tasks: &str, limits: &Limits) -> Option<String> {
        Some(match self {
            Self::Restricted => limits.restricted_network?.to_owned(),
            Self::Open => format!(
                "The agent's network is open in {tasks}, so an agent can download the answer. \
                 `--agent-network closed` closes it."
            ),
            Self::RestrictedWithModels => format!(
                "A model server must be in reach of {tasks}. \
                 Name its host to Harbor with `--allow-verifier-host` and `--allow-agent-host`."
            ),
            Self::Partial if !limits.lacks_partial_reward => return None,
            Self::Partial => format!(
                "This format's tool reports only whether a task is resolved. \
                 The partial reward of {tasks} is in the grader's own verdict."
            ),
            Self::UnfairPartial => format!(
                "The partial reward of {tasks} from an older taskmine pays for bugs. \
                 Mine again, or export with `--reward resolved`."
            ),
            Self::Outdated => format!(
                "The files of {tasks} are from an older taskmine, and may hold private files or \
                 allow a pass without the work. Mine again; taskmine's changelog lists the faults."
            ),
            Self::NotJudgedOutside => format!(
                "The evidence of {tasks} has `judged_outside: false`, so nothing has shown that a \
                 submission needs right answers to be resolved."
            ),
            Self::Local => format!(
                "{tasks} came from local code, which may be private. Check before you share."
            ),
        })
    }
}

impl Tally {
    pub fn add(&mut self, concerns: &[Concern]) {
        for concern in concerns {
            *self.0.entry(*concern).or_default() += 1;
        }
    }

    pub fn warnings(&self, limits: &Limits) -> Vec<String> {
        let always = limits.always.iter().map(|&text| text.to_owned());
        let own = self
            .0
            .iter()
            .filter_map(|(concern, tasks)| concern.warning(&count(*tasks, "task"), limits));
        always.chain(own).collect()
    }
}
