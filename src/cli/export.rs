//! `taskmine export`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{quoted, say, warn};
use super::progress::Counter;
use super::{Global, NO, WRONG_USAGE, YES, build, output};
use crate::base::fault::fail;
use crate::base::text::count;
use crate::config;
use crate::config::{AgentNetwork, Reward};
use crate::set::export;
use crate::set::export::{Format, Options, Outcome};
use crate::set::subset::Filters;
use crate::task::Terms;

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
    /// What the agent may reach: everything, only its model, or that and not even while it is
    /// installed [default: as mined]
    #[arg(long, value_name = "NETWORK", ignore_case = true)]
    agent_network: Option<AgentNetwork>,
    /// Whether only a resolved task earns a reward, or passed tests too [default: as mined]
    #[arg(long, value_name = "REWARD", ignore_case = true)]
    reward: Option<Reward>,
    /// A text of your own that heads every statement; '' removes it [default: as mined]
    #[arg(long, value_name = "TEXT", value_parser = canary)]
    canary: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let Arguments {
        set,
        format,
        to,
        prefix,
        unbuilt,
        agent_network,
        reward,
        canary,
        filters,
    } = arguments;
    if *unbuilt && !matches!(format, Format::Harbor) {
        fail!(
            Usage,
            "only Harbor builds the tasks' own Dockerfiles; leave --unbuilt out"
        );
    }
    let subset = global.subset(filters, set)?;
    // The export names a damaged task among those that it leaves out.
    let mut folders: Vec<_> = subset
        .tasks
        .into_iter()
        .map(|listed| listed.folder)
        .collect();
    folders.extend(subset.damaged.into_iter().map(|(folder, _)| folder));
    let terms = Terms {
        agent_network: *agent_network,
        reward: *reward,
        canary: canary.clone(),
    };
    let options = Options {
        format: *format,
        prefix,
        is_unbuilt: *unbuilt,
        terms,
    };
    let counter = Counter::new(global, "export", "writing", "tasks");
    let Outcome {
        exported,
        left_out,
        warnings,
    } = export::run(&folders, to, &options, &|| counter.add(1, folders.len()))?;
    for left in &left_out {
        warn!("left out {}: {}", left.task, left.reason);
    }
    for warning in &warnings {
        warn!("warning: {warning}");
    }
    let made = (!exported.is_empty()).then(|| to.to_string_lossy());
    if global.json {
        output::json(
            &json!({"format": format, "to": made, "exported": exported, "left_out": left_out, "warnings": warnings}),
        )?;
    } else if made.is_some() {
        say!(
            "exported {}; {} says how to use them",
            count(exported.len(), "task"),
            quoted(&to.join("README.md"))
        );
    }
    if made.is_none() {
        let cause = match (left_out.is_empty(), subset.others.is_empty()) {
            (true, true) => "the set is empty; fill it with `taskmine run`",
            (true, false) => "the filters leave none; try them with `taskmine list`",
            (false, _) => "see above",
        };
        warn!("no task was exported: {cause}");
    }
    if left_out.iter().any(|left| left.damaged) {
        return Ok(WRONG_USAGE);
    }
    Ok(if made.is_some() { YES } else { NO })
}

fn canary(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    if config::is_canary(text) {
        Ok(text.to_owned())
    } else {
        Err(config::CANARY_RULE)
    }
}
