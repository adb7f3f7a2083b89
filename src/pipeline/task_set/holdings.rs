//! What a set holds while a run adds to it: which tasks are whole, which are damaged, and the cut
//! of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::task::{Depth, Evidence, Grader, inspect, is_task};

/// Tasks go by the names of their folders.
#[derive(Default)]
pub struct Holdings {
    pub whole: BTreeMap<String, Held>,
    /// The damaged tasks, each with what is wrong.
    pub damaged: BTreeMap<String, String>,
    /// The cut of each task, also of those that are damaged or gone, where it is known.
    pub cuts: BTreeMap<String, String>,
    /// The tasks that this run added to `rejected.txt`, since they have the cut of a rejected one.
    pub rejected_by_this_run: BTreeSet<String>,
    pub last_added: Option<String>,
    /// The tasks of each cut that have been whole.
    by_cut: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    /// The task was there before this run, and stays.
    Before,
    /// This run made it, from the source with this number.
    FromSource(usize),
    /// The task is of format 1, and gives way to any new one of its cut.
    Outdated,
}

impl Held {
    pub fn of_stored(task: &Evidence) -> Self {
        if task.has_format_1_grader() {
            Self::Outdated
        } else {
            Self::Before
        }
    }
}

impl Holdings {
    /// Looks at those of the folders that it has not met.
    pub fn take_in(&mut self, folders: &[PathBuf]) {
        let look = |folder: &PathBuf| {
            let id = folder.file_name()?.to_str()?.to_owned();
            if self.whole.contains_key(&id) || self.damaged.contains_key(&id) || !is_task(folder) {
                return None;
            }
            let claim = |evidence: Evidence| (evidence.twin_key(), Held::of_stored(&evidence));
            Some((id, inspect(folder, Depth::Quick).map(claim)))
        };
        for (id, found) in folders.par_iter().filter_map(look).collect::<Vec<_>>() {
            match found {
                Ok((cut, held)) => self.add(&id, cut, held),
                Err(error) => {
                    self.damaged.insert(id, format!("{error:#}"));
                }
            }
        }
    }

    pub fn add(&mut self, id: &str, cut: String, held: Held) {
        self.damaged.remove(id);
        self.whole.insert(id.to_owned(), held);
        self.by_cut
            .entry(cut.clone())
            .or_default()
            .insert(id.to_owned());
        self.cuts.insert(id.to_owned(), cut);
    }

    /// The whole tasks of this cut, the one with the best right to stay first.
    pub fn twins(&self, cut: &str) -> Vec<(Held, String)> {
        let ids = self.by_cut.get(cut).into_iter().flatten();
        let ids = ids.filter(|id| self.cuts[*id] == cut);
        let mut twins: Vec<_> = ids
            .filter_map(|id| Some((*self.whole.get(id)?, id.clone())))
            .collect();
        twins.sort();
        twins
    }

    /// Whether `task` is the task `id` over again. Where the cut of that is lost, its name must
    /// tell.
    pub fn is_return_of(&self, task: &Evidence, id: &str) -> bool {
        match self.cuts.get(id) {
            _ if id == task.id => true,
            Some(cut) => *cut == task.twin_key(),
            // All `agent` tasks of a pack have the same name.
            None => {
                task.grader != Grader::Conversations && without_hash(id) == without_hash(&task.id)
            }
        }
    }
}

fn without_hash(id: &str) -> &str {
    id.rsplit_once('-').map_or(id, |(name, _)| name)
}
