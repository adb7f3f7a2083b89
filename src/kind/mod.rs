//! The kinds of task. Each turns a source's baseline into drafts.

pub mod agent;
mod assist;
pub mod backend;
pub mod feature;
mod ground;
pub mod native;
pub mod package;
mod proof;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::ground::Ground;
use crate::base::fault::Blame;
use crate::base::text::{count, pattern};
use crate::config::{KindName, Settings};
use crate::gate::{Failed, Proven};
use crate::graph::{Cut, Graph, Unit};
use crate::task::{Mined, Node, Sketch, Task};

/// The candidates of one kind in one source.
pub trait Candidates: Sync {
    /// What the candidates of a round have in common, to save work.
    type Shared: Default + Clone + Send;

    fn graph(&self) -> &Graph;

    /// Best first.
    fn cuts(&self) -> &[Cut];

    fn id(&self, cut: &Cut) -> String;

    fn share(&self, round: &[&Cut]) -> Vec<Self::Shared> {
        vec![Self::Shared::default(); round.len()]
    }

    /// A part of the cut that is to be tried first.
    fn narrowed(&self, _: &Cut) -> Result<Option<Cut>> {
        Ok(None)
    }

    fn attempt(&self, cut: &Cut, shared: &Self::Shared) -> Result<Result<Proven, Dropped>>;
}

/// Why a candidate did not become a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dropped {
    /// One of a few short phrases, by which drops are counted.
    pub reason: String,
    pub detail: String,
}

fn task_id(source: &str, kind: KindName, topic: &str, hash: &str) -> String {
    let words = pattern!(r"([a-z0-9])([A-Z])").replace_all(topic, "$1-$2").to_lowercase();
    let topic: String = pattern!(r"[^a-z0-9]+").replace_all(&words, "-").chars().take(32).collect();
    let source: String = source.chars().take(48).collect();
    format!("{source}-{}-{}-{}", kind.name(), topic.trim_matches('-'), &hash[..8]).replace("--", "-")
}

fn sketch(graph: &Graph, cut: &Cut) -> Sketch {
    let node = |(number, unit): (usize, &Unit)| Node {
        name: unit.full_name(),
        file: unit.file.clone(),
        lines: unit.lines,
        is_cut: cut.units.contains(&number),
    };
    Sketch::of(&graph.units.iter().enumerate().map(node).collect::<Vec<_>>(), &graph.edges())
}

fn no_feature(settings: &Settings, passing: usize, obstacle: Option<&String>) -> anyhow::Error {
    Blame::Unsuitable.error(format!(
        "no feature of {} to {} lines has {} while it spares {:.0}% of the {passing} that pass{}; \
         lower --min-lines, or see [cut] in pipeline.toml",
        settings.cut.min_lines(),
        settings.cut.max_lines,
        count(settings.tests.min_fail_to_pass, "test"),
        100.0 * (1.0 - settings.cut.max_broken),
        obstacle.map_or_else(String::new, |obstacle| format!(" ({obstacle})")),
    ))
}

/// What speaks against a draft before any gate has to run.
fn screen(task: &Task, source: Mined, settings: &Settings) -> Result<Option<Dropped>> {
    let (length, limit) = (task.evidence.statement_characters, settings.statement.max_characters);
    let too_long = (length > limit).then(|| Dropped {
        reason: "statement too long".into(),
        detail: format!("{length} characters, and [statement] max_characters is {limit}"),
    });
    Ok(source.novelty.objection(task)?.or(too_long))
}

impl Dropped {
    pub fn because<T>(reason: &str, detail: impl Into<String>) -> Result<Result<T, Self>> {
        Ok(Err(Self { reason: reason.to_owned(), detail: detail.into() }))
    }
}

impl From<Failed> for Dropped {
    fn from(failed: Failed) -> Self {
        Self { reason: format!("gate {}", failed.gate), detail: failed.reason }
    }
}
