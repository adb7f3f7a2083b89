//! Writes a task set in the form that another tool reads. Each format has a file of its own.

mod featurebench;
mod harbor;
mod parquet;
mod quote;
mod relay;
mod swebench;
mod terminal_bench;
mod warnings;

use std::collections::BTreeSet;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use serde::Serialize;

use self::warnings::{Concern, Limits, Tally};
use crate::base::fault::{Blame, fail};
use crate::base::interrupt;
use crate::base::text::count;
use crate::task::{Evidence, Task, Terms};

#[derive(Debug, Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Rows for the SWE-bench harness
    Swebench,
    /// Rows and images for FeatureBench
    Featurebench,
    /// Terminal-Bench task folders
    TerminalBench,
    /// A Hugging Face data set folder
    Parquet,
    /// The same task folders, on prebuilt images unless --unbuilt
    Harbor,
}

pub struct Options<'a> {
    pub format: Format,
    /// The repository of the images.
    pub prefix: &'a str,
    /// Whether Harbor builds the images itself.
    pub is_unbuilt: bool,
    pub terms: Terms,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    pub exported: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Where the format is weaker than the tasks, and what to check before sharing them.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub task: String,
    pub reason: String,
    /// False for a sound task that this export cannot hold.
    pub damaged: bool,
}

impl LeftOut {
    /// Passes on an error that is not the task's.
    fn of(folder: &Path, error: anyhow::Error) -> Result<Self> {
        let blame = Blame::of(&error);
        if !matches!(blame, Blame::Unsuitable | Blame::Usage) {
            return Err(error.context(NO_ROOM));
        }
        let name = folder.file_name().unwrap_or(folder.as_os_str());
        Ok(Self {
            task: name.to_string_lossy().into_owned(),
            reason: format!("{error:#}"),
            damaged: blame == Blame::Usage,
        })
    }
}

/// Makes the folder `to`, whole or not at all. With no task to hold, it is not made.
pub fn run(
    folders: &[PathBuf],
    to: &Path,
    options: &Options,
    count_one: &dyn Fn(),
) -> Result<Outcome> {
    match options.format {
        Format::Swebench => write(swebench::SweBench, folders, to, options, count_one),
        Format::Featurebench => write(featurebench::FeatureBench, folders, to, options, count_one),
        Format::TerminalBench => write(
            terminal_bench::TerminalBench,
            folders,
            to,
            options,
            count_one,
        ),
        Format::Parquet => write(parquet::DataSet::default(), folders, to, options, count_one),
        Format::Harbor => write(
            harbor::Harbor::new(options.is_unbuilt),
            folders,
            to,
            options,
            count_one,
        ),
    }
}

fn write(
    mut writer: impl Writer,
    folders: &[PathBuf],
    to: &Path,
    options: &Options,
    count_one: &dyn Fn(),
) -> Result<Outcome> {
    let (to, staging) = stage(to)?;
    let root = staging.path().join("export");
    fs_err::create_dir(&root).context(NO_ROOM)?;
    let target = Target {
        root: &root,
        prefix: options.prefix,
    };
    let mut outcome = Outcome::default();
    let mut tally = Tally::default();
    let mut notices = BTreeSet::new();
    let mut ids = BTreeSet::new();
    // All cores prepare a few tasks each, which are then written in their order.
    for batch in folders.chunks(8 * rayon::current_num_threads()) {
        interrupt::check()?;
        let prepare = |folder: &PathBuf| -> Result<_> {
            let task = Task::read(folder)?.under(&options.terms)?;
            let entry = writer.prepare(&task, &target)?;
            let concerns = Concern::of(&task)?;
            let notice = task.notice()?;
            Ok((task.evidence, entry, concerns, notice))
        };
        let prepared: Vec<_> = batch.par_iter().map(prepare).collect();
        for (folder, prepared) in batch.iter().zip(prepared) {
            let added = prepared.and_then(|(evidence, entry, concerns, notice)| {
                if !ids.insert(evidence.id.clone()) {
                    fail!(
                        Unsuitable,
                        "an earlier folder has the same id; remove one of the two"
                    );
                }
                writer.add(&evidence, entry, &target)?;
                notices.insert(notice);
                tally.add(&concerns);
                Ok(evidence.id)
            });
            match added {
                Ok(id) => outcome.exported.push(id),
                Err(error) => outcome.left_out.push(LeftOut::of(folder, error)?),
            }
            count_one();
        }
    }
    outcome
        .left_out
        .sort_by(|one, other| one.task.cmp(&other.task));
    if outcome.exported.is_empty() {
        return Ok(outcome);
    }

    outcome.warnings = tally.warnings(&writer.limits());
    let guide = writer.finish(&target).context(NO_ROOM)?;
    fs_err::write(root.join("README.md"), readme(guide, &outcome)).context(NO_ROOM)?;
    fs_err::write(
        root.join("NOTICE"),
        Vec::from_iter(notices).join("\n==========\n\n"),
    )
    .context(NO_ROOM)?;
    interrupt::check()?;
    // A rename replaces an empty folder and nothing else, so files that appeared meanwhile are safe
    // too.
    std::fs::rename(&root, &to).map_err(|error| unusable(&to, error))?;
    Ok(outcome)
}

const NO_ROOM: &str = "the export cannot be written; check the disk, or give another --to";

trait Writer: Sync {
    /// What the format holds of one task.
    type Entry: Send;

    /// Writes nothing. A task that the format cannot hold is `Unsuitable`.
    fn prepare(&self, task: &Task, target: &Target) -> Result<Self::Entry>;

    fn add(&mut self, task: &Evidence, entry: Self::Entry, target: &Target) -> Result<()>;

    /// Writes what is left, and returns the start of the README.
    fn finish(self, target: &Target) -> Result<String>;

    fn limits(&self) -> Limits;
}

struct Target<'a> {
    root: &'a Path,
    /// The repository of the images.
    prefix: &'a str,
}

impl Target<'_> {
    fn add_line(&self, file: &str, line: &str) -> Result<()> {
        let path = self.root.join(file);
        fs_err::create_dir_all(path.parent().unwrap_or(self.root))?;
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?;
        Ok(file.write_all(format!("{line}\n").as_bytes())?)
    }

    fn build_command(&self) -> String {
        format!(
            "taskmine build SET --prefix {}   # SET is the exported task set; \
             add --push for other machines",
            self.prefix
        )
    }
}

/// The place of the export, and a folder beside it to write in.
fn stage(to: &Path) -> Result<(PathBuf, tempfile::TempDir)> {
    let is_empty =
        |folder: &Path| std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    // Drop a trailing slash, which would follow a link.
    let to: PathBuf = to.components().collect();
    let is_taken = to
        .symlink_metadata()
        .is_ok_and(|found| !found.is_dir() || !is_empty(&to));
    let Some(parent) = to
        .parent()
        .filter(|_| !is_taken && to.file_name().is_some())
    else {
        fail!(
            Usage,
            "{} exists already, and an export overwrites nothing; give --to a new folder",
            to.display()
        );
    };
    let parent = Path::new(".").join(parent);
    let staging = std::fs::create_dir_all(&parent)
        .and_then(|()| {
            tempfile::Builder::new()
                .prefix(".taskmine-export-")
                .tempdir_in(&parent)
        })
        .map_err(|error| unusable(&to, error))?;
    Ok((to, staging))
}

fn unusable(to: &Path, error: std::io::Error) -> anyhow::Error {
    let message = format!(
        "{} cannot be made ({error}); give --to a new folder that you can write",
        to.display()
    );
    Blame::of_writing(&error.into()).error(message)
}

fn readme(mut text: String, outcome: &Outcome) -> String {
    text += &format!(
        "\n## Contents\n\n{}, made by taskmine.",
        count(outcome.exported.len(), "task")
    );
    text += " The code in them belongs to its authors; [NOTICE](NOTICE) has the licences.\n";
    // A reason may name a path of this machine, so it stays in the command's output.
    let left_out = outcome
        .left_out
        .iter()
        .map(|left| quote::markdown(&left.task))
        .collect();
    for (heading, items) in [("Limits", &outcome.warnings), ("Left out", &left_out)] {
        if !items.is_empty() {
            text += &format!("\n## {heading}\n\n");
            text.extend(items.iter().map(|item| format!("- {item}\n")));
        }
    }
    text
}

/// The reference solution, for formats that store it as text.
fn solution_text(task: &Task) -> Result<&str> {
    match str::from_utf8(task.solution()?) {
        Ok(text) => Ok(text),
        Err(_) => fail!(
            Unsuitable,
            "its solution is not UTF-8; the formats harbor and terminal-bench can hold it"
        ),
    }
}
