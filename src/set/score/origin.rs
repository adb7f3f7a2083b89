//! Where an attempt came from. That tells the same input, given again, from a new attempt, and
//! unlike runs from repeats.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

const DIGEST_LENGTH: usize = 16;

/// What tells runs of one model apart, such as the provider, the agent's version and its options.
pub type Setup = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(flatten)]
    pub key: Key,
    #[serde(skip_serializing_if = "Setup::is_empty")]
    pub setup: Setup,
    /// Format 1 kept no origins, so the key of one of its attempts is made from the result.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_inferred: bool,
    /// The attempt of format 1 that this one turned out to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<Key>,
}

/// Two attempts at one task with the same key are one attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Key {
    pub run: String,
    pub input: String,
}

impl Key {
    pub fn new(run: Digest, input: Digest) -> Self {
        Self {
            run: short(run),
            input: short(input),
        }
    }
}

impl Origin {
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        std::iter::once(&self.key).chain(&self.stands_for)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.keys().any(|own| other.keys().any(|key| key == own))
    }
}

/// The model's name, with what sets `setup` apart from the others in `all`.
pub fn label(name: &str, setup: &Setup, all: &BTreeSet<Setup>) -> String {
    let differing = setup
        .iter()
        .filter(|&(key, value)| all.iter().any(|other| other.get(key) != Some(value)));
    let parts: Vec<_> = differing
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    if parts.is_empty() {
        name.to_owned()
    } else {
        format!("{name} ({})", parts.join(", "))
    }
}

pub fn short(digest: Digest) -> String {
    digest.hex()[..DIGEST_LENGTH].to_owned()
}
