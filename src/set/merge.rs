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

/// What the reviewer of one set has seen and rejected.
struct Review {
    /// The notes, by id.
    rejected: BTreeMap<String, String>,
    /// The cut of each task that the set has held, by id.
    cuts: BTreeMap<String, String>,
}

impl Review {
    /// Rejections for the tasks of other sets that have a rejected cut. A twin that this reviewer saw and kept stays.
    fn unseen_twins(&self, all_cuts: &BTreeMap<String, String>) -> Vec<(String, String)> {
        let mut notes_by_cut = BTreeMap::new();
        for (id, note) in &self.rejected {
            notes_by_cut.extend(self.cuts.get(id).map(|cut| (cut, rejected::note_for_twin(id, note))));
        }
        let unseen = all_cuts.iter().filter(|(id, _)| !self.cuts.contains_key(*id));
        unseen.filter_map(|(id, cut)| Some((id.clone(), notes_by_cut.get(cut)?.clone()))).collect()
    }
}

/// The sets are only read. Of two tasks with one id, the first stays. `count_one` is given the number of all tasks.
pub fn merge(sets: &[PathBuf], out: &Path, count_one: impl Fn(usize) + Sync) -> Result<Merged> {
    let listed = sets.iter().map(|set| task::list(set)).collect::<Result<Vec<_>>>()?;
    let roots: Vec<_> = sets.iter().map(|set| task::root(set)).collect();
    let scores = roots.iter().map(|root| Scores::read_all(root)).collect::<Result<Vec<_>>>()?;
    let mut incoming = Vec::new();
    let mut reviews = Vec::new();
    for (root, folders) in roots.iter().zip(&listed) {
        let arrivals = Arrivals::of(root, folders)?;
        reviews.push(Review { rejected: rejected::read_of(root)?, cuts: arrivals.cuts() });
        incoming.push(arrivals);
    }
    let seeds = roots.iter().map(|root| seed::read(root)).collect::<Result<Vec<_>>>()?;

    let set = TaskSet::open(out)?;
    let mut merged = Merged::default();
    reviews.push(Review { rejected: rejected::read_of(out)?, cuts: Arrivals::read(out)?.cuts() });
    set.record_arrivals(incoming)?;
    // Before the tasks, so that no rejected one is ever in the set without its rejection.
    let cuts = Arrivals::read(out)?.cuts();
    rejected::add(out, reviews.iter().flat_map(|review| review.rejected.clone()))?;
    rejected::add(out, reviews.iter().flat_map(|review| review.unseen_twins(&cuts)))?;
    for (root, seed) in roots.iter().zip(seeds).filter_map(|(root, seed)| Some((root, seed?))) {
        if seed::keep(out, seed)? != seed {
            let file = seed::file(root);
            merged.warnings.push(format!("a set has one seed, so keep {} to make its tasks again", file.display()));
        }
    }
    let total = listed.iter().map(Vec::len).sum();
    for folders in &listed {
        let outcomes: Vec<_> =
            folders.par_iter().map(|folder| take(folder, &set)).inspect(|_| count_one(total)).collect();
        for (folder, outcome) in folders.iter().zip(outcomes) {
            match outcome {
                Ok(Taken::New) => merged.added += 1,
                Ok(Taken::Known) => {}
                Ok(Taken::Different) => merged
                    .warnings
                    .push(format!("{} differs from an earlier task of the same id, which stays", folder.display())),
                Err(error) if Blame::of(&error) == Blame::Usage => {
                    merged.damaged.push(format!("{error:#}"));
                }
                Err(error) => return Err(error),
            }
        }
    }
    scores.iter().flatten().try_for_each(|scores| scores.store(out).map(drop))?;

    let records: Vec<_> = roots.iter().map(|root| RunRecord::read(root)).collect();
    for (root, _) in roots.iter().zip(&records).filter(|(_, record)| record.is_none()) {
        let name = root.display();
        if crate::pipeline::task_set::is_unfinished(root) {
            merged.warnings.push(format!("the run that made {name} has not ended; run it again, then merge"));
        } else if RunRecord::path(root).exists() {
            merged.warnings.push(format!("run.json in {name} is damaged; repeat the run that made it, then merge"));
        }
    }
    let records: Vec<_> = records.into_iter().flatten().collect();
    merged.warnings.extend(missing_shards(records.iter().filter_map(|record| record.shard)));
    if !records.is_empty() {
        let record = join(records, RunRecord::read(out));
        let failed = record.sources.iter().filter(|source| source.status == Status::Failed).count();
        merged.warnings.extend((failed > 0).then(|| format!("{} failed; run.json says why", count(failed, "source"))));
        record.write(&set)?;
    }
    merged.damaged.extend(set.damage());
    set.close()?;
    Ok(Merged { tasks: task::list(out)?.len(), ..merged })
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
    Ok(if source::read_workspace(&set.folder(id), OWN_LIMITS)? == files { Taken::Known } else { Taken::Different })
}

/// A source counts once, by its best record. The model's usage is that of the merged runs.
fn join(records: Vec<RunRecord>, earlier: Option<RunRecord>) -> RunRecord {
    let seconds = records.iter().filter_map(|record| record.timings.get("total").copied()).fold(0.0, f64::max);
    let mut usage = None::<Usage>;
    for more in records.iter().filter_map(|record| record.model.clone()) {
        usage.get_or_insert_default().add(more);
    }
    let mut sources = BTreeMap::<String, SourceRecord>::new();
    for source in records.into_iter().chain(earlier).flat_map(|record| record.sources) {
        if sources.get(&source.spec).is_none_or(|known| known.tasks < source.tasks) {
            sources.insert(source.spec.clone(), source);
        }
    }
    RunRecord::new(sources.into_values().collect(), usage, Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn missing_shards(shards: impl Iterator<Item = Shard>) -> Vec<String> {
    let mut arrays = BTreeMap::<_, BTreeSet<_>>::new();
    for shard in shards {
        arrays.entry(shard.count).or_default().insert(shard.index);
    }
    let warning = |(count, present): (u32, BTreeSet<u32>)| {
        let missing = (1..=count).filter(|number| !present.contains(number)).take(SHARDS_NAMED);
        let names: Vec<_> = missing.map(|number| format!("{number}/{count}")).collect();
        let lacks = (count as usize).saturating_sub(present.len());
        (!names.is_empty()).then(|| format!("of {count} shards, {lacks} did not come: {}", names.join(", ")))
    };
    arrays.into_iter().filter_map(warning).collect()
}
