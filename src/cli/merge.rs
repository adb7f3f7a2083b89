//! `taskmine merge`

use std::path::PathBuf;

use anyhow::Result;

use super::output::{quoted, say, warn};
use super::progress::Counter;
use super::{Global, NO, WRONG_USAGE, YES, output};
use crate::base::text::count;
use crate::set::merge::merge;

#[derive(clap::Args)]
pub struct Arguments {
    /// The sets to read, such as the folders of the shards
    #[arg(value_name = "DIR", required = true)]
    sets: Vec<PathBuf>,
    /// The task set to add to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn main(Arguments { sets, out }: &Arguments, global: &Global) -> Result<u8> {
    let counter = Counter::new(global, "merge", "copying", "tasks");
    let merged = merge(sets, out, |total| counter.add(1, total))?;
    for warning in merged.warnings.iter() {
        warn!("warning: {warning}");
    }
    for error in merged.damaged.iter() {
        warn!("error: {error}");
    }
    if global.json {
        output::json(&merged)?;
    } else {
        say!(
            "{} in {}, {} of them new.",
            count(merged.tasks, "task"),
            quoted(out),
            merged.added
        );
    }
    Ok(match merged.tasks {
        _ if !merged.damaged.is_empty() => WRONG_USAGE,
        0 => NO,
        _ => YES,
    })
}
