//! The kinds of task. Each turns a source's baseline into drafts.

pub mod feature;

use serde::{Deserialize, Serialize};

/// Why a candidate did not become a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dropped {
    /// One of a few short phrases, by which drops are counted.
    pub reason: String,
    pub detail: String,
}

impl Dropped {
    pub fn because<T>(reason: &str, detail: impl Into<String>) -> anyhow::Result<Result<T, Self>> {
        Ok(Err(Self { reason: reason.to_owned(), detail: detail.into() }))
    }
}
