//! What to check before an export is used or shared, as far as it depends on the tasks in it.

use anyhow::Result;

use crate::base::text::count;
use crate::config::{AgentNetwork, Reward};
use crate::task::Task;

/// The numbers of exported tasks that call for each warning.
#[derive(Default)]
pub struct Tally {
    open: usize,
    restricted: usize,
    restricted_with_models: usize,
    partial: usize,
    unfair_partial: usize,
    outdated: usize,
    not_judged_outside: usize,
    local: usize,
}

/// What a format's tool cannot do as the tasks ask.
#[derive(Default)]
pub struct Limits {
    /// Warnings for every export in this format.
    pub always: &'static [&'static str],
    /// A warning for exports in which some task's network is not open.
    pub restricted_network: Option<&'static str>,
    pub lacks_partial_reward: bool,
}

impl Tally {
    pub fn add(&mut self, task: &Task) -> Result<()> {
        let evidence = &task.evidence;
        let is_open = evidence.agent_network == AgentNetwork::Open;
        let is_partial = task.plan()?.reward == Reward::Passed;
        let uses_models = evidence.uses_models();
        self.open += usize::from(is_open);
        self.restricted += usize::from(!is_open);
        self.restricted_with_models += usize::from(!is_open && uses_models);
        self.partial += usize::from(is_partial);
        self.unfair_partial += usize::from(is_partial && evidence.has_format_1_grader());
        self.outdated += usize::from(evidence.has_format_1_grader());
        self.not_judged_outside += usize::from(!evidence.judged_outside);
        self.local += usize::from(evidence.source.local);
        Ok(())
    }

    pub fn warnings(&self, limits: &Limits) -> Vec<String> {
        let mut warnings: Vec<String> = limits.always.iter().map(|&text| text.to_owned()).collect();
        if self.restricted > 0 {
            warnings.extend(limits.restricted_network.map(str::to_owned));
        }
        if self.open > 0 {
            warnings.push(format!(
                "The agent's network is open in {}, so an agent can download the answer. \
                 `--agent-network closed` closes it.",
                count(self.open, "task")
            ));
        }
        if self.restricted_with_models > 0 {
            warnings.push(format!(
                "A model server must be in reach of {}. \
                 Name its host to Harbor with `--allow-verifier-host` and `--allow-agent-host`.",
                count(self.restricted_with_models, "task")
            ));
        }
        if self.partial > 0 && limits.lacks_partial_reward {
            warnings.push(format!(
                "This format's tool reports only whether a task is resolved. \
                 The partial reward of {} is in the grader's own verdict.",
                count(self.partial, "task")
            ));
        }
        if self.unfair_partial > 0 {
            warnings.push(format!(
                "The partial reward of {} from an older taskmine pays for bugs. \
                 Mine again, or export with `--reward resolved`.",
                count(self.unfair_partial, "task")
            ));
        }
        if self.outdated > 0 {
            warnings.push(format!(
                "The files of {} are from an older taskmine, and may hold private files or allow \
                 a pass without the work. Mine again; \
                 taskmine's changelog lists the faults.",
                count(self.outdated, "task")
            ));
        }
        if self.not_judged_outside > 0 {
            warnings.push(format!(
                "The evidence of {} has `judged_outside: false`, so nothing has shown that a \
                 submission needs right answers to be resolved.",
                count(self.not_judged_outside, "task")
            ));
        }
        if self.local > 0 {
            let tasks = count(self.local, "task");
            warnings.push(format!(
                "{tasks} came from local code, which may be private. Check before you share."
            ));
        }
        warnings
    }
}
