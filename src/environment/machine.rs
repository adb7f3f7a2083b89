//! What this machine lends to every stage: the cache, the sandbox, and the user's package index.

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};

use crate::base::cache::Cache;
use crate::config::{BuildNetwork, Settings};
use crate::environment::Toolbox;
use crate::sandbox::{Relay, Sandbox};
use crate::{config, model, sandbox};

pub struct Machine {
    pub sandbox: Box<dyn Sandbox>,
    /// Why the default sandbox is not the one in use.
    pub fallback: Option<String>,
    pub tools: Arc<Toolbox>,
    pub cache: Arc<Cache>,
    /// Replaces the base image that a task names.
    pub base_image: Option<String>,
    /// The settings for `engine_sandbox`, and that once it is open.
    pub docker: (BuildNetwork, usize, OnceLock<Box<dyn Sandbox>>),
    pub model: config::Model,
}

impl Machine {
    pub fn open(settings: &Settings) -> Result<Self> {
        let cache = Self::cache(settings)?;
        let tools = Arc::new(Toolbox::new(&cache)?);
        let (sandbox, fallback) = sandbox::open(settings, &cache, &tools.index)?;
        let docker = (
            settings.docker.build_network,
            settings.run.workers(),
            OnceLock::new(),
        );
        Ok(Self {
            sandbox,
            fallback,
            tools,
            cache,
            base_image: settings.environment.base_image.given().cloned(),
            docker,
            model: settings.model.clone(),
        })
    }

    pub fn cache(settings: &Settings) -> Result<Arc<Cache>> {
        Ok(Arc::new(
            Cache::open()?.within(settings.run.cache_gigabytes),
        ))
    }

    /// New tasks get their base image from their own source's settings.
    pub fn for_mining(self) -> Self {
        Self {
            base_image: None,
            ..self
        }
    }

    /// The way to the user's model server, for a job that needs one.
    pub fn model_relay(&self, is_needed: bool) -> Result<Option<Relay>> {
        if is_needed {
            model::relay(&self.model)
        } else {
            Ok(None)
        }
    }

    /// The Docker sandbox, whichever is the usual one.
    pub fn engine_sandbox(&self) -> Result<&dyn Sandbox> {
        let (network, workers, opened) = &self.docker;
        if opened.get().is_none() {
            let _ = opened.set(
                sandbox::open_docker(&self.cache, &self.tools.index, *network, *workers)
                    .context("`deploy` tasks need Docker")?,
            );
        }
        Ok(&**opened.get().expect("it was just set"))
    }
}
