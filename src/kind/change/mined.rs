//! What earlier runs into the same set have done with a source's history.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Mined {
    /// The source's newest commit when the same command last ran to its end.
    pub newest: Option<String>,
    /// The marks of all the steps that it read.
    pub seen: BTreeSet<String>,
    /// The ids of the tasks that it left in the set.
    pub kept: BTreeSet<String>,
    /// The marks of each `change` task that the set holds now, from whichever command, by its id.
    #[serde(default)]
    pub held: BTreeMap<String, Vec<String>>,
}

impl Mined {
    /// Whether another task of the set has one of these steps.
    pub fn would_repeat(&self, id: &str, marks: &[String]) -> bool {
        let shares_step = |held: &Vec<String>| held.iter().any(|mark| marks.contains(mark));
        !self.held.contains_key(id) && self.held.values().any(shares_step)
    }
}
