//! The names of the kinds of task.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KindName {
    Feature,
    Scratch,
    Library,
    Change,
    Bug,
    Backend,
    Deploy,
    Agent,
}

/// What a source is taken for. One source can be both a library and a service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Library,
    History,
    Service,
    Domain,
}

impl KindName {
    pub const ALL: [Self; 8] = [
        Self::Feature,
        Self::Scratch,
        Self::Library,
        Self::Change,
        Self::Bug,
        Self::Backend,
        Self::Deploy,
        Self::Agent,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Feature => "feature",
            Self::Scratch => "scratch",
            Self::Library => "library",
            Self::Change => "change",
            Self::Bug => "bug",
            Self::Backend => "backend",
            Self::Deploy => "deploy",
            Self::Agent => "agent",
        }
    }

    pub fn part(self) -> Part {
        match self {
            Self::Feature | Self::Scratch | Self::Library | Self::Bug => Part::Library,
            Self::Change => Part::History,
            Self::Backend | Self::Deploy => Part::Service,
            Self::Agent => Part::Domain,
        }
    }

    /// What a user may write for a kind.
    pub fn choices() -> Vec<&'static str> {
        Self::ALL
            .into_iter()
            .map(Self::name)
            .chain(["all"])
            .collect()
    }
}
