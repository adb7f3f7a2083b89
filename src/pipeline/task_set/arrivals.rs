//! `arrivals.json`: in which order the tasks came into a set.
//!
//! The split places tasks in that order, so that a later task cannot move an earlier one. The
//! record outlives a task's folder, so the cut of a task that was rejected and then deleted stays
//! known.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::take_turn;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::{cache, text};
use crate::copies::likeness::Written;
use crate::task::{Evidence, FORMAT_VERSION, read_solution};

pub const FILE: &str = "arrivals.json";
const MAX_MEGABYTES: u64 = 1024;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Arrivals {
    format_version: u32,
    /// What each run or merge added.
    pub batches: Vec<Vec<Group>>,
}

/// Tasks of one batch that share a source or code, directly or through one another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The project of the group's first task.
    pub project: String,
    /// The cut of each task, by its id.
    pub tasks: BTreeMap<String, String>,
}

impl Arrivals {
    /// What a set has recorded. Its other tasks, which include all those of format 1, make a last
    /// batch.
    pub fn of(set: &Path, folders: &[PathBuf]) -> Result<Self> {
        let mut arrivals = Self::read(set)?;
        arrivals.add_batch(folders);
        Ok(arrivals)
    }

    /// Like `of`, and records the last batch too, so that tasks which come later cannot become part
    /// of it.
    pub fn settle(set: &Path, folders: &[PathBuf]) -> Result<Self> {
        let _turn = take_turn(set)?;
        let stored = Self::read(set)?;
        let mut arrivals = stored.clone();
        arrivals.add_batch(folders);
        if arrivals != stored {
            // Nothing can be added to a set that cannot be written, and a run records what it finds
            // before it adds.
            let _ = cache::write_whole(&set.join(FILE), &serde_json::to_vec(&arrivals)?);
        }
        Ok(arrivals)
    }

    pub fn read(set: &Path) -> Result<Self> {
        let file = set.join(FILE);
        if !file.exists() {
            return Ok(Self {
                format_version: FORMAT_VERSION,
                batches: Vec::new(),
            });
        }
        match serde_json::from_str::<Self>(&text::read(
            &file,
            MAX_MEGABYTES,
            "the file that taskmine wrote",
        )?) {
            Ok(arrivals) if arrivals.format_version > FORMAT_VERSION => {
                fail!(
                    Usage,
                    "{} was made by a newer taskmine; upgrade to read it",
                    file.display()
                )
            }
            Ok(arrivals) => Ok(arrivals),
            Err(error) => fail!(
                Usage,
                "{} is damaged ({error}); restore it, or remove it, after which tasks may change \
                 sides in --split",
                file.display()
            ),
        }
    }

    /// The cut of every task that the set has ever held, by its id.
    pub fn cuts(&self) -> BTreeMap<String, String> {
        self.batches
            .iter()
            .flatten()
            .flat_map(|group| group.tasks.clone())
            .collect()
    }

    /// Takes over the order of another set, for the tasks that are new here.
    pub fn append(&mut self, other: Self) {
        let known = self.cuts();
        for mut batch in other.batches {
            for group in &mut batch {
                group.tasks.retain(|id, _| !known.contains_key(id));
            }
            batch.retain(|group| !group.tasks.is_empty());
            if !batch.is_empty() {
                self.batches.push(batch);
            }
        }
    }

    /// Records, as one batch, those of the tasks that are not recorded yet.
    pub fn add_batch(&mut self, folders: &[PathBuf]) {
        let known = self.cuts();
        let is_known = |folder: &Path| {
            folder
                .file_name()
                .is_some_and(|name| known.contains_key(&*name.to_string_lossy()))
        };
        let read = |folder: &PathBuf| {
            let evidence = Evidence::read(folder)
                .ok()
                .filter(|evidence| !known.contains_key(&evidence.id))?;
            let marks = marks(folder, &evidence);
            Some((evidence.without_lists(), marks))
        };
        let new: Vec<_> = folders
            .par_iter()
            .filter(|folder| !is_known(folder))
            .filter_map(read)
            .collect();
        if !new.is_empty() {
            self.batches.push(group_by_marks(&new));
        }
    }
}

/// Numbers of which two tasks share one if they share a project's name, a revision, a
/// `content_hash` or a stretch of code.
pub fn marks(folder: &Path, evidence: &Evidence) -> BTreeSet<u64> {
    let names = [
        evidence.project(),
        &evidence.source.spec,
        &evidence.source.revision,
        &evidence.content_hash,
    ];
    // A task that has lost its solution is still placed by its names.
    let solution = read_solution(folder).unwrap_or_default();
    let code = Written::of_patch(&solution).marks();
    names.into_iter().map(mark_of_name).chain(code).collect()
}

pub fn mark_of_name(name: &str) -> u64 {
    Digest::default().with(name).number()
}

fn group_by_marks(tasks: &[(Evidence, BTreeSet<u64>)]) -> Vec<Group> {
    let mut related = UnionFind::new(tasks.len());
    let mut first_with_mark = HashMap::new();
    for (number, (_, marks)) in tasks.iter().enumerate() {
        for mark in marks {
            related.union(*first_with_mark.entry(mark).or_insert(number), number);
        }
    }
    let mut groups = BTreeMap::new();
    for (number, (evidence, _)) in tasks.iter().enumerate() {
        let empty = || Group {
            project: evidence.project().to_owned(),
            tasks: BTreeMap::new(),
        };
        let group = groups.entry(related.find_mut(number)).or_insert_with(empty);
        group.tasks.insert(evidence.id.clone(), evidence.twin_key());
    }
    groups.into_values().collect()
}
