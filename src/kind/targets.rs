//! The model tells what a group of tests is about from what it only uses.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::Use;
use crate::graph::{Cut, Theme};
use crate::language::Cutter;
use crate::model::{self, Model};

const TEST_CHARACTERS: usize = 12_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Targets {
    targets: Vec<String>,
}

/// A cut that grew from a group of tests, without what those tests only use as a helper.
pub fn narrow(model: &Model, cutter: &dyn Cutter, cut: &Cut) -> Result<Option<Cut>> {
    let Theme::Tests { file, .. } = &cut.theme else {
        return Ok(None);
    };
    let units = &cutter.graph().units;
    let called_by_tests = cut
        .units
        .iter()
        .map(|&seed| &units[seed])
        .filter(|unit| unit.is_aimed_at);
    let objects: BTreeSet<_> = called_by_tests.map(|unit| &unit.owner).collect();
    if objects.len() < 2 {
        return Ok(None);
    }
    let tests = model::start_of(
        &cutter.files().text(file).unwrap_or_default(),
        TEST_CHARACTERS,
    );
    let values = json!({"file": file, "tests": tests, "objects": objects});
    let accept = |answer: &Targets| {
        if answer.targets.is_empty() || !answer.targets.iter().all(|name| objects.contains(name)) {
            return Err("it names nothing, or what the tests do not call".to_owned());
        }
        Ok(BTreeSet::from_iter(answer.targets.iter().cloned()))
    };
    let targets = model.ask(Use::Targets, &values, accept)?;
    let Some(targets) = targets.filter(|targets| targets.len() < objects.len()) else {
        return Ok(None);
    };
    let seeds: Vec<_> = cut
        .units
        .iter()
        .copied()
        .filter(|&seed| targets.contains(&units[seed].owner))
        .collect();
    Ok(Some(cutter.graph().grow(cut.theme.clone(), &seeds)))
}
