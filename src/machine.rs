//! What this machine lends to every stage: the cache, the sandbox, and the user's package index.

use std::sync::Arc;

use anyhow::Result;

use crate::cache::Cache;
use crate::config::Settings;
use crate::environment::Toolbox;
use crate::sandbox::{self, Sandbox};

pub struct Machine {
    pub sandbox: Box<dyn Sandbox>,
    /// Why the default sandbox is not the one in use.
    pub fallback: Option<String>,
    pub tools: Arc<Toolbox>,
    pub cache: Arc<Cache>,
    /// Replaces the base image that a task names.
    pub base_image: Option<String>,
}

impl Machine {
    pub fn open(settings: &Settings) -> Result<Self> {
        let cache = Arc::new(Cache::open()?);
        let tools = Arc::new(Toolbox::new(&cache)?);
        let (sandbox, fallback) = sandbox::open(settings, &tools)?;
        Ok(Self { sandbox, fallback, tools, cache, base_image: settings.environment.base_image.given().cloned() })
    }
}
