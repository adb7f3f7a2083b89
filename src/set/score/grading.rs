//! Turns what was submitted into attempts: grades it, once for each task and patch, and audits it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::{Attempt, Attempts, Scores, Submitted, Usage};
use crate::base::digest::Digest;
use crate::base::fault::Blame;
use crate::base::interrupt;
use crate::config::Config;
use crate::environment::Machine;
use crate::grading;
use crate::grading::{Submission, Verdict};
use crate::pipeline::cluster::Cluster;
use crate::sandbox::runtime;
use crate::set::audit;
use crate::set::subset::Listed;
use crate::task::Task;

/// A failure of the machine is tried again after each of these.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(2)];

/// Where patches are graded.
pub enum Judge {
    Local(Box<Machine>),
    Cluster(Box<Cluster>),
}

pub struct Scorer<'a> {
    /// `None` when nothing has to be graded. An error says why nothing can be.
    pub judge: Option<&'a Result<Judge>>,
    /// Its `[limits]` replace the tasks' own.
    pub config: &'a Config,
    pub tell: &'a (dyn Fn(&Submitted, &Attempt) + Sync),
}

impl Scorer<'_> {
    /// A model's runs are as many as its most attempted task has. Each task with fewer is missing
    /// from the others.
    pub fn score(&self, tasks: &[Listed], submitted: &[Submitted]) -> Result<Vec<Scores>> {
        let by_id: BTreeMap<_, _> = tasks
            .iter()
            .map(|listed| (&listed.evidence.id, listed))
            .collect();
        let mut models: BTreeMap<_, _> = submitted
            .iter()
            .map(|one| (&one.model, Attempts::new()))
            .collect();
        for (number, attempt) in self.grade_all(&by_id, submitted)? {
            let Submitted { model, task, .. } = &submitted[number];
            let attempts = models.entry(model).or_default();
            attempts.entry(task.clone()).or_default().push(attempt);
        }
        let mut scores = Vec::new();
        for (model, mut attempts) in models {
            let runs = attempts.values().map(Vec::len).max().unwrap_or(1);
            for &id in by_id.keys() {
                attempts
                    .entry(id.clone())
                    .or_default()
                    .resize_with(runs, Attempt::default);
            }
            scores.push(Scores::new(model.clone(), attempts));
        }
        Ok(scores)
    }

    /// The attempts at known tasks, by their index in `submitted`.
    fn grade_all(
        &self,
        tasks: &BTreeMap<&String, &Listed>,
        submitted: &[Submitted],
    ) -> Result<BTreeMap<usize, Attempt>> {
        // Equal patches take turns, so that all but the first find the verdict in the cache.
        let mut equal_patches = BTreeMap::<_, Vec<_>>::new();
        for (number, one) in submitted.iter().enumerate() {
            if tasks.contains_key(&one.task) {
                equal_patches
                    .entry((&one.task, &one.patch))
                    .or_default()
                    .push(number);
            }
        }
        let grade = |&number: &usize| {
            let one = &submitted[number];
            Ok((number, self.attempt(tasks[&one.task], one)?))
        };
        let grade_in_turn =
            |group: &Vec<usize>| group.iter().map(grade).collect::<Result<Vec<_>>>();
        let groups: Vec<_> = equal_patches.into_values().collect();
        let graded: Vec<_> = groups
            .par_iter()
            .with_max_len(1)
            .map(grade_in_turn)
            .collect::<Result<_>>()?;
        Ok(graded.into_iter().flatten().collect())
    }

    fn attempt(&self, task: &Listed, submitted: &Submitted) -> Result<Attempt> {
        interrupt::check()?;
        let patch = submitted.patch.as_deref();
        let attempt = match (&submitted.judged, self.judge) {
            (Some(judged), _) => judged.clone(),
            (None, Some(Ok(judge))) => {
                match judge.verdict(task, self.config, patch.unwrap_or_default()) {
                    Ok(verdict) => Attempt::of(&verdict, patch),
                    Err(error) => Attempt::error(format!("{error:#}")),
                }
            }
            (None, Some(Err(error))) => Attempt::error(format!("{error:#}")),
            (None, None) => Attempt::error("it was not graded".into()),
        };
        interrupt::check()?;
        let found = audit::examine(task, &submitted.transcripts, patch);
        let given = submitted.usage;
        let usage = Usage {
            turns: given.turns.or(found.turns),
            cost_usd: given.cost_usd.or(found.cost_usd),
            ..given
        };
        let attempt = Attempt {
            usage,
            audited: found.has_actions,
            flags: found.flags,
            ..attempt
        };
        (self.tell)(submitted, &attempt);
        Ok(attempt)
    }
}

impl Judge {
    /// Grades a patch, or takes its verdict from the cache. The grader and its limits are part of
    /// the task's files, so the key holds all that a verdict depends on. Errors are never kept.
    /// are never kept.
    fn verdict(&self, listed: &Listed, config: &Config, patch: &[u8]) -> Result<Verdict> {
        let task = Task::read(&listed.folder)?.with_limits_of(config)?;
        let files = task.folder()?;
        let key = Digest::default()
            .with(files.digest())
            .with(patch)
            .with(env!("CARGO_PKG_VERSION"));
        // Today's code mends the patches of older tasks.
        let key = key.with(runtime::packages(&["taskmine_diff"]).digest());
        match self {
            Self::Local(machine) => {
                let key = key
                    .with(machine.sandbox.name())
                    .with_json(&machine.base_image)
                    .hex();
                let submission = Submission::Patch(patch.to_vec());
                retried(|| {
                    machine.cache.value("verdicts", &key, || {
                        grading::grade(machine, &task, &submission)
                    })
                })
            }
            Self::Cluster(cluster) => {
                cluster
                    .cache
                    .value("verdicts", &key.with(&cluster.conditions).hex(), || {
                        cluster.grade(&files, patch)
                    })
            }
        }
    }
}

fn retried<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match work() {
            Err(error) if Blame::of(&error) == Blame::Machine && !interrupt::raised() => {
                std::thread::sleep(pause)
            }
            outcome => return outcome,
        }
    }
    work()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_of_the_machine_is_tried_again() {
        for (blame, expected) in [(Blame::Machine, true), (Blame::Usage, false)] {
            let mut outcomes = vec![Ok(()), Err(blame.error("once"))];
            assert_eq!(retried(|| outcomes.pop().unwrap()).is_ok(), expected);
        }
    }
}
