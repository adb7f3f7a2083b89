//! `taskmine doctor`

use std::sync::Arc;

use anyhow::Result;

use super::{Global, MACHINE_FAILED, YES, output};
use crate::base::cache::Cache;
use crate::base::interrupt;
use crate::config::Flags;
use crate::environment::Toolbox;
use crate::sandbox;
use crate::sandbox::{Engine, Sandbox};

pub fn main(global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let cache = Arc::new(Cache::open()?);
    let tools = Arc::new(Toolbox::new(&cache)?);
    let checks = [
        ("cache", cache.check_room().map(|free| format!("{}, {} GiB free", cache.root().display(), free >> 30))),
        ("sandbox", sandbox::open(&config.settings, &cache, &tools.index).and_then(|opened| describe(opened, &cache))),
        ("index", tools.index.require_upload_times("pytest").map(|()| tools.index.describe())),
        ("uv", tools.uv_program().map(|program| program.display().to_string())),
        ("python", tools.python_versions().map(|versions| versions.join(", "))),
    ];
    interrupt::check()?;
    let detail = |found: &Result<String>| found.as_ref().map_or_else(|error| format!("{error:#}"), Clone::clone);
    if global.json {
        let entry = |(check, found): &(_, Result<_>)| serde_json::json!({"check": check, "ok": found.is_ok(), "detail": detail(found)});
        output::json(&checks.iter().map(entry).collect::<Vec<_>>())?;
    } else {
        let row = |(check, found): &(&str, Result<_>)| {
            [(*check).to_owned(), if found.is_ok() { "ok" } else { "failed" }.to_owned(), detail(found)]
        };
        output::table(["check", "result", "detail"], &checks.iter().map(row).collect::<Vec<_>>());
    }
    Ok(if checks.iter().all(|(_, found)| found.is_ok()) { YES } else { MACHINE_FAILED })
}

fn describe((sandbox, fallback): (Box<dyn Sandbox>, Option<String>), cache: &Cache) -> Result<String> {
    let mut words = sandbox.name().to_owned();
    if sandbox.name() == "docker" {
        words += &format!(", {}", Engine::connect(cache)?.describe());
    }
    Ok(words + &fallback.map(|reason| format!(", because {reason}")).unwrap_or_default())
}
