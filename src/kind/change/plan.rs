//! The changes of one project that may give a task, the largest first.

use std::cmp::Reverse;

use anyhow::Result;

use super::groups::{self, Group};
use super::work::Work;
use crate::base::fault::fail;
use crate::base::text::count;
use crate::config::Cut;
use crate::language::Found;
use crate::source::past::Past;

pub struct Planner<'p> {
    pub past: &'p Past<'p>,
    pub project: &'p Found,
    pub cut: &'p Cut,
}

impl<'p> Planner<'p> {
    /// Only work that `is_new` is used. A joined group comes before its single steps, which get
    /// their turn if it fails.
    pub fn groups(&self, is_new: &dyn Fn(&Work) -> bool) -> Vec<Group<'p>> {
        let mut groups = Vec::new();
        for line in self.lines() {
            let is_usable = |work: &Work| !work.step.is_passed_over && !work.is_compiled;
            let is_single = |work: &Work| is_usable(work) && !self.holds_many(work) && is_new(work);
            for group in groups::join(&line, is_single, self.cut.max_lines) {
                let singles = group.works.iter().filter(|_| group.works.len() > 1);
                let singles = Vec::from_iter(singles.cloned().map(Group::of));
                groups.push((false, group));
                groups.extend(singles.into_iter().map(|single| (true, single)));
            }
            let mixed = line
                .iter()
                .filter(|work| is_usable(work) && self.holds_many(work));
            let shares = mixed.flat_map(Work::shares).filter(is_new);
            groups.extend(shares.map(|share| (false, Group::of(share))));
        }
        groups.retain(|(_, group)| {
            group.has_tests() && group.lines() >= self.cut.min_lines_of_change()
        });
        groups.sort_by_cached_key(|(is_part, group)| (*is_part, Reverse(expected_lines(group))));
        groups.into_iter().map(|(_, group)| group).collect()
    }

    /// The marks of all the work that the history holds.
    pub fn marks(&self) -> Vec<String> {
        let mut works = self.lines().concat();
        let mixed = works.iter().filter(|work| self.holds_many(work));
        let shares = Vec::from_iter(mixed.flat_map(Work::shares));
        works.extend(shares);
        works.iter().map(Work::mark).collect()
    }

    /// Fails with the reason why the history has no group at all.
    pub fn refuse<T>(&self, since: jiff::civil::Date) -> Result<T> {
        let works = self.lines().concat();
        let name = self.past.step_name();
        let with_code = Vec::from_iter(works.iter().filter(|work| !work.sources.is_empty()));
        let with_tests = Vec::from_iter(with_code.iter().filter(|work| !work.tests.is_empty()));
        let (all, changing) = (count(works.len(), name), with_code.len());
        if works.is_empty() {
            fail!(
                Unsuitable,
                "it has no {name} after {since} that follows another; try an earlier --since"
            );
        } else if with_code.is_empty() {
            fail!(
                Unsuitable,
                "none of its {all} after {since} changes its code; try an earlier --since"
            );
        } else if with_tests.is_empty() {
            fail!(
                Unsuitable,
                "{changing} of its {all} after {since} changed its code, but none came with tests; \
                 try an earlier --since, or --kinds feature"
            );
        }
        let least = self.cut.min_lines_of_change();
        fail!(
            Unsuitable,
            "{} of its {all} after {since} came with tests, but each is smaller than {least} lines, too \
             large, in compiled code, or in a task already; try an earlier --since",
            with_tests.len()
        );
    }

    fn lines(&self) -> Vec<Vec<Work<'p>>> {
        let work = |(position, step)| Work::of(self.project, step, position);
        let lines = self.past.lines.iter();
        lines
            .map(|line| line.iter().enumerate().map(work).collect())
            .collect()
    }

    /// A release, or a commit too large for a task, is taken for many things at once.
    fn holds_many(&self, work: &Work) -> bool {
        work.step.messages.is_empty() || Group::of(work.clone()).patch_lines() > self.cut.max_lines
    }
}

/// The size of a share is known only once it is trimmed. That of its tests is a guess at it.
fn expected_lines(group: &Group) -> usize {
    match group.first().focus {
        Some(_) => group.lines().min(group.first().tests[0].added.len()),
        None => group.lines(),
    }
}
