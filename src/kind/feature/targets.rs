//! The model tells what a group of tests is about from what it only uses.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Quarry;
use crate::config::Use;
use crate::graph::Cut;
use crate::kind::Candidates as _;
use crate::model;

const TEST_CHARACTERS: usize = 12_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Targets {
    targets: Vec<String>,
}

impl Quarry<'_> {
    /// A cut that grew from a group of tests, without what those tests only use as a helper.
    pub(super) fn targeted(&self, cut: &Cut) -> Result<Option<Cut>> {
        let (Some(model), Some(group)) = (self.model, &cut.group) else { return Ok(None) };
        let units = &self.graph().units;
        let aimed_at = group.seeds.iter().map(|&seed| &units[seed]).filter(|unit| unit.is_aimed_at);
        let objects: BTreeSet<_> = aimed_at.map(|unit| &unit.owner).collect();
        if objects.len() < 2 {
            return Ok(None);
        }
        let tests = model::start_of(&self.tree.text(&group.file).unwrap_or_default(), TEST_CHARACTERS);
        let values = json!({"file": group.file, "tests": tests, "objects": objects});
        let accept = |Targets { targets }: &Targets| match targets.iter().all(|name| objects.contains(name)) {
            true if !targets.is_empty() => Ok(targets.iter().cloned().collect::<BTreeSet<_>>()),
            _ => Err("it names nothing, or what the tests do not call".to_owned()),
        };
        let targets = model.ask(Use::Targets, &values, accept)?.filter(|targets| targets.len() < objects.len());
        Ok(targets.map(|targets| {
            let seeds = group.seeds.iter().copied().filter(|&seed| targets.contains(&units[seed].owner));
            self.graph().grow(&cut.topic, &seeds.collect::<Vec<_>>())
        }))
    }
}
