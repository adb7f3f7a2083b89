//! What passes between the user's taskmine and the copies of it on a cluster, as lines of JSON.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::fault::Blame;
use crate::config::{Flags, Settings, templates};
use crate::grading::Verdict;
use crate::kind::change::Mined;
use crate::model::Usage;
use crate::pipeline::{Event, WholeRecord};
use crate::source::{Packed, Parcel, Spec};

/// Settings, with the templates that they point to.
#[derive(Serialize, Deserialize)]
pub struct Wishes {
    table: toml::Table,
    prompts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Mine(Box<Mining>),
    Grade { task: Packed, patch: Packed },
}

#[derive(Serialize, Deserialize)]
pub struct Mining {
    pub spec: Spec,
    pub wishes: Wishes,
    pub parcel: Option<Parcel>,
    /// The source's tasks that the set has already, each with its cut.
    pub held: BTreeMap<String, String>,
    pub mined: Mined,
    pub cores: u32,
    /// The job's share of `[model] max_tokens`.
    pub tokens: i64,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Ray may begin a job several times.
    Begun,
    Event(Event),
    Task {
        id: String,
        files: Packed,
    },
    Mined(WholeRecord, Option<Usage>),
    Graded(Box<Result<Verdict, (Blame, String)>>),
    /// From the driver: Ray is done with the job, or has given it up for this reason.
    End(Option<String>),
}

impl Wishes {
    pub fn of(settings: &Settings) -> Self {
        Self {
            table: settings.table.clone(),
            prompts: templates::own(&settings.statement.prompts),
        }
    }

    /// The templates go into `folder`.
    pub fn open(self, folder: &Path, mut flags: Flags) -> Result<Settings> {
        fs_err::create_dir_all(folder)?;
        for (name, text) in &self.prompts {
            fs_err::write(folder.join(name), text)?;
        }
        flags.set("statement", "prompts", folder.to_str());
        flags.over(self.table)
    }
}
