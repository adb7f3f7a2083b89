//! Whose fault an error is. That decides the exit code, and whether a run goes on.
//!
//! An error that carries no [`Fault`] is the machine's, so an unforeseen failure never becomes a
//! verdict.

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Blame {
    /// Wrong usage, configuration or input file.
    Usage,
    /// The source is not one to mine: its licence, its size, no tests.
    Unsuitable,
    /// The source should work and does not: it is missing, does not install, or hangs.
    Broken,
    /// The machine or a service failed.
    Machine,
    Interrupted,
}

/// An error for people to read. Its message names the cause, then the next step.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    blame: Blame,
    message: String,
    /// What the failed program printed.
    output: String,
}

impl Blame {
    pub fn of(error: &anyhow::Error) -> Self {
        error
            .downcast_ref::<Fault>()
            .map_or(Self::Machine, |fault| fault.blame)
    }

    /// Whether another source, or another part of this one, may well work.
    pub fn is_of_source(self) -> bool {
        matches!(self, Self::Unsuitable | Self::Broken)
    }

    /// Who is to blame when a place that the user chose cannot be written.
    pub fn of_writing(error: &anyhow::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let mut causes = error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<std::io::Error>());
        if causes.any(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded)) {
            Self::Machine
        } else {
            Self::Usage
        }
    }

    pub fn error(self, message: impl Into<String>) -> anyhow::Error {
        self.error_after("", message)
    }

    pub fn error_after(self, output: &str, message: impl Into<String>) -> anyhow::Error {
        Fault {
            blame: self,
            message: message.into(),
            output: output.to_owned(),
        }
        .into()
    }
}

pub fn output(error: &anyhow::Error) -> &str {
    error
        .downcast_ref::<Fault>()
        .map_or("", |fault| &fault.output)
}

/// Returns early with a [`Fault`]: `fail!(Usage, "{path} is not a task")`.
macro_rules! fail {
    ($blame:ident after $output:expr, $($message:tt)+) => {
        return Err($crate::base::fault::Blame::$blame.error_after($output, format!($($message)+)))
    };
    ($blame:ident, $($message:tt)+) => {
        return Err($crate::base::fault::Blame::$blame.error(format!($($message)+)))
    };
}
pub(crate) use fail;
