//! What a `bug` task has that no other does: its faults, and what was measured of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Difficulty, Replayed};
use crate::base::text;
use crate::base::tree::Tree;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BugFacts {
    pub faults: usize,
    /// The calls between what the report names and the farthest fault.
    pub distance: usize,
    pub edits: Vec<Fault>,
}

/// One slip: `text` takes the place of the bytes from `start` to `end` of the right file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    pub file: String,
    pub line: usize,
    pub start: usize,
    pub end: usize,
    pub text: String,
    pub kind: String,
}

/// How a bug's checks and guards fare against stubs and against other repairs than the right one.
#[derive(Clone, Serialize, Deserialize)]
pub struct BugTrial {
    /// The checks that each stub passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub killed: usize,
    pub killed_outside: usize,
    pub killed_hidden: usize,
    pub survivors: Vec<String>,
    /// The hidden checks that take a path of their own, or that alone notice a mutant.
    pub unshown: BTreeSet<String>,
    pub replayed: Replayed,
}

impl BugFacts {
    /// A further fault counts as two calls, since repairing the first leaves the symptom.
    pub fn difficulty(&self) -> Difficulty {
        match self.distance + 2 * self.faults.saturating_sub(1) {
            0..=1 => Difficulty::Easy,
            2..=3 => Difficulty::Medium,
            _ => Difficulty::Hard,
        }
    }
}

/// The tree with these faults. Returns `None` if one lies outside its file.
pub fn with_faults(right: &Tree, faults: &[Fault]) -> Option<Tree> {
    let mut tree = right.clone();
    for file in BTreeSet::from_iter(faults.iter().map(|fault| &fault.file)) {
        let bytes = right.bytes(file)?;
        let mut edits = Vec::new();
        for fault in faults.iter().filter(|fault| fault.file == *file) {
            bytes.get(fault.start..fault.end)?;
            edits.push((fault.start..fault.end, &fault.text));
        }
        tree.put(file, text::splice(bytes, edits));
    }
    Some(tree)
}

#[test]
fn difficulty_rises_with_the_distance_and_with_the_faults() {
    let label = |(faults, distance)| {
        let edits = Vec::new();
        let facts = BugFacts {
            faults,
            distance,
            edits,
        };
        facts.difficulty().name()
    };
    assert_eq!(
        [(1, 0), (1, 1), (1, 2), (2, 0), (2, 2), (3, 0), (1, 4)].map(label),
        ["easy", "easy", "medium", "medium", "hard", "hard", "hard"]
    );
}
