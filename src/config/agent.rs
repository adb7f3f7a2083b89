//! `[agent]`: how hard an `agent` task is, and which models its agent may use.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Auto;
use crate::base::fault::fail;
use crate::base::text::pattern;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agent {
    /// How many there are shapes none of them.
    #[serde(skip_serializing)]
    pub tasks: u64,
    /// The seed is not hashed with the other settings, since each task's id holds a seed of its
    /// own.
    #[serde(skip_serializing)]
    pub seed: Auto<u64>,
    pub rules: usize,
    pub held: usize,
    pub noise: usize,
    pub faults: usize,
    pub inherited: bool,
    pub budget: f64,
    pub models: BTreeMap<String, [f64; 2]>,
    pub voice: bool,
}

impl Agent {
    pub(super) fn check(&self) -> Result<()> {
        let is_priced = |(name, prices): (&String, &[f64; 2])| {
            pattern!(r"^[\w./:@-]{1,100}$").is_match(name)
                && prices.iter().all(|price| (0.0..=1e6).contains(price))
        };
        let rules = [
            (
                (1..=100_000).contains(&self.tasks),
                "tasks must be between 1 and 100000",
            ),
            (
                (5..=200).contains(&self.rules),
                "rules must be between 5 and 200",
            ),
            (self.held <= self.rules, "held must not be above rules"),
            (self.noise <= 5, "noise must be between 0 and 5"),
            (self.faults <= 9, "faults must be between 0 and 9"),
            (
                (1.0..=100.0).contains(&self.budget),
                "budget must be between 1 and 100",
            ),
            (
                self.models.iter().all(is_priced),
                "models must have the form { \"model-name\" = [0.5, 2] }",
            ),
            (
                !self.voice || !self.models.is_empty(),
                "voice needs models, since only a model understands free speech",
            ),
        ];
        match rules.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => fail!(Usage, "[agent] {rule}"),
            None => Ok(()),
        }
    }
}
