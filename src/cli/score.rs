//! `taskmine score`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use jiff::civil::Date;
use serde_json::json;

use super::output::{quoted, say, warn};
use super::progress::Counter;
use super::{Global, MACHINE_FAILED, YES, board, limits, output};
use crate::base::fault::fail;
use crate::base::text::count;
use crate::cli::score::score::Scores;
use crate::cli::{Config, Subset};
use crate::config::Flags;
use crate::copies::novelty::Excluded;
use crate::set::score;
use crate::set::score::metrics::Board;
use crate::set::score::{Attempt, Judge, Scorer, Submitted, harbor, installs, predictions};
use crate::set::subset::Filters;
use crate::task;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true).multiple(true))]
pub struct Arguments {
    /// The task set
    #[arg(value_name = "DIR")]
    set: PathBuf,
    /// Files of instance_id, model_name_or_path and model_patch; several of one model are repeated
    /// runs
    #[arg(long, value_name = "FILE", num_args = 1.., group = "input")]
    predictions: Vec<PathBuf>,
    /// Folders of Harbor's jobs
    #[arg(long, value_name = "DIR", num_args = 1.., group = "input")]
    harbor_job: Vec<PathBuf>,
    /// Remove all attempts that the set keeps of these models
    #[arg(long, value_name = "MODEL", num_args = 1.., group = "input", conflicts_with_all = ["predictions", "harbor_job", "Filters"])]
    forget: Vec<String>,
    /// The k of pass@k [default: the usual ones, up to the number of runs]
    #[arg(short, long, value_name = "K,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    k: Vec<u32>,
    /// Compare each model's results on code written up to this day and after it
    #[arg(long, value_name = "DATE", value_parser = crate::set::subset::day)]
    cutoff: Option<Date>,
    /// Gradings at a time [default: one more than there are cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<u32>,
    /// Grade on this Ray cluster: auto, HOST:PORT or ray://HOST:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = super::ray_address)]
    ray: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    if !arguments.forget.is_empty() {
        return forget(arguments, global);
    }
    let mut flags = Flags::default();
    flags.set("run", "jobs", arguments.jobs);
    let config = global.config(flags)?;
    limits::name_unused_in_grading(&config);
    let subset = global.subset(&arguments.filters, &arguments.set)?;
    check_tasks(&subset)?;

    let mut submitted = arguments.read()?;
    score::tell_models_apart(&mut submitted);
    installs::exclude(&subset.tasks, &mut submitted);
    let ids: BTreeSet<_> = subset
        .tasks
        .iter()
        .map(|listed| &listed.evidence.id)
        .collect();
    let filtered_out: BTreeSet<_> = subset.others.iter().collect();
    let (counted, mut unknown): (Vec<_>, Vec<_>) =
        submitted.iter().partition(|one| ids.contains(&one.task));
    unknown.retain(|one| !filtered_out.contains(&one.task));
    for Submitted { place, task, .. } in &unknown {
        warn!("warning: {place}: the set has no task {task:.120}, so it is not counted");
    }
    let ks: Vec<_> = arguments.k.iter().map(|&k| k as usize).collect();
    check_runs(&submitted, &counted, ks.iter().copied().max().unwrap_or(1))?;

    let needs_grading = counted.iter().any(|one| one.judged.is_none());
    let judge = needs_grading.then(|| open_judge(arguments, global, &config));
    let threads = match &judge {
        Some(Ok(Judge::Cluster(cluster))) => cluster.places(1).min(counted.len()),
        _ => config.settings.run.workers(),
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?;
    let tell = announcer(global, counted.len());
    let scorer = Scorer {
        judge: judge.as_ref(),
        config: &config,
        tell: &tell,
    };
    let mut scores = pool.install(|| scorer.score(&subset.tasks, &submitted))?;
    for model_scores in &mut scores {
        model_scores.note_origins(&submitted);
    }
    let tasks: Vec<_> = subset.tasks.iter().map(|listed| &listed.evidence).collect();
    let board = Board::of(&tasks, &scores, &ks, arguments.cutoff);

    // The figures are printed even if they cannot be stored.
    let root = task::root(&arguments.set);
    let stored = store(&scores, &counted, &root);
    if global.json {
        show_json(&board, &scores, &unknown)?;
    } else {
        board::show(&board, &scores, global.verbose);
        if stored.is_ok() && !counted.is_empty() {
            say!("\nNext:\n  taskmine report {}", quoted(&root));
        }
    }
    stored?;
    Ok(if board.models.iter().all(|row| row.complete) {
        YES
    } else {
        MACHINE_FAILED
    })
}

fn forget(arguments: &Arguments, global: &Global) -> Result<u8> {
    let attempts = Scores::forget(&task::root(&arguments.set), &arguments.forget)?;
    if global.json {
        output::json(&json!({"forgotten": attempts}))?;
    } else {
        say!("Forgot {}.", count(attempts, "attempt"));
    }
    Ok(YES)
}

fn check_tasks(subset: &Subset) -> Result<()> {
    for (_, error) in &subset.damaged {
        warn!("error: {error:#}");
    }
    if !subset.damaged.is_empty() {
        fail!(
            Usage,
            "nothing was scored, since the set has {}",
            count(subset.damaged.len(), "damaged task")
        );
    }
    if subset.tasks.is_empty() {
        fail!(
            Usage,
            "there is no task to score; check the filters with `taskmine list`"
        );
    }
    Ok(())
}

fn open_judge(arguments: &Arguments, global: &Global, config: &Config) -> Result<Judge> {
    Ok(match &arguments.ray {
        Some(address) => Judge::Cluster(
            global
                .cluster(address, config, &Excluded::default())?
                .into(),
        ),
        None => Judge::Local(global.machine(config)?.into()),
    })
}

/// A function that reports each of `total` attempts when it is graded.
fn announcer(global: &Global, total: usize) -> impl Fn(&Submitted, &Attempt) + Sync {
    let done = AtomicUsize::new(0);
    let counter = Counter::new(global, "score", "grading", "attempts");
    counter.add(0, total);
    move |submission, attempt| {
        counter.add(1, total);
        let number = done.fetch_add(1, Ordering::Relaxed) + 1;
        let Submitted {
            model, task, place, ..
        } = submission;
        if global.quiet {
            return;
        }
        if submission.is_refused() {
            warn!(
                "warning: {place}: {}",
                attempt.message.as_deref().unwrap_or_default()
            );
        } else if submission.judged.is_none() || global.verbose {
            warn!(
                "[{number}/{total}] {model}, {task}: {}",
                board::outcome(attempt)
            );
        }
    }
}

/// Adds the scores of the models that attempted any task to the set.
fn store(scores: &[Scores], counted: &[&Submitted], set: &Path) -> Result<()> {
    for model_scores in scores {
        if counted.iter().any(|one| one.model == model_scores.model) {
            model_scores.store(set)?;
        }
    }
    Ok(())
}

fn show_json(board: &Board, scores: &[Scores], unknown: &[&Submitted]) -> Result<()> {
    let attempts: BTreeMap<_, _> = scores
        .iter()
        .map(|stored| (&stored.model, &stored.attempts))
        .collect();
    let mut result = json!(board);
    result["unknown"] = unknown
        .iter()
        .map(|one| json!({"task": one.task, "place": one.place}))
        .collect();
    result["attempts"] = json!(attempts);
    output::json(&result)
}

impl Arguments {
    fn read(&self) -> Result<Vec<Submitted>> {
        let mut seen = BTreeSet::new();
        let mut given = self.predictions.iter().chain(&self.harbor_job);
        if let Some(twice) =
            given.find(|path| path.canonicalize().is_ok_and(|real| !seen.insert(real)))
        {
            fail!(
                Usage,
                "{} is given twice, and would count as two runs; give it once",
                twice.display()
            );
        }
        let mut all = Vec::new();
        for file in &self.predictions {
            all.extend(predictions::read(file)?);
        }
        all.extend(harbor::read(&self.harbor_job)?);
        Ok(all)
    }
}

/// Checks `-k` against the number of runs before any grading, so that a wrong k costs nothing.
fn check_runs(all: &[Submitted], counted: &[&Submitted], k: usize) -> Result<()> {
    let mut attempts = BTreeMap::<_, usize>::new();
    for submission in counted.iter() {
        *attempts
            .entry((&submission.model, &submission.task))
            .or_default() += 1;
    }
    for model in all
        .iter()
        .map(|stored| &stored.model)
        .collect::<BTreeSet<_>>()
    {
        let runs = attempts
            .iter()
            .filter(|(key, _)| key.0 == model)
            .map(|(_, runs)| *runs)
            .max()
            .unwrap_or(1);
        if k > runs {
            fail!(
                Usage,
                "pass@{k} needs {k} runs, and {model} has {runs}; give a lower -k, or more runs"
            );
        }
    }
    Ok(())
}
