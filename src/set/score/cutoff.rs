//! A model's results on code from before a day, against those on code from after it. A model that
//! remembers does better on what it could have seen. Pure.

use jiff::civil::Date;
use serde::Serialize;

use super::interval::{self, Estimate, Sample};
use super::{Scores, metrics};
use crate::task::Evidence;

#[derive(Serialize)]
pub struct Cutoff {
    pub day: String,
    /// The tasks whose age no history showed. They are on neither side.
    pub undated: usize,
    pub models: Vec<Split>,
}

#[derive(Serialize)]
pub struct Split {
    pub model: String,
    /// The day itself counts as before.
    pub before: Side,
    pub after: Side,
    /// Resolved before, less Resolved after. `None` if a side has no task.
    pub difference: Option<Estimate>,
}

#[derive(Serialize)]
pub struct Side {
    pub tasks: usize,
    pub resolved: Option<Estimate>,
    /// The median size of the solutions, since a side of larger tasks is harder whatever its age.
    pub median_lines: Option<usize>,
}

impl Cutoff {
    pub fn of<'a>(
        day: Date,
        tasks: &[&Evidence],
        models: impl Iterator<Item = &'a Scores>,
    ) -> Self {
        let dated = tasks.iter().filter(|task| task.written().is_some());
        let (after, before): (Vec<&Evidence>, Vec<&Evidence>) =
            dated.partition(|task| task.is_written_after(day));
        let split = |scores: &Scores| {
            let before = Side::of(&before, scores);
            let after = Side::of(&after, scores);
            let rates = before.resolved.zip(after.resolved);
            Split {
                model: scores.model.clone(),
                difference: rates.map(|(before, after)| interval::gap(before, after)),
                before,
                after,
            }
        };
        Self {
            day: day.to_string(),
            undated: tasks.len() - before.len() - after.len(),
            models: models.map(split).collect(),
        }
    }
}

impl Side {
    fn of(tasks: &[&Evidence], scores: &Scores) -> Self {
        let mut samples = Vec::<Sample>::new();
        let mut sizes = Vec::new();
        for task in tasks {
            if let Some(resolved) = metrics::resolved_at(scores, task) {
                samples.push((resolved, task.project()));
                sizes.push(task.solution.lines);
            }
        }
        sizes.sort_unstable();
        Self {
            tasks: samples.len(),
            resolved: (!samples.is_empty()).then(|| interval::share(&samples)),
            median_lines: sizes.get(sizes.len() / 2).copied(),
        }
    }
}
