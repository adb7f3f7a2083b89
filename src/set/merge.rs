//! One task set from several, with their records, scores and rejections.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::base::fault::Blame;
use crate::base::interrupt;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::count;
use crate::model::Usage;
use crate::pipeline::task_set::arrivals::Arrivals;
use crate::pipeline::task_set::{TaskSet, rejected, seed};
use crate::pipeline::{RunRecord, Shard, SourceRecord, Status};
use crate::set::score::Scores;
use crate::task::Depth;
use crate::{source, task};

const SHARDS_NAMED: usize = 20;

#[derive(Default, Serialize)]
pub struct Merged {
    /// All that the set now holds.
    pub tasks: usize,
    pub added: usize,
    /// Why each task that was left out could not be read.
    pub damaged: Vec<String>,
    pub warnings: Vec<String>,
}

enum Taken {
    New,
    Known,
    Different,
}

/// One of the sets that are merged.
struct Input {
    root: PathBuf,
    folders: Vec<PathBuf>,
    scores: Vec<Scores>,
    arrivals: Arrivals,
    review: Review,
    seed: Option<u64>,
}

/// What the reviewer of one set has seen and rejected.
struct Review {
    /// The notes, by id.
    rejected: BTreeMap<String, String>,
    /// The cut of each task that the set has held, by id.
    cuts: BTreeMap<String, String>,
}

impl Review {
    /// Rejections for the tasks of other sets that have a rejected cut. A twin that this reviewer
    /// saw and kept stays.
    fn unseen_twins(&self, all_cuts: &BTreeMap<String, String>) -> Vec<(String, String)> {
        let mut notes_by_cut = BTreeMap::new();
        for (id, note) in &self.rejected {
            notes_by_cut.extend(
                self.cuts
                    .get(id)
                    .map(|cut| (cut, rejected::note_for_twin(id, note))),
            );
        }
        let unseen = all_cuts
            .iter()
            .filter(|(id, _)| !self.cuts.contains_key(*id));
        unseen
            .filter_map(|(id, cut)| Some((id.clone(), notes_by_cut.get(cut)?.clone())))
            .collect()
    }
}

/// The sets are only read. Of two tasks with one id, the first stays. `count_one` is given the
/// number of all tasks.
pub fn merge(sets: &[PathBuf], out: &Path, count_one: impl Fn(usize) + Sync) -> Result<Merged> {
    // All is read first, so that a bad input changes nothing.
    let inputs = sets
        .iter()
        .map(|set| Input::read(set))
        .collect::<Result<Vec<_>>>()?;
    let set = TaskSet::open(out)?;
    let mut merged = Merged::default();

    // Rejections come before the tasks, so that no rejected one is ever in the set without its
    // rejection.
    merge_reviews(&inputs, &set, out)?;
    merged.add_seeds(&inputs, out)?;
    let total = inputs.iter().map(|input| input.folders.len()).sum();
    for input in &inputs {
        merged.add_tasks(&input.folders, &set, &|| count_one(total))?;
    }
    for scores in inputs.iter().flat_map(|input| &input.scores) {
        scores.store(out)?;
    }
    merged.add_records(&inputs, &set, out)?;
    merged.damaged.extend(set.damage());
    set.close()?;
    Ok(Merged {
        tasks: task::list(out)?.len(),
        ..merged
    })
}

fn merge_reviews(inputs: &[Input], set: &TaskSet, out: &Path) -> Result<()> {
    let own_review = Review {
        rejected: rejected::read_of(out)?,
        cuts: Arrivals::read(out)?.cuts(),
    };
    set.record_arrivals(inputs.iter().map(|input| input.arrivals.clone()).collect())?;
    let all_cuts = Arrivals::read(out)?.cuts();
    let reviews: Vec<_> = inputs
        .iter()
        .map(|input| &input.review)
        .chain([&own_review])
        .collect();
    rejected::add(
        out,
        reviews.iter().flat_map(|review| review.rejected.clone()),
    )?;
    rejected::add(
        out,
        reviews
            .iter()
            .flat_map(|review| review.unseen_twins(&all_cuts)),
    )?;
    Ok(())
}

impl Input {
    fn read(set: &Path) -> Result<Self> {
        let folders = task::list(set)?;
        let root = task::root(set);
        let scores = Scores::read_all(&root)?;
        let arrivals = Arrivals::of(&root, &folders)?;
        let review = Review {
            rejected: rejected::read_of(&root)?,
            cuts: arrivals.cuts(),
        };
        let seed = seed::read(&root)?;
        Ok(Self {
            root,
            folders,
            scores,
            arrivals,
            review,
            seed,
        })
    }
}

impl Merged {
    fn add_seeds(&mut self, inputs: &[Input], out: &Path) -> Result<()> {
        for input in inputs {
            if let Some(seed) = input.seed
                && seed::keep(out, seed)? != seed
            {
                let file = seed::file(&input.root);
                self.warnings.push(format!(
                    "a set has one seed, so keep {} to make its tasks again",
                    file.display()
                ));
            }
        }
        Ok(())
    }

    fn add_tasks(
        &mut self,
        folders: &[PathBuf],
        set: &TaskSet,
        count_one: &(dyn Fn() + Sync),
    ) -> Result<()> {
        let outcomes = folders.par_iter().map(|folder| take(folder, set));
        let outcomes: Vec<_> = outcomes.inspect(|_| count_one()).collect();
        for (folder, outcome) in folders.iter().zip(outcomes) {
            match outcome {
                Ok(Taken::New) => self.added += 1,
                Ok(Taken::Known) => {}
                Ok(Taken::Different) => {
                    let folder = folder.display();
                    self.warnings.push(format!(
                        "{folder} differs from an earlier task of the same id, which stays"
                    ));
                }
                Err(error) if Blame::of(&error) == Blame::Usage => {
                    self.damaged.push(format!("{error:#}"))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn add_records(&mut self, inputs: &[Input], set: &TaskSet, out: &Path) -> Result<()> {
        let mut records = Vec::new();
        for Input { root, .. } in inputs {
            let name = root.display();
            if let Some(record) = RunRecord::read(root) {
                records.push(record);
            } else if crate::pipeline::task_set::is_unfinished(root) {
                self.warnings.push(format!(
                    "the run that made {name} has not ended; run it again, then merge"
                ));
            } else if RunRecord::path(root).exists() {
                self.warnings.push(format!(
                    "run.json in {name} is damaged; repeat the run that made it, then merge"
                ));
            }
        }
        if records.is_empty() {
            return Ok(());
        }
        self.warnings.extend(missing_shards(
            records.iter().filter_map(|record| record.shard),
        ));
        let record = join(records, RunRecord::read(out));
        let failed = record
            .sources
            .iter()
            .filter(|source| source.status == Status::Failed)
            .count();
        if failed > 0 {
            self.warnings.push(format!(
                "{} failed; run.json says why",
                count(failed, "source")
            ));
        }
        record.write(set)
    }
}

fn take(folder: &Path, set: &TaskSet) -> Result<Taken> {
    interrupt::check()?;
    let task = task::inspect(folder, Depth::Thorough)?;
    // The files themselves, since a newer release may write the same evidence in other bytes.
    let id = &task.id;
    let files = source::read_workspace(folder, OWN_LIMITS)?;
    if set.copy_in(&task, &files)? {
        return Ok(Taken::New);
    }
    Ok(
        if source::read_workspace(&set.folder(id), OWN_LIMITS)? == files {
            Taken::Known
        } else {
            Taken::Different
        },
    )
}

/// A source counts once, by its best record. The model's usage is that of the merged runs.
fn join(records: Vec<RunRecord>, earlier: Option<RunRecord>) -> RunRecord {
    let seconds = records
        .iter()
        .filter_map(|record| record.timings.get("total").copied())
        .fold(0.0, f64::max);
    let mut usage = None::<Usage>;
    for more in records.iter().filter_map(|record| record.model.clone()) {
        usage.get_or_insert_default().add(more);
    }
    let mut sources = BTreeMap::<String, SourceRecord>::new();
    for source in records
        .into_iter()
        .chain(earlier)
        .flat_map(|record| record.sources)
    {
        if sources
            .get(&source.spec)
            .is_none_or(|known| known.tasks < source.tasks)
        {
            sources.insert(source.spec.clone(), source);
        }
    }
    RunRecord::new(
        sources.into_values().collect(),
        usage,
        Duration::try_from_secs_f64(seconds).unwrap_or_default(),
    )
}

fn missing_shards(shards: impl Iterator<Item = Shard>) -> Vec<String> {
    let mut arrays = BTreeMap::<_, BTreeSet<_>>::new();
    for shard in shards {
        arrays.entry(shard.count).or_default().insert(shard.index);
    }
    let warning = |(count, present): (u32, BTreeSet<u32>)| {
        let missing = (1..=count)
            .filter(|number| !present.contains(number))
            .take(SHARDS_NAMED);
        let names: Vec<_> = missing.map(|number| format!("{number}/{count}")).collect();
        let lacks = (count as usize).saturating_sub(present.len());
        (!names.is_empty()).then(|| {
            format!(
                "of {count} shards, {lacks} did not come: {}",
                names.join(", ")
            )
        })
    };
    arrays.into_iter().filter_map(warning).collect()
}
