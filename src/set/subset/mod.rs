//! Chooses some of a set's tasks: by their facts, by a reviewer's list, by a split, and by a
//! sample.

mod split;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::Date;
use rayon::prelude::*;

use self::split::Side;
use crate::base::code_files;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::config::KindName;
use crate::pipeline::task_set::rejected;
use crate::set::score::Scores;
use crate::task;
use crate::task::{Depth, Evidence};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only tasks whose source holds this text
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,
    /// Only tasks of these kinds
    #[arg(long, alias = "kind", value_name = "K,...", value_delimiter = ',', value_parser = kind)]
    kinds: Vec<String>,
    /// Only tasks in these languages
    #[arg(long, alias = "language", value_name = "L,...", value_delimiter = ',', value_parser = language)]
    languages: Vec<String>,
    /// Only tasks of these difficulties
    #[arg(long, value_name = "D,...", value_delimiter = ',', ignore_case = true, value_parser = ["easy", "medium", "hard"])]
    difficulty: Vec<String>,
    /// Only tasks whose solution adds at least so many lines
    #[arg(long, value_name = "N")]
    min_lines: Option<usize>,
    /// Only tasks whose solution adds at most so many lines
    #[arg(long, value_name = "N")]
    max_lines: Option<usize>,
    /// Only tasks whose solution changes at least so many files
    #[arg(long, value_name = "N")]
    min_files: Option<usize>,
    /// Only tasks whose tests kill at least this share of mutants, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_strength: Option<f64>,
    /// Only tasks whose code is known to be mostly written after this day
    #[arg(long, value_name = "DATE", value_parser = day)]
    since: Option<Date>,
    /// Only tasks whose code was mostly there by this day
    #[arg(long, value_name = "DATE", value_parser = day)]
    until: Option<Date>,
    /// Only tasks that at least this share of the scored attempts resolved
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass_rate: Option<f64>,
    /// Only tasks that at most this share of the scored attempts resolved
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_pass_rate: Option<f64>,
    /// The model whose attempts make the pass rate [default: all, without controls such as
    /// reference]
    #[arg(long, value_name = "NAME")]
    scored_by: Option<String>,
    /// The tasks to leave out, one on each line [default: rejected.txt in the set, if it exists]
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,
    /// One side of a split of the whole set; the sides share no source and no code
    #[arg(long, value_name = "SIDE", ignore_case = true)]
    split: Option<Side>,
    /// The share of the tasks that the test side should have
    #[arg(long, value_name = "SHARE", value_parser = share, default_value_t = 0.2, requires = "split")]
    test_share: f64,
    /// So many of the tasks that remain, in proportion by kind, language, difficulty and source
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    /// Chooses the split and the sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// A task's facts without its lists of tests, which a large set has no room for.
pub struct Listed {
    pub folder: PathBuf,
    pub evidence: Evidence,
}

#[derive(Default)]
pub struct Subset {
    pub tasks: Vec<Listed>,
    /// The ids that the filters left out.
    pub others: Vec<String>,
    pub damaged: Vec<(PathBuf, anyhow::Error)>,
    /// What the user may not expect.
    pub notes: Vec<String>,
}

impl Subset {
    pub fn whole(set: &Path) -> Result<Self> {
        let read = |folder: PathBuf| match task::inspect(&folder, Depth::Quick) {
            Ok(evidence) => Ok(Listed {
                folder,
                evidence: evidence.without_lists(),
            }),
            Err(error) => Err((folder, error)),
        };
        let mut subset = Self::default();
        for outcome in task::list(set)?
            .into_par_iter()
            .map(read)
            .collect::<Vec<_>>()
        {
            outcome.map_or_else(
                |damaged| subset.damaged.push(damaged),
                |listed| subset.tasks.push(listed),
            );
        }
        Ok(subset)
    }

    /// The damage of a rejected task stops no command. Gives how many went.
    fn drop_damaged(&mut self, rejected: &BTreeMap<String, String>) -> usize {
        let name = |folder: &Path| {
            folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let gone: Vec<_> = self
            .damaged
            .extract_if(.., |(folder, _)| rejected.contains_key(&name(folder)))
            .collect();
        for (folder, error) in &gone {
            self.others.push(name(folder));
            self.notes.push(format!("{error:#}"));
        }
        gone.len()
    }

    /// Keeps the wanted tasks, and returns how many went.
    fn keep(&mut self, mut wanted: impl FnMut(&Evidence) -> bool) -> usize {
        let before = self.others.len();
        self.others.extend(
            self.tasks
                .extract_if(.., |listed| !wanted(&listed.evidence))
                .map(|listed| listed.evidence.id),
        );
        self.others.len() - before
    }

    fn drop_rejected(&mut self, file: &Path) -> Result<()> {
        let ids = rejected::read(file)?;
        if ids.is_empty() {
            return Ok(());
        }
        let gone = self.keep(|task| !ids.contains_key(&task.id)) + self.drop_damaged(&ids);
        let mut note = format!("left out {gone} that {} rejects", file.display());
        let known = self
            .others
            .iter()
            .filter(|id| ids.contains_key(*id))
            .count();
        if known < ids.len() {
            note += &format!("; {} of its ids are not in the set", ids.len() - known);
        }
        self.notes.push(note);
        Ok(())
    }
}

impl Filters {
    pub fn apply(&self, set: &Path) -> Result<Subset> {
        let mut subset = Subset::whole(set)?;
        let root = task::root(set);
        // The split comes first, so that two exports with other filters still agree on the sides.
        if let Some(side) = self.split {
            let sides = split::sides(&root, self.test_share, self.seed)?;
            let bridges = subset.keep(|task| sides.contains_key(&task.id));
            if bridges > 0 {
                subset.notes.push(format!(
                    "left out {bridges} that share a source or code with both sides"
                ));
            }
            subset.keep(|task| sides[&task.id] == side);
        }
        subset.keep(|task| self.admits(task));
        if self.min_pass_rate.is_some() || self.max_pass_rate.is_some() {
            let rates = self.pass_rates(&root)?;
            let range = self.min_pass_rate.unwrap_or(0.0)..=self.max_pass_rate.unwrap_or(1.0);
            let unscored = subset.keep(|task| rates.contains_key(&task.id));
            if unscored > 0 {
                subset
                    .notes
                    .push(format!("left out {unscored} without a scored attempt"));
            }
            subset.keep(|task| range.contains(&rates[&task.id]));
        }
        if let Some(file) = self.rejected.clone().or_else(|| rejected::of(&root)) {
            subset.drop_rejected(&file)?;
        }
        if let Some(size) = self.sample {
            let tasks: Vec<_> = subset.tasks.iter().map(|listed| &listed.evidence).collect();
            let chosen = sample(&tasks, size as usize, self.seed);
            let mut numbers = 0..;
            subset.keep(|_| {
                numbers
                    .next()
                    .is_some_and(|number| chosen.binary_search(&number).is_ok())
            });
        }
        Ok(subset)
    }

    fn admits(&self, task: &Evidence) -> bool {
        let is_among = |wanted: &[String], own: &str| {
            wanted.is_empty()
                || wanted
                    .iter()
                    .any(|name| name == "all" || name.trim().eq_ignore_ascii_case(own))
        };
        let written = || {
            task.age
                .as_ref()
                .map_or(&task.source.date, |age| &age.written)
        };
        self.source.as_ref().is_none_or(|text| {
            task.source
                .spec
                .to_lowercase()
                .contains(&text.to_lowercase())
        }) && is_among(&self.kinds, &task.kind)
            && is_among(&self.languages, &task.language)
            && is_among(&self.difficulty, task.difficulty.name())
            && self
                .min_lines
                .is_none_or(|least| task.solution.lines >= least)
            && self
                .max_lines
                .is_none_or(|most| task.solution.lines <= most)
            && self
                .min_files
                .is_none_or(|least| task.solution.files >= least)
            && self
                .min_strength
                .is_none_or(|least| task.strength().is_some_and(|strength| strength >= least))
            && self.since.is_none_or(|day| task.is_written_after(day))
            && self.until.is_none_or(|day| *written() <= day.to_string())
    }

    pub fn pass_rates(&self, root: &Path) -> Result<BTreeMap<String, f64>> {
        let all = Scores::read_all(root)?;
        let is_chosen = |scores: &&Scores| match &self.scored_by {
            Some(name) => name.trim().eq_ignore_ascii_case(&scores.model),
            None => !scores.is_control(),
        };
        let chosen: Vec<_> = all.iter().filter(is_chosen).collect();
        if chosen.is_empty() && self.scored_by.is_some() && !all.is_empty() {
            let names: Vec<_> = all.iter().map(|scores| scores.model.as_str()).collect();
            fail!(
                Usage,
                "that model has not been scored on this set; give --scored-by one of {}",
                names.join(", ")
            );
        }
        if chosen.is_empty()
            && (self.min_pass_rate.or(self.max_pass_rate).is_some() || self.scored_by.is_some())
        {
            fail!(
                Usage,
                "no model has been scored on this set, so there is no pass rate; \
                 run `taskmine score`"
            );
        }
        Ok(Scores::pass_rates(chosen))
    }
}

/// Every so-manyth task in the order of the strata, so that each stratum gets its share to within
/// one task.
fn sample(tasks: &[&Evidence], size: usize, seed: u64) -> Vec<usize> {
    let draw = |text: &str| {
        Digest::default()
            .with(seed.to_le_bytes())
            .with(text)
            .number()
    };
    let mut order: Vec<_> = (0..tasks.len()).collect();
    order.sort_by_cached_key(|&number| {
        let task = tasks[number];
        (
            &task.kind,
            &task.language,
            task.difficulty.name(),
            draw(task.project()),
            draw(&task.id),
        )
    });
    let size = size.min(tasks.len());
    let offset = draw("") as usize % tasks.len().max(1);
    let mut chosen: Vec<_> = (0..size)
        .map(|step| order[(step * tasks.len() + offset) / size])
        .collect();
    chosen.sort_unstable();
    chosen
}

fn kind(text: &str) -> Result<String, String> {
    let name = text.trim().to_lowercase();
    let choices = KindName::choices();
    if choices.contains(&&*name) {
        Ok(name)
    } else {
        Err(format!("give one of {}", choices.join(", ")))
    }
}

fn language(text: &str) -> Result<String, String> {
    let name = text.trim().to_lowercase();
    let is_known = name == "all" || code_files::is_language(&name);
    is_known.then_some(name).ok_or_else(|| {
        format!(
            "give one of {}",
            Vec::from_iter(code_files::languages()).join(", ")
        )
    })
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1, such as 0.25")
}

pub fn day(text: &str) -> Result<Date, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "give a day, such as 2025-06-30")
}
