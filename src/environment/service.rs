//! A web service: how it is built and started, its environment, and the scenarios that grade it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::config::names::{is_plain, is_variable};
use crate::environment::servers::Server;
use crate::environment::toolchain::Pinned;

/// `environment/service/service.json`, which the launcher reads.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub language: String,
    pub frameworks: Vec<String>,
    pub toolchain: Option<Pinned>,
    /// Debian's, apart from those of the toolchain and the servers.
    pub packages: Vec<String>,
    pub servers: Vec<Server>,
    /// Names by which the service looks for its servers. They all lead to the loopback.
    pub hosts: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// Shell commands, like the next two. These need no server.
    pub build: Vec<String>,
    pub setup: Vec<String>,
    pub start: String,
    /// The port is 0 until it has been found.
    pub port: u16,
    pub build_seconds: u32,
    pub start_seconds: u32,
    /// The guessed commands, while they are on trial.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional: Vec<String>,
}

impl Service {
    /// Refuses odd words. They come from a repository or a task, and end up in a Dockerfile or in
    /// SQL.
    pub fn check(&self) -> Result<()> {
        let mut words: Vec<_> = self.hosts.iter().chain(&self.packages).collect();
        for server in &self.servers {
            server.description()?;
            words.extend(server.databases.iter().chain(&server.users));
        }
        if let Some(toolchain) = &self.toolchain {
            toolchain.description()?;
            words.push(&toolchain.version);
        }
        ensure!(
            words.into_iter().all(|word| is_plain(word)),
            "the service has a name that is not plain"
        );
        ensure!(
            self.variables
                .iter()
                .all(|(name, value)| is_variable(name, value)),
            "the service has an odd variable"
        );
        Ok(())
    }
}
