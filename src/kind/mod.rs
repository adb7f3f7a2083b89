//! The kinds of task. Each proposes candidates and turns one into a [`Draft`]. None runs a gate.

pub mod agent;
pub mod assist;
pub mod backend;
pub mod bug;
pub mod change;
mod cuts;
pub mod feature;
pub mod package;
mod targets;

use anyhow::Result;

use crate::base::text::pattern;
use crate::config::KindName;
use crate::task::{Draft, Finding, Mining, Stop};

/// One kind of task, in one source. The pipeline chooses among its candidates, proves their drafts,
/// and hands back what speaks against one.
pub trait Kind: Sync {
    /// What one task is made from, such as a cut, a group of endpoints or a seed.
    type Candidate: Clone + Send + Sync;

    fn name(&self) -> KindName;

    /// The candidates, the best first.
    fn candidates(&self) -> &[Self::Candidate];

    /// How many tasks the user wants of it.
    fn wanted(&self) -> usize;

    /// The id of the candidate's task. It is known before any run, so that a resumed run can skip
    /// the task.
    fn id(&self, candidate: &Self::Candidate) -> String;

    /// How much two tasks would ask for the same work, from 0 to 1.
    fn overlap(&self, one: &Self::Candidate, other: &Self::Candidate) -> f64;

    /// Whether `part` asks for nothing that `whole` does not.
    fn lies_within(&self, _part: &Self::Candidate, _whole: &Self::Candidate) -> bool {
        false
    }

    fn draft(&self, candidate: &Self::Candidate) -> Result<Draft<'_>, Stop>;

    /// A candidate with the same id that may get past `finding`, if there is one.
    fn revise(&self, candidate: &Self::Candidate, finding: &Finding) -> Option<Self::Candidate>;

    /// A part of the candidate that is to be tried before the whole, under an id of its own.
    fn narrowed(&self, _candidate: &Self::Candidate) -> Result<Option<Self::Candidate>> {
        Ok(None)
    }
}

/// `hash` covers all inputs of the task, so that a task that changes gets a new id.
fn task_id(mining: Mining, kind: KindName, topic: &str, hash: &str) -> String {
    let words = pattern!(r"([a-z0-9])([A-Z])")
        .replace_all(topic, "$1-$2")
        .to_lowercase();
    let topic: String = pattern!(r"[^a-z0-9]+")
        .replace_all(&words, "-")
        .chars()
        .take(32)
        .collect();
    let source: String = mining.snapshot.name.chars().take(48).collect();
    format!(
        "{source}-{}-{}-{}",
        kind.name(),
        topic.trim_matches('-'),
        &hash[..8]
    )
    .replace("--", "-")
}
