//! The terms under which a task is attempted. No gate depends on them, so they can change after it
//! is proven.

use anyhow::{Context as _, Result};
use serde_json::{Map, Value, json};

use super::{PLAN, Task, damaged};
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::config::{AgentNetwork, Reward};

/// The terms that an export can change. One that is `None` stays as the task was mined.
#[derive(Default)]
pub struct Terms {
    pub agent_network: Option<AgentNetwork>,
    pub reward: Option<Reward>,
    /// An empty one removes the task's own.
    pub canary: Option<String>,
}

impl Task {
    /// The task under other terms, with the same id and image. A task that cannot take them is
    /// `Unsuitable`.
    pub fn under(mut self, terms: &Terms) -> Result<Self> {
        if let Some(reward) = terms.reward {
            self.set_reward(reward)?;
        }
        if let Some(network) = terms.agent_network {
            self.set_agent_network(network)?;
        }
        if let Some(canary) = &terms.canary {
            let statement = self.statement()?;
            self.restate(with_canary(&statement, canary));
        }
        Ok(self)
    }

    fn set_reward(&mut self, reward: Reward) -> Result<()> {
        if self.plan()?.reward == reward {
            return Ok(());
        }
        if reward == Reward::Passed && self.evidence.has_format_1_grader() {
            fail!(
                Unsuitable,
                "its grader is from an older taskmine, whose partial reward pays for bugs; \
                 mine its source into a new set, or leave --reward out"
            );
        }
        // Untyped, so that the task's own grader finds every other field as it was.
        let stored = serde_json::from_slice(self.file(PLAN)?);
        let mut plan: Map<String, Value> = stored.context(PLAN).map_err(damaged)?;
        plan.insert("reward".into(), json!(reward));
        self.files
            .put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        Ok(())
    }
}

/// The statement under this canary and no other.
pub(super) fn with_canary(statement: &str, canary: &str) -> String {
    let body = pattern!(r"^<!-- canary: .* -->\n\n").replace(statement, "");
    if canary.is_empty() {
        return body.into_owned();
    }
    // Harbor keeps a first line of this form from the agent.
    format!("<!-- canary: {canary} -->\n\n{body}")
}

#[test]
fn a_canary_is_added_replaced_and_removed_only_at_the_top() {
    let statement = "# Title\n\n<!-- canary: quoted -->\n\nText\n";
    let marked = with_canary(statement, "one $1");
    assert_eq!(marked, format!("<!-- canary: one $1 -->\n\n{statement}"));
    assert_eq!(
        with_canary(&marked, "two"),
        format!("<!-- canary: two -->\n\n{statement}")
    );
    assert_eq!(with_canary(&marked, ""), statement);
}
