//! Leaves out the attempts of agents that install a task's own source.

use std::collections::BTreeMap;

use super::{Attempt, Outcome, Submitted};
use crate::set::subset::Listed;
use crate::task;
use crate::task::installs::agents_with_answer;

/// Keeps the attempts of those agents out of all figures, whatever their verdict.
pub fn exclude(tasks: &[Listed], submitted: &mut [Submitted]) {
    let by_id: BTreeMap<_, _> = tasks
        .iter()
        .map(|listed| (&listed.evidence.id, listed))
        .collect();
    let mut agents_by_task = BTreeMap::new();
    for one in submitted {
        let (Some(agent), Some(task)) = (&one.agent, by_id.get(&one.task)) else {
            continue;
        };
        // The evidence is not used here: format 1 has no such mark, and the list may have grown
        // since the task was mined.
        let agents = agents_by_task.entry(&task.evidence.id).or_insert_with(|| {
            agents_with_answer(
                &task.evidence,
                &task::read_solution(&task.folder).unwrap_or_default(),
            )
        });
        if agents.contains(agent) {
            let message = format!(
                "{agent} installs {} in the task's container, so the answer is in its reach; \
                 use an agent that runs outside it, such as terminus-2",
                task.evidence.project()
            );
            let judged = one.judged.take().unwrap_or_default();
            one.judged = Some(Attempt {
                outcome: Outcome::Excluded,
                reward: None,
                message: Some(message),
                ..judged
            });
        }
    }
}
