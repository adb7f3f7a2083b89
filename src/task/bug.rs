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

/// The calls between a report and its fault that make a long way.
const FAR: usize = 4;

impl BugFacts {
    /// Solvers stumble over further faults, and hardly over a few calls. So only a long way counts,
    /// and as one fault.
    pub fn difficulty(&self) -> Difficulty {
        match self.faults + usize::from(self.distance >= FAR) {
            0..=1 => Difficulty::Easy,
            2 => Difficulty::Medium,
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
        [(1, 0), (1, 3), (1, 9), (2, 3), (2, 4), (3, 0), (3, 4)].map(label),
        ["easy", "easy", "medium", "medium", "hard", "hard", "hard"]
    );
}
