//! Parts a set in two, so that no source and no code lies on both sides, and no task ever changes
//! its side.
//!
//! Tasks are placed in the order in which they came into the set, and each choice looks only at
//! those before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::pipeline::task_set::arrivals;
use crate::pipeline::task_set::arrivals::{Arrivals, Group};
use crate::task;
use crate::task::Evidence;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Side {
    Train,
    Test,
}

/// What each task shares with others, by its id.
type Marks = HashMap<String, BTreeSet<u64>>;

/// The side of each task, by its id. A task that shares a source or code with both sides has none.
pub fn sides(set: &Path, test_share: f64, seed: u64) -> Result<BTreeMap<String, Side>> {
    let folders = task::list(set)?;
    let arrivals = Arrivals::settle(set, &folders)?;
    let read = |folder: &PathBuf| {
        let evidence = Evidence::read(folder).ok()?;
        Some((evidence.id.clone(), arrivals::marks(folder, &evidence)))
    };
    let marks: Marks = folders.par_iter().filter_map(read).collect();

    let mut split = Split::new(&marks, test_share, seed);
    for batch in &arrivals.batches {
        split.place_batch(batch);
    }
    if split.free_groups < 2 {
        fail!(
            Usage,
            "all tasks of the set share a source or code, so it cannot be split; \
             mine another source"
        );
    }
    Ok(split.side_of_task)
}

struct Split<'a> {
    marks: &'a Marks,
    test_share: f64,
    seed: u64,
    side_of_task: BTreeMap<String, Side>,
    side_of_mark: HashMap<u64, Side>,
    on_test_side: usize,
    /// How many groups shared nothing with the tasks before them.
    free_groups: usize,
}

impl<'a> Split<'a> {
    fn new(marks: &'a Marks, test_share: f64, seed: u64) -> Self {
        let (side_of_task, side_of_mark) = Default::default();
        Self {
            marks,
            test_share,
            seed,
            side_of_task,
            side_of_mark,
            on_test_side: 0,
            free_groups: 0,
        }
    }

    fn place_batch(&mut self, batch: &[Group]) {
        let mut free = Vec::new();
        for group in batch {
            match Vec::from_iter(self.sides_near_group(group))[..] {
                [] => free.push(group),
                [side] => self.place_group(group, side),
                _ => self.place_one_by_one(group),
            }
        }
        free.sort_by_cached_key(|group| {
            Digest::default()
                .with(self.seed.to_le_bytes())
                .with(&group.project)
                .number()
        });
        self.free_groups += free.len();

        let for_test = self.choose_for_test(&free);
        for (number, group) in free.into_iter().enumerate() {
            let side = if for_test.contains(&number) {
                Side::Test
            } else {
                Side::Train
            };
            self.place_group(group, side);
        }
    }

    /// The numbers of the groups that bring the test side nearer to its share. Neither side stays
    /// empty needlessly.
    fn choose_for_test(&self, free: &[&Group]) -> BTreeSet<usize> {
        let total =
            self.side_of_task.len() + free.iter().map(|group| group.tasks.len()).sum::<usize>();
        let wanted = self.test_share * total as f64;
        let miss = |taken: usize| (taken as f64 - wanted).abs();
        let mut taken = self.on_test_side;
        let mut chosen = BTreeSet::new();
        for (number, group) in free.iter().enumerate() {
            let with_group = taken + group.tasks.len();
            if miss(with_group) < miss(taken) && with_group < total {
                taken = with_group;
                chosen.insert(number);
            }
        }
        if taken == 0 && wanted > 0.0 && self.free_groups > 1 {
            chosen.extend((0..free.len()).min_by_key(|&number| free[number].tasks.len()));
        }
        chosen
    }

    /// Places a group that would join the two sides. Each of its tasks goes where it can.
    fn place_one_by_one(&mut self, group: &Group) {
        let mut ids: Vec<_> = group.tasks.keys().collect();
        // Tasks that can go to either side come last, so that they take no side that a later task
        // cannot follow.
        ids.sort_by_cached_key(|id| self.sides_near_task(id).is_empty());
        for id in ids {
            match Vec::from_iter(self.sides_near_task(id))[..] {
                [] => self.place_task(id, Side::Train),
                [side] => self.place_task(id, side),
                _ => {}
            }
        }
    }

    fn place_group(&mut self, group: &Group, side: Side) {
        // The name keeps a project's later tasks on this side, even if these are deleted.
        self.side_of_mark
            .insert(arrivals::mark_of_name(&group.project), side);
        for id in group.tasks.keys() {
            self.place_task(id, side);
        }
    }

    fn place_task(&mut self, id: &str, side: Side) {
        self.side_of_task.insert(id.to_owned(), side);
        self.on_test_side += usize::from(side == Side::Test);
        for &mark in self.marks.get(id).into_iter().flatten() {
            self.side_of_mark.insert(mark, side);
        }
    }

    fn sides_near_group(&self, group: &Group) -> BTreeSet<Side> {
        let mut sides: BTreeSet<_> = group
            .tasks
            .keys()
            .flat_map(|id| self.sides_near_task(id))
            .collect();
        sides.extend(
            self.side_of_mark
                .get(&arrivals::mark_of_name(&group.project)),
        );
        sides
    }

    /// The sides that hold a task with which this one shares something.
    fn sides_near_task(&self, id: &str) -> BTreeSet<Side> {
        let marks = self.marks.get(id).into_iter().flatten();
        marks
            .filter_map(|mark| self.side_of_mark.get(mark).copied())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random batches of projects, some of whose tasks share code with tasks of earlier batches.
    fn history(rng: &mut fastrand::Rng) -> (Vec<Vec<Group>>, Marks) {
        let mut marks = Marks::new();
        let mut batches = Vec::new();
        for batch in 0..6 {
            let mut earlier: Vec<u64> = marks.values().flatten().copied().collect();
            earlier.sort_unstable();
            let mut groups = Vec::new();
            for number in 0..rng.usize(1..4) {
                let project = format!("p{batch}{number}");
                let mut tasks = BTreeMap::new();
                for task in 0..rng.usize(1..6) {
                    let mut own = BTreeSet::from([arrivals::mark_of_name(&project), rng.u64(..)]);
                    // Only one group of a batch borrows, since two that shared a mark would be one
                    // group.
                    if number == 0 && rng.bool() {
                        own.extend(rng.choose_multiple(earlier.iter().copied(), 2));
                    }
                    marks.insert(format!("{project}-{task}"), own);
                    tasks.insert(format!("{project}-{task}"), String::new());
                }
                groups.push(Group { project, tasks });
            }
            batches.push(groups);
        }
        (batches, marks)
    }

    #[test]
    fn as_a_set_grows_no_task_moves_and_nothing_lies_on_both_sides() {
        let mut on_neither_side = 0;
        for seed in 0..200 {
            let (batches, marks) = history(&mut fastrand::Rng::with_seed(seed));
            let sides_after = |count: usize| {
                let mut split = Split::new(&marks, 0.3, seed);
                for batch in batches[..count].iter() {
                    split.place_batch(batch);
                }
                split.side_of_task
            };
            let last = sides_after(batches.len());
            for count in 1..batches.len() {
                assert!(
                    sides_after(count)
                        .iter()
                        .all(|(id, side)| last[id] == *side)
                );
            }
            let marks_of = |side| -> BTreeSet<_> {
                last.iter()
                    .filter(|(_, placed)| **placed == side)
                    .flat_map(|(id, _)| &marks[id])
                    .collect()
            };
            assert!(
                marks_of(Side::Train).is_disjoint(&marks_of(Side::Test)),
                "seed {seed}"
            );
            on_neither_side += marks.len() - last.len();
        }
        assert!(on_neither_side > 0);
    }
}
