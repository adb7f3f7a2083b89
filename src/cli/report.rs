//! `taskmine report`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{self, quoted, say, warn};
use super::{Global, WRONG_USAGE, YES};
use crate::config::Flags;
use crate::fault::Blame;
use crate::text::count;
use crate::{cache, report, task};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task set [default: output]
    dir: Option<PathBuf>,
    /// The file to write [default: report.html in the set]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let set = arguments.dir.as_ref().unwrap_or(&config.settings.run.out);
    let file = arguments.to.clone().unwrap_or_else(|| task::root(set).join("report.html"));
    let page = report::page(set)?;
    cache::write_whole(&std::path::absolute(&file)?, page.html.as_bytes())
        .map_err(|error| Blame::Usage.error(format!("{error:#}; give --to a file that you can write")))?;
    page.damaged.iter().for_each(|error| warn!("error: {error}"));
    if global.json {
        output::json(&json!({"report": file.to_string_lossy(), "tasks": page.tasks, "damaged": page.damaged}))?;
    } else {
        say!("wrote {}, with {}; open it in a browser", quoted(&file), count(page.tasks, "task"));
    }
    Ok(if page.damaged.is_empty() { YES } else { WRONG_USAGE })
}
