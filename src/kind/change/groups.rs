//! Joins the steps of one feature. It reads only their edits, so it costs no run.

use std::collections::{BTreeMap, BTreeSet};

use super::work::{Work, net_lines, new_lines};
use crate::base::text;
use crate::source::past::Edit;

/// A step that comes later than this after a feature's last is new work.
const MAX_GAP_DAYS: i32 = 30;
/// A step goes on with a feature if so many of the lines that it takes out are the feature's.
const REWRITTEN_SHARE: f64 = 1.0 / 3.0;
/// Other steps in between may edit the feature's files, and ride along with it, up to this share.
const MAX_PASSENGER_SHARE: f64 = 0.25;

/// The steps of one feature or fix, the oldest first.
#[derive(Clone)]
pub struct Group<'p> {
    pub works: Vec<Work<'p>>,
}

impl<'p> Group<'p> {
    pub fn of(work: Work<'p>) -> Self {
        Self { works: vec![work] }
    }

    pub fn first(&self) -> &Work<'p> {
        &self.works[0]
    }

    pub fn last(&self) -> &Work<'p> {
        &self.works[self.works.len() - 1]
    }

    pub fn sources(&self) -> Vec<&'p Edit> {
        self.works
            .iter()
            .flat_map(|work| &work.sources)
            .copied()
            .collect()
    }

    pub fn tests(&self) -> Vec<&'p Edit> {
        self.works
            .iter()
            .flat_map(|work| &work.tests)
            .copied()
            .collect()
    }

    /// The size that its solution will have at most, but for moved lines.
    pub fn lines(&self) -> usize {
        new_lines(&self.sources()).len()
    }

    /// The same with comments, and with the lines that move to another file, which a patch has to write anew.
    pub fn patch_lines(&self) -> usize {
        let mut by_file = BTreeMap::<&str, Vec<&Edit>>::new();
        for edit in self.sources() {
            by_file.entry(&edit.path).or_default().push(edit);
        }
        by_file.values().map(|edits| net_lines(edits).len()).sum()
    }

    pub fn has_tests(&self) -> bool {
        !new_lines(&self.tests()).is_empty()
    }

    pub fn marks(&self) -> Vec<String> {
        self.works.iter().map(Work::mark).collect()
    }

    fn is_continued_by(&self, next: &Work) -> bool {
        let last = self.last();
        let gap = next.step.landed - last.step.landed;
        if gap.get_days() > MAX_GAP_DAYS {
            return false;
        }
        let is_same_author = !next.step.people.is_disjoint(&last.step.people);
        let is_adjacent = is_same_author && next.position == last.position + 1;
        // Tests may come a step before or after their code.
        let completes = next.sources.is_empty() || self.sources().is_empty();
        is_adjacent && completes || self.is_rewritten_by(next) || self.is_built_on_by(next)
    }

    fn is_rewritten_by(&self, next: &Work) -> bool {
        let is_telling = |line: &&str| line.len() > 12;
        let own: BTreeSet<_> = new_lines(&self.sources()).into_iter().collect();
        let removed = next.sources.iter().flat_map(|edit| &edit.removed);
        let removed = Vec::from_iter(removed.map(|line| line.trim()).filter(is_telling));
        let shared = removed.iter().filter(|line| own.contains(*line)).count();
        shared > 0 && shared as f64 >= REWRITTEN_SHARE * removed.len() as f64
    }

    /// Whether the step mostly edits files that the group made, or uses what the group defined.
    fn is_built_on_by(&self, next: &Work) -> bool {
        let edits = [self.sources(), self.tests()].concat();
        let made: BTreeSet<_> = edits
            .iter()
            .filter(|edit| edit.is_new)
            .map(|edit| &edit.path)
            .collect();
        let own = if next.sources.is_empty() {
            &next.tests
        } else {
            &next.sources
        };
        let in_made = own.iter().filter(|edit| made.contains(&edit.path));
        if 2 * size(in_made) > size(own) {
            return true;
        }
        let used = text::words(&new_lines(own).join("\n"));
        self.works
            .iter()
            .any(|work| !work.defined_names().is_disjoint(&used))
    }

    /// Whether the steps in between that are not its own leave its files mostly alone.
    fn is_undisturbed(&self, line: &[Work]) -> bool {
        let sources = self.sources();
        let paths: BTreeSet<_> = sources.iter().map(|edit| &edit.path).collect();
        let is_own = |work: &&Work| self.works.iter().any(|own| own.position == work.position);
        let others = line[self.first().position..self.last().position]
            .iter()
            .filter(|work| !is_own(work));
        let passengers = others
            .flat_map(|work| &work.sources)
            .filter(|edit| paths.contains(&edit.path));
        size(passengers) as f64 <= MAX_PASSENGER_SHARE * size(&sources) as f64
    }
}

/// Groups the steps of one line that are `wanted`. No group grows past `max_lines`.
pub fn join<'p>(
    line: &[Work<'p>],
    wanted: impl Fn(&Work) -> bool,
    max_lines: usize,
) -> Vec<Group<'p>> {
    let mut groups: Vec<Group> = Vec::new();
    let has_code = |work: &&Work| !work.sources.is_empty() || !work.tests.is_empty();
    for work in line.iter().filter(has_code).filter(|work| wanted(work)) {
        let grown = |(index, group): (usize, &Group<'p>)| {
            let mut grown = group.is_continued_by(work).then(|| group.clone())?;
            grown.works.push(work.clone());
            (grown.patch_lines() <= max_lines && grown.is_undisturbed(line))
                .then_some((index, grown))
        };
        // The groups stand in the order of their last steps.
        match groups.iter().enumerate().rev().find_map(grown) {
            Some((index, grown)) => {
                groups.remove(index);
                groups.push(grown);
            }
            None => groups.push(Group::of(work.clone())),
        }
    }
    groups
}

fn size<'e>(edits: impl IntoIterator<Item = &'e &'e Edit>) -> usize {
    edits
        .into_iter()
        .map(|edit| edit.added.len() + edit.removed.len())
        .sum()
}
