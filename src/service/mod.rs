//! A web service: how it is built and started, its environment, and the scenarios that grade it.

pub mod cases;
mod dependencies;
mod environment;
mod image;
mod infer;
mod manifests;
pub mod probe;
mod repair;
pub mod scenario;
mod servers;
mod toolchain;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

pub use self::environment::ServiceEnvironment;
pub use self::image::Deployment;
pub use self::infer::Project;
pub use self::repair::{Running, start};
pub use self::servers::Server;
pub use self::toolchain::Pinned;
use crate::language::python;
use crate::text::pattern;
use crate::tree::{Mode, Tree};

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/service/runtime");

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
    /// 0 until it is found.
    pub port: u16,
    pub build_seconds: u32,
    pub start_seconds: u32,
    /// The guessed commands, while they are on trial.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional: Vec<String>,
}

impl Service {
    /// These words come from a repository or a task, and end up in a Dockerfile or in SQL.
    pub fn check(&self) -> Result<()> {
        let names = self.servers.iter().flat_map(|it| it.databases.iter().chain(&it.users));
        let mut words =
            names.chain(&self.hosts).chain(&self.packages).chain(self.toolchain.iter().map(|it| &it.version));
        ensure!(words.all(|it| is_plain(it)), "the service has a name that is not plain");
        ensure!(self.variables.iter().all(|(name, value)| is_variable(name, value)), "the service has an odd variable");
        self.toolchain.iter().try_for_each(|it| it.description().map(drop))?;
        self.servers.iter().try_for_each(|it| it.description().map(drop))
    }
}

pub fn is_plain(word: &str) -> bool {
    pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,62}$").is_match(word)
}

pub fn is_variable(name: &str, value: &str) -> bool {
    pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) && !value.contains(char::is_control)
}

/// What a task carries in its `tests` folder.
pub fn grader() -> Tree {
    let mut tree = python::runtime::shared();
    tree.graft("", &embedded(&["taskmine_service", "taskmine_launch"]));
    tree.insert("test.sh", Mode::Executable, include_str!("runtime/test.sh"));
    tree
}

fn embedded(packages: &[&str]) -> Tree {
    let (mut tree, mut folders) =
        (Tree::default(), packages.iter().filter_map(|it| RUNTIME.get_dir(it)).collect::<Vec<_>>());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        let sources = folder.files().filter(|file| file.path().extension() == Some("py".as_ref()));
        sources.for_each(|file| tree.put(file.path().to_string_lossy(), file.contents()));
    }
    tree
}
