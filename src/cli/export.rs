//! `taskmine export`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{self, quoted, say, warn};
use super::{Global, NO, YES, build};
use crate::export::{self, Format, Outcome};
use crate::fault::fail;
use crate::subset::Filters;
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
    /// For Harbor: name no prebuilt image, so that it builds each task's Dockerfile
    #[arg(long, conflicts_with = "prefix")]
    unbuilt: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn main(Arguments { set, format, to, prefix, unbuilt, filters }: &Arguments, global: &Global) -> Result<u8> {
    if *unbuilt && !matches!(format, Format::Harbor) {
        fail!(Usage, "only Harbor builds the tasks' own Dockerfiles; leave --unbuilt out");
    }
    let subset = global.subset(filters, set)?;
    // The export names a damaged task among those that it leaves out.
    let folders = subset.tasks.into_iter().map(|it| it.folder).chain(subset.damaged.into_iter().map(|it| it.0));
    let Outcome { exported, left_out, warnings } =
        export::run(&folders.collect::<Vec<_>>(), *format, to, (prefix, *unbuilt))?;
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
        let cause = match (left_out.is_empty(), subset.others.is_empty()) {
            (true, true) => "the set is empty; fill it with `taskmine run`",
            (true, false) => "the filters leave none; try them with `taskmine list`",
            (false, _) => "see above",
        };
        warn!("no task was exported: {cause}");
    }
    Ok(if made.is_some() { YES } else { NO })
}
