//! `taskmine export`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{self, quoted, say, warn};
use super::{Global, NO, YES, build};
use crate::export::{self, Format, Outcome};
use crate::task;
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// A task set, or one task
    #[arg(value_name = "DIR")]
    set: PathBuf,
    /// The tool that will read the export
    #[arg(long, value_name = "F", ignore_case = true)]
    format: Format,
    /// The folder to make
    #[arg(long, value_name = "PATH")]
    to: PathBuf,
    /// The repository of the images, as given to `taskmine build`
    #[arg(long, value_name = "REPO", default_value = "taskmine", value_parser = build::repository)]
    prefix: String,
}

pub fn main(Arguments { set, format, to, prefix }: &Arguments, global: &Global) -> Result<u8> {
    let Outcome { exported, left_out, warnings } = export::run(&task::list(set)?, *format, to, prefix)?;
    left_out.iter().for_each(|left| warn!("left out {}: {}", left.task, left.reason));
    warnings.iter().for_each(|warning| warn!("warning: {warning}"));
    let made = (!exported.is_empty()).then(|| to.to_string_lossy());
    if global.json {
        output::json(
            &json!({"format": format, "to": made, "exported": exported, "left_out": left_out, "warnings": warnings}),
        )?;
    } else if made.is_some() {
        say!("exported {}; {} says how to use them", count(exported.len(), "task"), quoted(&to.join("README.md")));
    }
    if made.is_none() {
        let cause = if left_out.is_empty() { "the set is empty; fill it with `taskmine run`" } else { "see above" };
        warn!("no task was exported: {cause}");
    }
    Ok(if made.is_some() { YES } else { NO })
}
