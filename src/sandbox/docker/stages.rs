//! The download stages that builds leave in the engine's cache. Their history shows the address of
//! the user's index, so they must not stay where that has a password. They stay until the command
//! ends, since its tasks share them.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bollard::query_parameters::PruneImagesOptions;

use super::engine::Engine;
use crate::base::cache::Cache;
use crate::base::digest::sha256;
use crate::source::without_credentials;

const PRUNE_SECONDS: u64 = 120;

pub struct Stages {
    /// Held shared by each build, whose steps would go with the stages.
    lock: PathBuf,
    /// Exists while a stage holds a credential, so that a later command cleans up after one that
    /// was killed.
    mark: PathBuf,
}

impl Stages {
    pub fn of(cache: &Cache, address: &str) -> Self {
        let name = format!("stages-{}", &sha256(address.as_bytes())[..12]);
        Self {
            lock: cache.root().join(format!("{name}.lock")),
            mark: cache.root().join(format!("{name}.secret")),
        }
    }

    /// Keep the result until the build has ended.
    pub fn begin_build(&self, arguments: &HashMap<String, String>) -> Result<File> {
        let lock = fs_err::File::create(&self.lock)?.into_file();
        lock.lock_shared()?;
        if arguments
            .values()
            .any(|value| without_credentials(value) != *value)
        {
            fs_err::write(&self.mark, "")?;
        }
        Ok(lock)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // The mark stays if this fails.
        let _ = remove_stages_with_credentials(self);
    }
}

/// Works after Ctrl-C too. While another command builds, the removal is left to that one.
fn remove_stages_with_credentials(engine: &Engine) -> Result<()> {
    let Stages { lock, mark } = &engine.stages;
    if !mark.exists() {
        return Ok(());
    }
    let lock = File::create(lock)?;
    lock.try_lock()?;
    let mut filters = engine.own_label().unwrap_or_default();
    filters.insert("dangling".to_owned(), vec!["true".to_owned()]);
    let prune = engine.api.prune_images(Some(PruneImagesOptions {
        filters: Some(filters),
    }));
    engine.runtime.block_on(async {
        tokio::time::timeout(Duration::from_secs(PRUNE_SECONDS), prune).await
    })??;
    Ok(fs_err::remove_file(mark)?)
}
