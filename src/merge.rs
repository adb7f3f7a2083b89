//! One task set from several, with their records, scores and rejections.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::environment::OWN_LIMITS;
use crate::fault::Blame;
use crate::model::Usage;
use crate::pipeline::{RunRecord, Shard, SourceRecord, Status};
use crate::score::Scores;
use crate::subset::rejected;
use crate::task::{self, Task, TaskSet};
use crate::text::count;
use crate::{interrupt, source};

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

/// The sets are only read. Of two tasks with one id, the first stays.
pub fn merge(sets: &[PathBuf], out: &Path) -> Result<Merged> {
    let listed = sets.iter().map(|it| task::list(it)).collect::<Result<Vec<_>>>()?;
    let roots: Vec<_> = sets.iter().map(|it| task::root(it)).collect();
    let scores = roots.iter().map(|it| Scores::read_all(it)).collect::<Result<Vec<_>>>()?;
    let lists = roots.iter().filter_map(|it| rejected::of(it));
    let rejections = lists.map(|it| rejected::read(&it)).collect::<Result<Vec<_>>>()?;

    let (set, mut merged) = (TaskSet::open(out)?, Merged::default());
    for folders in &listed {
        let outcomes: Vec<_> = folders.par_iter().map(|it| take(it, &set)).collect();
        for (folder, outcome) in folders.iter().zip(outcomes) {
            match outcome {
                Ok(Taken::New) => merged.added += 1,
                Ok(Taken::Known) => {}
                Ok(Taken::Different) => merged
                    .warnings
                    .push(format!("{} differs from an earlier task of the same id, which stays", folder.display())),
                Err(error) if Blame::of(&error) == Blame::Usage => {
                    merged.damaged.push(format!("{}: {error:#}", folder.display()));
                }
                Err(error) => return Err(error),
            }
        }
    }
    scores.iter().flatten().try_for_each(|it| it.store(out).map(drop))?;
    rejected::add(out, rejections.into_iter().flatten())?;

    let records: Vec<_> = roots.iter().map(|it| RunRecord::read(it)).collect();
    for (root, _) in roots.iter().zip(&records).filter(|(_, it)| it.is_none()) {
        let name = root.display();
        if task::is_unfinished(root) {
            merged.warnings.push(format!("the run that made {name} has not ended; run it again, then merge"));
        } else if RunRecord::path(root).exists() {
            merged.warnings.push(format!("run.json in {name} is damaged; repeat the run that made it, then merge"));
        }
    }
    let records: Vec<_> = records.into_iter().flatten().collect();
    merged.warnings.extend(missing_shards(records.iter().filter_map(|it| it.shard)));
    if !records.is_empty() {
        let record = join(records, RunRecord::read(out));
        let failed = record.sources.iter().filter(|it| it.status == Status::Failed).count();
        merged.warnings.extend((failed > 0).then(|| format!("{} failed; run.json says why", count(failed, "source"))));
        record.write(&set)?;
    }
    set.write_index()?;
    Ok(Merged { tasks: task::list(out)?.len(), ..merged })
}

fn take(folder: &Path, set: &TaskSet) -> Result<Taken> {
    interrupt::check()?;
    let task = Task::read(folder)?;
    task.check_whole()?;
    // The files themselves, since a newer release may write the same evidence in other bytes.
    let (id, files) = (&task.evidence.id, source::read_workspace(folder, OWN_LIMITS)?);
    if !set.folder(id).exists() {
        return set.adopt(id, &files).map(|()| Taken::New);
    }
    Ok(if source::read_workspace(&set.folder(id), OWN_LIMITS)? == files { Taken::Known } else { Taken::Different })
}

/// A source counts once, by its best record. The model's usage is that of the merged runs.
fn join(records: Vec<RunRecord>, earlier: Option<RunRecord>) -> RunRecord {
    let seconds = records.iter().filter_map(|it| it.timings.get("total").copied()).fold(0.0, f64::max);
    let mut usage = None::<Usage>;
    records.iter().filter_map(|it| it.model.clone()).for_each(|it| usage.get_or_insert_default().add(it));
    let mut sources = BTreeMap::<String, SourceRecord>::new();
    for source in records.into_iter().chain(earlier).flat_map(|it| it.sources) {
        if sources.get(&source.spec).is_none_or(|known| known.tasks < source.tasks) {
            sources.insert(source.spec.clone(), source);
        }
    }
    RunRecord::new(sources.into_values().collect(), usage, Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn missing_shards(shards: impl Iterator<Item = Shard>) -> Vec<String> {
    let mut arrays = BTreeMap::<_, BTreeSet<_>>::new();
    shards.for_each(|it| _ = arrays.entry(it.count).or_default().insert(it.index));
    let warning = |(count, present): (u32, BTreeSet<u32>)| {
        let missing = (1..=count).filter(|it| !present.contains(it)).take(SHARDS_NAMED);
        let names: Vec<_> = missing.map(|it| format!("{it}/{count}")).collect();
        let lacks = (count as usize).saturating_sub(present.len());
        (!names.is_empty()).then(|| format!("of {count} shards, {lacks} did not come: {}", names.join(", ")))
    };
    arrays.into_iter().filter_map(warning).collect()
}
