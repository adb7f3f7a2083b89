//! Finds repositories on GitHub, and pins each to a commit.

mod filters;
mod github;
mod range;

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

pub use self::filters::{Filters, Preset};
pub use self::github::GitHub;
use self::github::{PAGE_SIZE, Page, Repository};
use self::range::Range;
use crate::base::text::count;
use crate::source::Spec;

/// GitHub gives no more for one search.
const MAX_RESULTS: usize = 1000;
/// How often a range whose results keep coming short is halved before that is accepted.
const MAX_SHORT_SPLITS: usize = 4;

#[derive(Serialize)]
pub struct Found {
    /// A source for `run`.
    pub spec: String,
    pub name: String,
    pub stars: u64,
    /// GitHub's label. `run` reads the licence from the files.
    pub license: String,
}

pub struct Discovery<'a> {
    pub github: &'a GitHub<'a>,
    pub filters: &'a Filters,
    pub limit: usize,
    pub note: &'a dyn Fn(String),
    pub emit: &'a mut dyn FnMut(Found),
}

#[derive(Default)]
pub struct Tally {
    pub found: usize,
    pub left_out: usize,
    /// The searches whose results GitHub never gave in full.
    pub incomplete: usize,
    seen: HashSet<String>,
}

impl Discovery<'_> {
    /// Within each search, the most starred come first.
    pub fn run(&mut self) -> Result<Tally> {
        let mut tally = Tally::default();
        for terms in self.filters.searches() {
            let mut pending = vec![(Range::of(self.filters)?, 0)];
            let mut is_whole = true;
            while let Some((range, short_splits)) =
                pending.pop().filter(|_| tally.found < self.limit)
            {
                let query = format!("{terms} {range}");
                let first = self.github.search(&query, 1)?;
                if std::mem::take(&mut is_whole) {
                    (self.note)(format!(
                        "GitHub has {} for: {terms}",
                        count(first.total_count, "result")
                    ));
                }
                let halves = range.halves(
                    first
                        .items
                        .iter()
                        .map(|repository| repository.stargazers_count)
                        .max(),
                );
                let is_capped =
                    first.total_count > MAX_RESULTS && self.limit - tally.found > PAGE_SIZE;
                let is_tried = !is_capped || halves.is_none();
                let is_large = first.total_count > MAX_RESULTS;
                if is_tried && self.read(&query, first, &mut tally)? {
                    continue;
                }
                let short_splits = short_splits + usize::from(!is_large);
                match halves.filter(|_| short_splits <= MAX_SHORT_SPLITS) {
                    Some(halves) => pending.extend(halves.map(|half| (half, short_splits))),
                    None => tally.incomplete += 1,
                }
            }
        }
        Ok(tally)
    }

    /// Takes the pages of one search. False when they did not hold all of its results.
    fn read(&mut self, query: &str, mut page: Page, tally: &mut Tally) -> Result<bool> {
        let mut names = HashSet::new();
        let mut is_complete = true;
        for number in 1.. {
            is_complete &= !page.incomplete_results;
            let is_last =
                page.items.is_empty() || number * PAGE_SIZE >= page.total_count.min(MAX_RESULTS);
            for repository in &page.items {
                if tally.found == self.limit {
                    return Ok(true);
                }
                names.insert(repository.full_name.clone());
                if tally.seen.insert(repository.full_name.to_lowercase()) {
                    self.take(repository, tally)?;
                }
            }
            if is_last || tally.found == self.limit {
                break;
            }
            page = self.github.search(query, number + 1)?;
        }
        Ok(tally.found == self.limit || is_complete && names.len() >= page.total_count)
    }

    fn take(&mut self, repository: &Repository, tally: &mut Tally) -> Result<()> {
        let Some(license) = self.filters.admits(repository) else {
            tally.left_out += 1;
            return Ok(());
        };
        let name = &repository.full_name;
        let Some(spec) = self
            .github
            .head(repository)?
            .and_then(|commit| pinned(repository, &commit))
        else {
            (self.note)(format!("{name} is left out: it is gone or empty"));
            tally.left_out += 1;
            return Ok(());
        };
        tally.found += 1;
        (self.emit)(Found {
            spec,
            name: name.clone(),
            stars: repository.stargazers_count,
            license,
        });
        Ok(())
    }
}

/// `owner/name@commit` on github.com, and the whole address elsewhere.
fn pinned(repository: &Repository, commit: &str) -> Option<String> {
    let address = url::Url::parse(&repository.clone_url).ok()?;
    let line = format!("{address}@{commit}");
    Spec::parse(&line)
        .ok()
        .map(|spec| if spec.is_local() { line } else { spec.label() })
}
