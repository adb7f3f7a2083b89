//! uv, which resolves and installs wheels. It runs outside the sandbox, so it is never allowed to
//! build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};

use super::interpreter::Interpreters;
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::process::{Ending, Ran};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};
use crate::base::{process, text};
use crate::source;
use crate::source::Index;

/// Settings of the user's shell that would change what is resolved, or start an installed package.
const IGNORED_VARIABLES: &str = "VIRTUAL_ENV CONDA_PREFIX UV_PYTHON UV_SYSTEM_PYTHON \
                                 UV_CONSTRAINT UV_OVERRIDE UV_EXCLUDE_NEWER UV_RESOLUTION \
                                 UV_PRERELEASE UV_COMPILE_BYTECODE UV_LINK_MODE UV_VENV_SEED \
                                 UV_REQUIRE_HASHES";

pub struct Toolbox {
    pub cache: Arc<Cache>,
    pub index: Arc<Index>,
    pub interpreters: Interpreters,
    uv: OnceLock<PathBuf>,
}

impl Toolbox {
    pub fn new(cache: &Arc<Cache>) -> Result<Self> {
        let index = Arc::new(Index::from_user_settings()?);
        Ok(Self {
            cache: Arc::clone(cache),
            index,
            interpreters: Interpreters::default(),
            uv: OnceLock::new(),
        })
    }

    /// The user's uv if it is recent, else one from the package index.
    pub fn uv_program(&self) -> Result<&Path> {
        if let Some(known) = self.uv.get() {
            return Ok(known);
        }
        let program = match process::find("uv").filter(|program| is_recent(program)) {
            Some(program) => program,
            None => self
                .cache
                .folder("tools", "uv", |folder| self.download_uv(folder))?
                .join("uv"),
        };
        Ok(self.uv.get_or_init(|| program))
    }

    /// The interpreters of this machine. If it has none, one is downloaded.
    pub fn python_versions(&self) -> Result<Vec<String>> {
        if self.interpreters.found(self).is_empty() {
            self.interpreters.choose(&[12], self)?;
        }
        Ok(self
            .interpreters
            .found(self)
            .iter()
            .map(|found| found.version.clone())
            .collect())
    }

    /// Whether this machine has, or can get, a minor version such as `3.11`.
    pub fn has_python(&self, version: &str) -> bool {
        version
            .trim_start_matches("3.")
            .parse()
            .is_ok_and(|minor| self.interpreters.choose(&[minor], self).is_ok())
    }

    /// Runs uv in `folder`. A failure to reach the index is an error; any other is the caller's to
    /// read.
    pub fn uv(&self, folder: &Path, arguments: &[&dyn AsRef<OsStr>], seconds: u32) -> Result<Ran> {
        let mut command = Command::new(self.uv_program()?);
        for name in IGNORED_VARIABLES.split_whitespace() {
            command.env_remove(name);
        }
        // An environment shares its files with uv's downloads, and so its damage.
        if self.cache.has_damage.load(Ordering::Relaxed) {
            if self.cache.evict(&self.cache.root().join("uv/downloads")) {
                self.cache.has_damage.store(false, Ordering::Relaxed)
            } else {
                _ = command.env("UV_NO_CACHE", "1")
            }
        }
        let downloads = self.cache.lease("uv", "downloads")?;
        command
            .envs(self.index.uv_environment())
            .env("UV_CACHE_DIR", &downloads.folder);
        command
            .args(["--no-config", "--color=never"])
            .args(arguments.iter().map(AsRef::as_ref))
            .current_dir(folder);
        let mut ran = process::run(command, seconds)?;
        ran.output = self.index.redact(&ran.output);
        let trouble = pattern!(
            r"(?i)failed to (fetch|download)|error sending request|no space left|could not be queried"
        );
        if ran.ending == Ending::TimedOut {
            fail!(
                Machine,
                "uv did not finish within {seconds} s; \
                 check the network, or raise [limits] build_seconds"
            );
        }
        if !ran.ending.is_success() && trouble.is_match(&ran.output) {
            let cause = text::last_lines(&ran.output, 2);
            let log = self.cache.log("uv", &ran.output);
            fail!(
                Machine,
                "uv failed: {cause}; check the network, the package index and the disk ({log})"
            );
        }
        Ok(ran)
    }

    fn download_uv(&self, folder: &Path) -> Result<()> {
        let (system, processor) = match (std::env::consts::OS, std::env::consts::ARCH) {
            ("macos", "aarch64") => ("macosx", "arm64"),
            ("macos", other) => ("macosx", other),
            (_, other) => ("manylinux", other),
        };
        let advice = "cannot get uv from the package index; install uv and put it on PATH";
        let wheel = self.index.wheel(&self.cache, "uv", &|name| {
            name.contains(system) && name.contains(processor)
        });
        let files = match wheel.and_then(|bytes| source::unpack(&bytes, OWN_LIMITS)) {
            Ok(files) => files,
            Err(error) => {
                crate::base::interrupt::check()?;
                fail!(Machine, "{advice} ({error:#})");
            }
        };
        let (_, program) = files
            .iter()
            .find(|(path, _)| path.ends_with("/scripts/uv"))
            .context(advice)?;
        let mut tree = Tree::default();
        tree.insert("uv", Mode::Executable, &program.bytes);
        tree.write(folder)
    }
}

fn is_recent(program: &Path) -> bool {
    let mut command = Command::new(program);
    command.arg("--version");
    process::run(command, 20)
        .is_ok_and(|ran| pattern!(r"^uv ([1-9]|0\.([7-9]|\d\d+)\.)").is_match(&ran.output))
}
