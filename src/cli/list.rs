//! `taskmine list`

use std::path::PathBuf;

use anyhow::Result;

use super::output::{self, warn};
use super::{Global, WRONG_USAGE, YES};
use crate::config::Flags;
use crate::task::{self, Evidence};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task set [default: output]
    dir: Option<PathBuf>,
    /// Only tasks whose source holds this text
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,
    /// Only tasks of these kinds
    #[arg(long, value_name = "K,...", value_delimiter = ',')]
    kinds: Vec<String>,
    /// Only tasks whose solution adds at least so many lines
    #[arg(long, value_name = "N")]
    min_lines: Option<usize>,
    /// Only tasks whose solution adds at most so many lines
    #[arg(long, value_name = "N")]
    max_lines: Option<usize>,
    /// Only tasks whose solution changes at least so many files
    #[arg(long, value_name = "N")]
    min_files: Option<usize>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let (mut tasks, mut code) = (Vec::new(), YES);
    for folder in task::list(arguments.dir.as_ref().unwrap_or(&config.settings.run.out))? {
        match Evidence::read(&folder) {
            Ok(evidence) => tasks.extend(Some(evidence).filter(|evidence| arguments.admits(evidence))),
            Err(error) => {
                warn!("error: {error:#}");
                code = WRONG_USAGE;
            }
        }
    }
    if global.json {
        output::json(&tasks.iter().map(Evidence::summary).collect::<Vec<_>>())?;
    } else {
        let row = |task: &Evidence| {
            let numbers = [task.solution.files, task.solution.lines, task.fail_to_pass.len(), task.pass_to_pass.len()];
            let [files, lines, failing, passing] = numbers.map(|number| number.to_string());
            [task.id.clone(), task.source.spec.clone(), files, lines, failing, passing]
        };
        let rows: Vec<_> = tasks.iter().map(row).collect();
        output::table(["task", "source", "files", "lines", "fail-to-pass", "pass-to-pass"], &rows);
    }
    Ok(code)
}

impl Arguments {
    fn admits(&self, task: &Evidence) -> bool {
        let is_kind = |kind: &String| [task.kind.as_str(), "all"].iter().any(|it| kind.eq_ignore_ascii_case(it));
        self.source.as_ref().is_none_or(|text| task.source.spec.to_lowercase().contains(&text.to_lowercase()))
            && (self.kinds.is_empty() || self.kinds.iter().any(is_kind))
            && self.min_lines.is_none_or(|least| task.solution.lines >= least)
            && self.max_lines.is_none_or(|most| task.solution.lines <= most)
            && self.min_files.is_none_or(|least| task.solution.files >= least)
    }
}
