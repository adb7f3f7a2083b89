//! `taskmine doctor`

use std::sync::Arc;

use anyhow::Result;

use super::{Global, MACHINE_FAILED, YES, output};
use crate::base::cache::Cache;
use crate::base::interrupt;
use crate::config::Flags;
use crate::environment::Toolbox;
use crate::environment::toolchain;
use crate::sandbox;
use crate::sandbox::{Engine, Sandbox};

pub fn main(global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let cache = Arc::new(Cache::open()?);
    let tools = Arc::new(Toolbox::new(&cache)?);
    let checks = [
        (
            "cache",
            cache
                .check_room()
                .map(|free| format!("{}, {} GiB free", cache.root().display(), free >> 30)),
        ),
        (
            "sandbox",
            sandbox::open(&config.settings, &cache, &tools.index)
                .and_then(|opened| describe(opened, &cache)),
        ),
        (
            "index",
            tools
                .index
                .require_upload_times("pytest")
                .map(|()| tools.index.describe()),
        ),
        (
            "uv",
            tools
                .uv_program()
                .map(|program| program.display().to_string()),
        ),
        (
            "python",
            tools.python_versions().map(|versions| versions.join(", ")),
        ),
    ];
    interrupt::check()?;
    let mut entries = Vec::new();
    let mut rows = Vec::new();
    for (check, found) in &checks {
        let (result, detail) = match found {
            Ok(detail) => ("ok", detail.clone()),
            Err(error) => ("failed", format!("{error:#}")),
        };
        entries.push(serde_json::json!({"check": check, "ok": found.is_ok(), "detail": detail}));
        rows.push([check.to_string(), result.to_owned(), detail]);
    }
    // Only some sources need a toolchain, so one that is missing is no failure.
    for (name, found) in toolchain::on_this_machine() {
        let (result, detail) = match &found {
            Ok(version) => ("ok", version.clone()),
            Err(error) => ("missing", format!("{error:#}")),
        };
        entries.push(serde_json::json!({"check": name, "ok": true, "found": found.is_ok(), "detail": detail}));
        rows.push([name.to_owned(), result.to_owned(), detail]);
    }
    if global.json {
        output::json(&entries)?;
    } else {
        output::table(["check", "result", "detail"], &rows);
    }
    Ok(if checks.iter().all(|(_, found)| found.is_ok()) {
        YES
    } else {
        MACHINE_FAILED
    })
}

fn describe(
    (sandbox, fallback): (Box<dyn Sandbox>, Option<String>),
    cache: &Cache,
) -> Result<String> {
    let mut words = sandbox.name().to_owned();
    if sandbox.name() == "docker" {
        words += &format!(", {}", Engine::connect(cache)?.describe());
    }
    Ok(words
        + &fallback
            .map(|reason| format!(", because {reason}"))
            .unwrap_or_default())
}
