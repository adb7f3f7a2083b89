//! `taskmine report`

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use serde_json::json;

use super::output::{quoted, say, warn};
use super::progress::Counter;
use super::{Global, WRONG_USAGE, YES, output};
use crate::base::cache;
use crate::base::fault::{Blame, fail};
use crate::base::text::count;
use crate::config::Flags;
use crate::set::report;
use crate::{source, task};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task set [default: output]
    dir: Option<PathBuf>,
    /// The file to write [default: report.html in the set]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Compare each model's results on code written up to this day and after it
    #[arg(long, value_name = "DATE", value_parser = crate::set::subset::day)]
    cutoff: Option<Date>,
    /// The room for the tasks' details in the page; the rest goes into a folder beside it
    #[arg(long, value_name = "N", default_value_t = 50)]
    page_megabytes: u16,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let set = arguments.dir.as_ref().unwrap_or(&config.settings.run.out);
    let file = arguments
        .to
        .clone()
        .unwrap_or_else(|| task::root(set).join("report.html"));
    let is_foreign = |bytes: Vec<u8>| !bytes.is_empty() && !source::has_own_contents(&bytes);
    if arguments.to.is_none() && std::fs::read(&file).is_ok_and(is_foreign) {
        fail!(
            Usage,
            "{} is not a page of taskmine's, and would be overwritten; give --to a file",
            file.display()
        );
    }
    let place = std::path::absolute(&file)?;
    let room = usize::from(arguments.page_megabytes) * 1_000_000;
    let counter = Counter::new(global, "report", "reading", "tasks");
    let page = report::page(set, &place, room, arguments.cutoff, |more, total| {
        counter.add(more, total)
    })?;
    cache::write_whole(&place, page.html.as_bytes()).map_err(|error| {
        Blame::of_writing(&error).error(format!("{error:#}; give --to a file that you can write"))
    })?;
    for error in page.damaged.iter() {
        warn!("error: {error}");
    }
    if global.json {
        output::json(&json!({
            "report": file.to_string_lossy(),
            "details": page.details.as_ref().map(|folder| folder.to_string_lossy()),
            "tasks": page.tasks,
            "damaged": page.damaged,
        }))?;
    } else {
        say!(
            "wrote {}, with {}; open it in a browser",
            quoted(&file),
            count(page.tasks, "task")
        );
        if let Some(folder) = &page.details {
            say!("it needs the folder {} beside it", quoted(folder));
        }
    }
    Ok(if page.damaged.is_empty() {
        YES
    } else {
        WRONG_USAGE
    })
}
