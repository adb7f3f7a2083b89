//! `run.json`: what each source gave, and why not more.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Shard;
use crate::base::fault::Blame;
use crate::base::text;
use crate::config::KindName;
use crate::environment::service::Service;
use crate::kind::change::Mined;
use crate::model::Usage;
use crate::pipeline::task_set::TaskSet;
use crate::task::{Stage, Step};

const MAX_MEGABYTES: u64 = 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    pub sources: Vec<SourceRecord>,
    pub funnel: Funnel,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Usage>,
    pub tasks: usize,
    pub drops: BTreeMap<String, usize>,
    /// Seconds: `total` on the clock, and each stage summed over the sources.
    pub timings: BTreeMap<String, f64>,
}

/// How many sources got past each step.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Funnel {
    pub found: usize,
    pub licensed: usize,
    pub built: usize,
    pub tests_pass: usize,
    pub traced: usize,
    pub cut: usize,
    pub verified: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default = "SourceRecord::unnamed")]
pub struct SourceRecord {
    pub spec: String,
    pub status: Status,
    /// The last stage that the source reached.
    pub stage: Stage,
    pub reason: Option<String>,
    pub tasks: usize,
    /// The tasks of each kind that had candidates.
    pub kinds: BTreeMap<KindName, usize>,
    pub drops: BTreeMap<String, usize>,
    pub repairs: Vec<Step>,
    /// The settings that the repairs led to, as `pipeline.toml` takes them.
    pub recipe: Option<String>,
    /// How a service was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<Service>,
    pub passed_tests: usize,
    pub failed_tests: usize,
    pub stable_tests: usize,
    pub set_aside: BTreeMap<String, String>,
    pub timings: BTreeMap<Stage, f64>,
    /// With `--since`, how many candidates the kind `change` would have had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmined_changes: Option<usize>,
    /// How far its history has been mined.
    #[serde(skip)]
    pub mined: Option<Mined>,
    /// Whether another runner than pytest ran any of its tests.
    #[serde(skip)]
    pub has_own_runner: bool,
    #[serde(skip)]
    pub blame: Option<Blame>,
    /// Whether another try could give more, although the source gave tasks or was found
    /// unsuitable.
    #[serde(skip)]
    pub may_change: bool,
    #[serde(skip)]
    since: Instant,
}

/// A record with the parts that `run.json` leaves out.
#[derive(Serialize, Deserialize)]
pub struct WholeRecord(
    Box<SourceRecord>,
    (bool, Option<Blame>, bool, Option<Mined>),
);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Mined,
    Skipped,
    Failed,
}

impl RunRecord {
    pub fn new(sources: Vec<SourceRecord>, model: Option<Usage>, total: Duration) -> Self {
        let mut drops = BTreeMap::new();
        let mut timings = BTreeMap::from([("total".to_owned(), tenths(total.as_secs_f64()))]);
        for source in &sources {
            for (reason, number) in source.drops.iter() {
                *drops.entry(reason.clone()).or_default() += number;
            }
            for (stage, seconds) in &source.timings {
                let sum = timings.entry(stage.to_string()).or_default();
                *sum = tenths(*sum + seconds);
            }
        }
        let past = |stage| sources.iter().filter(|source| source.stage > stage).count();
        let funnel = Funnel {
            found: past(Stage::Source),
            licensed: past(Stage::License),
            built: past(Stage::Environment),
            // A domain or a service goes on without tests of its own.
            tests_pass: sources
                .iter()
                .filter(|source| source.passed_tests > 0 || source.stage > Stage::Baseline)
                .count(),
            traced: past(Stage::Baseline),
            cut: past(Stage::Cut),
            verified: sources.iter().filter(|source| source.tasks > 0).count(),
        };
        let tasks = sources.iter().map(|source| source.tasks).sum();
        Self {
            shard: None,
            tasks,
            sources,
            funnel,
            model,
            drops,
            timings,
        }
    }

    pub fn path(set: &Path) -> PathBuf {
        set.join(crate::pipeline::task_set::RECORD)
    }

    /// A set that was exported has none.
    pub fn read(set: &Path) -> Option<Self> {
        serde_json::from_str(&text::read(&Self::path(set), MAX_MEGABYTES, "").ok()?).ok()
    }

    pub fn write(&self, set: &TaskSet) -> Result<()> {
        set.write_file(
            &Self::path(set.root()),
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )
    }
}

impl From<SourceRecord> for WholeRecord {
    fn from(record: SourceRecord) -> Self {
        let unpublished = (
            record.has_own_runner,
            record.blame,
            record.may_change,
            record.mined.clone(),
        );
        Self(Box::new(record), unpublished)
    }
}

impl From<WholeRecord> for SourceRecord {
    fn from(WholeRecord(record, (has_own_runner, blame, may_change, mined)): WholeRecord) -> Self {
        Self {
            has_own_runner,
            blame,
            may_change,
            mined,
            ..*record
        }
    }
}

impl SourceRecord {
    pub fn new(spec: &str) -> Self {
        Self {
            spec: spec.to_owned(),
            status: Status::Mined,
            stage: Stage::Source,
            reason: None,
            tasks: 0,
            kinds: BTreeMap::new(),
            drops: BTreeMap::new(),
            repairs: Vec::new(),
            recipe: None,
            service: None,
            passed_tests: 0,
            failed_tests: 0,
            stable_tests: 0,
            set_aside: BTreeMap::new(),
            timings: BTreeMap::new(),
            unmined_changes: None,
            mined: None,
            has_own_runner: false,
            blame: None,
            may_change: false,
            since: Instant::now(),
        }
    }

    fn unnamed() -> Self {
        Self::new("")
    }

    /// The record of a source that did not get past its first stage.
    pub fn failed(spec: &str, error: anyhow::Error) -> Self {
        let mut record = Self::new(spec);
        record.close(Err(error));
        record
    }

    /// Whether the source is still to be mined.
    pub fn is_undone(&self) -> bool {
        matches!(self.blame, Some(Blame::Machine | Blame::Interrupted))
    }

    pub fn enter(&mut self, stage: Stage) {
        let seconds = self.timings.entry(self.stage).or_default();
        *seconds = tenths(*seconds + self.since.elapsed().as_secs_f64());
        self.stage = stage;
        self.since = Instant::now();
    }

    pub fn close(&mut self, outcome: Result<()>) {
        self.enter(self.stage);
        if let Err(error) = outcome {
            self.blame = Some(Blame::of(&error));
            self.status = if self.blame == Some(Blame::Unsuitable) {
                Status::Skipped
            } else {
                Status::Failed
            };
            self.reason = Some(format!("{error:#}"));
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

fn tenths(seconds: f64) -> f64 {
    (seconds * 10.0).round() / 10.0
}
