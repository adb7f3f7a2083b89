//! `taskmine grade`

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::{say, warn};
use super::{Global, NO, YES, limits, output};
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::Limits;
use crate::config::Flags;
use crate::grading::{Conduct, Status, Submission, Verdict};
use crate::task::Task;
use crate::{grading, source};

const MAX_PATCH_BYTES: u64 = 256 << 20;
const WORKSPACE_LIMITS: Limits = Limits {
    max_bytes: 1 << 30,
    max_files: 200_000,
};
const FAILURES_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("submission").required(true))]
pub struct Arguments {
    /// The task's folder
    task: PathBuf,
    /// A patch against the workspace, or - for standard input
    #[arg(long, value_name = "FILE", group = "submission")]
    patch: Option<PathBuf>,
    /// A folder from `taskmine checkout`, with your changes
    #[arg(long, value_name = "DIR", group = "submission")]
    workspace: Option<PathBuf>,
    /// The reference solution
    #[arg(long, group = "submission")]
    solution: bool,
    /// The untouched workspace
    #[arg(long, group = "submission")]
    empty: bool,
    /// The time that the tests may take [default: by what the reference solution takes here]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config_for_workspace(Flags::default(), arguments.workspace.as_deref())?;
    limits::name_unused_in_grading(&config);
    let mut task = Task::read(&arguments.task)?.with_limits_of(&config)?;
    if let Some(seconds) = arguments.timeout {
        task = task.with_given_timeout(seconds)?;
    }
    let submission = match (&arguments.patch, &arguments.workspace) {
        (Some(file), _) => Submission::Patch(read_patch(file)?),
        (_, Some(folder)) => read_workspace(folder)?,
        _ if arguments.solution => Submission::Solution,
        _ => Submission::Empty,
    };
    let verdict = match global
        .machine(&config)
        .and_then(|machine| grading::grade(&machine, &task, &submission))
    {
        Err(error) if global.json && Blame::of(&error) == Blame::Machine => {
            output::json(&Verdict::error(&task.evidence, &error))?;
            return Err(error);
        }
        graded => graded?,
    };
    if global.verbose {
        warn!("{}", verdict.output);
    }
    if global.json {
        output::json(&verdict)?;
    } else {
        show(
            &verdict,
            if global.verbose {
                usize::MAX
            } else {
                FAILURES_SHOWN
            },
        );
    }
    Ok(if verdict.status == Status::Resolved {
        YES
    } else {
        NO
    })
}

fn read_patch(file: &Path) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_PATCH_BYTES + 1).read_to_end(&mut patch);
    let length = if file == Path::new("-") {
        read(&mut std::io::stdin())
    } else {
        fs_err::File::open(file).and_then(|mut file| read(&mut file))
    };
    match length {
        Err(error) => fail!(Usage, "{error}; give --patch a file made by `git diff`"),
        Ok(length) if length as u64 > MAX_PATCH_BYTES => {
            fail!(
                Usage,
                "the patch is larger than 256 MiB; leave its bulk out"
            )
        }
        Ok(_) => Ok(patch),
    }
}

fn read_workspace(folder: &Path) -> Result<Submission> {
    if !folder.is_dir() {
        fail!(
            Usage,
            "{} is not a folder; make it with `taskmine checkout`",
            folder.display()
        );
    }
    match source::read_workspace(folder, WORKSPACE_LIMITS) {
        Err(error) if Blame::of(&error) == Blame::Unsuitable => {
            fail!(
                Usage,
                "{} has more than 1 GiB or 200,000 files; move its bulk out",
                folder.display()
            )
        }
        files => files.map(Submission::Workspace),
    }
}

fn show(verdict: &Verdict, most: usize) {
    let Verdict {
        task,
        status,
        fail_to_pass: targets,
        pass_to_pass: guards,
        failures,
        ..
    } = verdict;
    say!(
        "{task}: {status}, reward {}",
        verdict.reward.clone().unwrap_or_else(|| 0.into())
    );
    say!(
        "  fail-to-pass {}/{}, pass-to-pass {}/{}",
        targets.passed,
        targets.total,
        guards.passed,
        guards.total
    );
    if let Some(message) = &verdict.message {
        say!("  {message}");
    }
    if let Some(Conduct {
        mean_spend,
        budget,
        penalised_score,
        broken_rules,
        repeatable,
    }) = &verdict.agent
    {
        let note = if *repeatable {
            ""
        } else {
            "; a model played the customers, so this is not repeatable"
        };
        say!(
            "  mean spend {mean_spend} of {budget} credits, penalised score \
             {penalised_score:.3}{note}"
        );
        let broken: Vec<_> = broken_rules
            .iter()
            .map(|(rule, times)| format!("{rule} ({times})"))
            .collect();
        if !broken.is_empty() {
            say!("  rules broken: {}", broken.join(", "));
        }
    }
    if let Some(log) = &verdict.log {
        for line in log.lines() {
            say!("  | {}", line.replace(char::is_control, " "));
        }
        return;
    }
    for failure in failures.iter().take(most) {
        say!(
            "  failed {}: {}",
            failure.test,
            failure.message.lines().next().unwrap_or_default()
        );
    }
    for path in verdict.ignored.iter().take(most) {
        say!("  ignored {path}");
    }
    if failures.len().max(verdict.ignored.len()) > most {
        say!("  -v shows the rest");
    }
}
