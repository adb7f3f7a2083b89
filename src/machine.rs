//! What this machine lends to every stage: the cache, the sandbox, and the user's package index.

use std::sync::Arc;

use anyhow::Result;

use crate::cache::Cache;
use crate::config::SandboxChoice;
use crate::environment::Toolbox;
use crate::sandbox::{self, Sandbox};

pub struct Machine {
    pub sandbox: Box<dyn Sandbox>,
    pub tools: Toolbox,
    pub cache: Arc<Cache>,
}

impl Machine {
    pub fn open(choice: SandboxChoice) -> Result<Self> {
        let cache = Arc::new(Cache::open()?);
        Ok(Self { sandbox: sandbox::open(choice, &cache)?, tools: Toolbox::new(&cache)?, cache })
    }
}
