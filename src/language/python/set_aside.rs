//! Why a test of the original project is not among its stable ones.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub enum SetAside {
    /// `outcome` is pytest's word, and `when` says in which run.
    NotPassed {
        outcome: String,
        when: String,
        message: String,
    },
    ChangingId {
        when: String,
    },
    IdHoldsPath,
    /// Its result turns on how busy the machine is.
    Timed,
    EndsRun,
    /// A whole file could not be collected, with this error.
    Uncollected(String),
}

impl SetAside {
    pub fn is_skip(&self) -> bool {
        matches!(self, Self::NotPassed { outcome, .. } if outcome == "skipped")
    }

    pub fn has_changing_id(&self) -> bool {
        matches!(self, Self::ChangingId { .. })
    }

    /// The reason without the message of a failure, which may differ from run to run.
    pub fn repeatable_text(&self) -> String {
        match self {
            Self::NotPassed { outcome, when, .. } if !self.is_skip() => format!("{outcome} {when}"),
            Self::Uncollected(_) => "cannot be collected".into(),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for SetAside {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotPassed {
                outcome,
                when,
                message,
            } if message.is_empty() => write!(out, "{outcome} {when}"),
            Self::NotPassed {
                outcome,
                when,
                message,
            } => write!(out, "{outcome} {when}: {message}"),
            Self::ChangingId { when } => write!(out, "has another id {when}"),
            Self::IdHoldsPath => write!(out, "its id holds a path"),
            Self::Timed => write!(out, "it measures how long the code takes"),
            Self::EndsRun => write!(out, "it ends the test run"),
            Self::Uncollected(error) => write!(out, "cannot be collected: {error}"),
        }
    }
}
