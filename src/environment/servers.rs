//! The database servers that a service can have. They are part of its image, and the launcher
//! starts them.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::toolchain::is_of_the_system;
use crate::base::fault::fail;
use crate::base::process;
use crate::config::names::server_kind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub kind: String,
    pub port: u16,
    pub databases: Vec<String>,
    pub users: Vec<String>,
}

pub struct Description {
    pub kind: &'static str,
    pub port: u16,
    program: &'static str,
    /// Debian's, or none if the program is copied from `image`.
    pub package: Option<&'static str>,
    pub image: Option<(&'static str, &'static str)>,
}

pub const KNOWN: [Description; 4] = [
    Description {
        kind: "postgresql",
        port: 5432,
        program: "initdb",
        package: Some("postgresql"),
        image: None,
    },
    Description {
        kind: "mysql",
        port: 3306,
        program: "mariadbd",
        package: Some("mariadb-server"),
        image: None,
    },
    Description {
        kind: "redis",
        port: 6379,
        program: "redis-server",
        package: Some("redis-server"),
        image: None,
    },
    Description {
        kind: "mongodb",
        port: 27017,
        program: "mongod",
        package: None,
        image: Some(("mongo:7", "/usr/bin/mongod")),
    },
];

impl Server {
    /// The server that a word such as `postgres:16` or `mysql+pymysql` stands for.
    pub fn named(word: &str) -> Option<Self> {
        let kind = server_kind(word)?;
        KNOWN
            .iter()
            .find(|known| known.kind == kind)
            .map(|known| Self {
                kind: known.kind.into(),
                port: known.port,
                databases: Vec::new(),
                users: Vec::new(),
            })
    }

    pub fn description(&self) -> Result<&'static Description> {
        KNOWN
            .iter()
            .find(|known| known.kind == self.kind)
            .with_context(|| format!("there is no server {:?}", self.kind))
    }

    /// Finds the server's program on this machine.
    pub fn find(&self) -> Result<PathBuf> {
        let Description {
            program,
            package,
            kind,
            ..
        } = self.description()?;
        let versions = std::fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path().join("bin"));
        let mut usual = versions
            .chain(["/usr/bin", "/usr/sbin"].map(PathBuf::from))
            .map(|folder| folder.join(program));
        match (
            usual
                .find(|path| path.is_file())
                .or_else(|| process::find(program)),
            package,
        ) {
            (Some(found), _) => Ok(found),
            (None, Some(package)) => {
                fail!(
                    Machine,
                    "the service needs {kind}; install it with `apt-get install {package}`"
                )
            }
            (None, None) => {
                fail!(
                    Machine,
                    "the service needs {kind}; put {program} on PATH, as from conda-forge's \
                     package {kind}"
                )
            }
        }
    }
}

/// The installation that a program outside the system's folders belongs to, such as a conda
/// environment.
pub fn foreign_prefix(program: &Path) -> Option<PathBuf> {
    Some(program.parent()?.parent()?.to_owned()).filter(|_| !is_of_the_system(program))
}
