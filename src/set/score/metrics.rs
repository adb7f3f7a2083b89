//! The figures of a model's attempts. Every one is a mean over tasks, of each task's mean over the
//! runs that count. Pure.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use serde::Serialize;

use super::cutoff::Cutoff;
use super::interval::{Estimate, Sample};
use super::{Attempt, Cause, Outcome, Scores, Usage, interval};
use crate::task::{Evidence, Grader};

const USUAL_K: [usize; 9] = [1, 2, 4, 5, 8, 10, 16, 32, 64];

type Row<'a> = (&'a Evidence, &'a [Attempt]);

#[derive(Serialize)]
pub struct Board {
    /// The best on the shared tasks first, and the controls last.
    pub models: Vec<Model>,
    /// How many tasks count for every model. Only on those can the models be ranked.
    pub shared_tasks: usize,
    pub comparisons: Vec<Comparison>,
    /// Only if the user gave a day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Cutoff>,
}

#[derive(Serialize)]
pub struct Model {
    pub model: String,
    /// Whether it checks the set, and is no model.
    pub control: bool,
    /// False while an attempt is an error.
    pub complete: bool,
    pub resolved_shared: Option<Estimate>,
    #[serde(flatten)]
    pub overall: Figures,
    pub by: BTreeMap<&'static str, BTreeMap<String, Figures>>,
}

/// A rate is `None` where no attempt counts.
#[derive(Serialize)]
pub struct Figures {
    /// The tasks with an attempt that counts.
    pub tasks: usize,
    pub sources: usize,
    /// The fewest attempts that a task has.
    pub runs: usize,
    pub resolved: Option<Estimate>,
    /// While there are errors: `resolved` if none of them resolves, and if all do.
    pub resolved_between: Option<[f64; 2]>,
    /// The resolved rate if every flagged attempt counts as unresolved.
    pub resolved_unflagged: Option<Estimate>,
    pub passed: Option<Estimate>,
    pub pass_at: BTreeMap<usize, Estimate>,
    /// The chance that all of k runs resolve a task.
    pub pass_all: BTreeMap<usize, Estimate>,
    /// This rate and the next are for services alone.
    pub started: Option<Estimate>,
    pub resolved_if_started: Option<Estimate>,
    /// From here on, the figures count attempts.
    pub outcomes: BTreeMap<Outcome, usize>,
    pub causes: BTreeMap<Cause, usize>,
    pub audited: usize,
    pub flagged: usize,
    pub usage: BTreeMap<&'static str, Amount>,
}

/// A sum over the attempts that state it.
#[derive(Serialize)]
pub struct Amount {
    pub total: f64,
    pub mean: f64,
    pub attempts: usize,
}

/// Two models, on the tasks that both have.
#[derive(Serialize)]
pub struct Comparison {
    pub models: [String; 2],
    pub tasks: usize,
    /// The first one's Resolved less the second's.
    pub difference: Estimate,
    pub p_value: f64,
    pub better: usize,
    pub worse: usize,
}

impl Board {
    /// Without `ks`, pass@k is given for the usual values up to the number of runs.
    pub fn of(tasks: &[&Evidence], all: &[Scores], ks: &[usize], cutoff: Option<Date>) -> Self {
        let shared = shared_tasks(tasks, all);
        let mut ranked: Vec<_> = all
            .iter()
            .filter_map(|scores| Some((Model::of(tasks, &shared, scores, ks)?, scores)))
            .collect();
        ranked.sort_by(|(one, _), (other, _)| {
            one.control
                .cmp(&other.control)
                .then(other.standing().total_cmp(&one.standing()))
        });
        let mut comparisons = Vec::new();
        for (place, (_, one)) in ranked.iter().enumerate() {
            comparisons.extend(
                ranked[place + 1..]
                    .iter()
                    .filter_map(|(_, other)| Comparison::of(tasks, one, other)),
            );
        }
        let rivals = ranked
            .iter()
            .map(|(_, scores)| *scores)
            .filter(|scores| !scores.is_control());
        Self {
            cutoff: cutoff.map(|day| Cutoff::of(day, tasks, rivals)),
            models: ranked.into_iter().map(|(model, _)| model).collect(),
            shared_tasks: shared.len(),
            comparisons,
        }
    }
}

impl Model {
    fn of(
        tasks: &[&Evidence],
        shared: &[&Evidence],
        scores: &Scores,
        ks: &[usize],
    ) -> Option<Self> {
        let rows = rows_of(tasks, scores);
        let runs = rows.iter().map(|(_, attempts)| attempts.len()).min()?;
        let usual = USUAL_K.into_iter().filter(|&k| k < runs).chain([runs]);
        let ks: &Vec<_> = &if ks.is_empty() {
            usual.collect()
        } else {
            ks.to_vec()
        };
        let by = |name: fn(&Evidence) -> String| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for &(task, attempts) in &rows {
                groups.entry(name(task)).or_default().push((task, attempts));
            }
            groups
                .into_iter()
                .map(|(name, rows)| (name, Figures::of(&rows, ks)))
                .collect()
        };
        let by = BTreeMap::from([
            ("kind", by(|task| task.kind.clone())),
            ("language", by(|task| task.language.clone())),
            ("source", by(|task| task.source.spec.clone())),
            ("difficulty", by(|task| task.difficulty.name().to_owned())),
        ]);
        let overall = Figures::of(&rows, ks);
        Some(Self {
            model: scores.model.clone(),
            control: scores.is_control(),
            complete: overall.outcomes[&Outcome::Error] == 0,
            resolved_shared: over_tasks(&rows_of(shared, scores), |attempts| {
                share(attempts, resolves)
            }),
            overall,
            by,
        })
    }

    /// The figure by which models are ordered. Without shared tasks, all have the same.
    fn standing(&self) -> f64 {
        let estimate = if self.control {
            self.overall.resolved
        } else {
            self.resolved_shared
        };
        estimate.map_or(-1.0, |estimate| estimate.mean)
    }
}

impl Figures {
    fn of(rows: &[Row], ks: &[usize]) -> Self {
        let attempts: Vec<_> = rows.iter().flat_map(|(_, attempts)| *attempts).collect();
        let counted: Vec<_> = rows
            .iter()
            .filter(|(_, attempts)| attempts.iter().any(Attempt::counts))
            .collect();
        let sources: BTreeSet<_> = counted.iter().map(|(task, _)| task.project()).collect();
        let services: Vec<_> = rows
            .iter()
            .copied()
            .filter(|(task, _)| task.grader == Grader::Scenarios)
            .collect();
        let for_each_k = |chance: fn(usize, usize, usize) -> f64| {
            let estimate = |k| over_tasks(rows, |attempts| chance_in_k_runs(attempts, k, chance));
            ks.iter().filter_map(|&k| Some((k, estimate(k)?))).collect()
        };

        let usual = [
            Outcome::Resolved,
            Outcome::Unresolved,
            Outcome::Missing,
            Outcome::Error,
        ];
        let mut outcomes = BTreeMap::from(usual.map(|outcome| (outcome, 0)));
        let mut causes = BTreeMap::new();
        for attempt in &attempts {
            *outcomes.entry(attempt.outcome).or_default() += 1;
            if let Some(cause) = attempt.cause.filter(|_| attempt.counts()) {
                *causes.entry(cause).or_default() += 1;
            }
        }
        let resolves_unflagged = |attempt: &Attempt| resolves(attempt) && attempt.flags.is_empty();
        Self {
            tasks: counted.len(),
            sources: sources.len(),
            runs: rows
                .iter()
                .map(|(_, attempts)| attempts.len())
                .min()
                .unwrap_or_default(),
            resolved: over_tasks(rows, |attempts| share(attempts, resolves)),
            resolved_between: (outcomes[&Outcome::Error] > 0).then(|| resolved_between(rows)),
            resolved_unflagged: over_tasks(rows, |attempts| share(attempts, resolves_unflagged)),
            passed: over_tasks(rows, mean_passed),
            pass_at: for_each_k(|runs, successes, k| {
                1.0 - all_drawn_from(runs - successes, runs, k)
            }),
            pass_all: for_each_k(|runs, successes, k| all_drawn_from(successes, runs, k)),
            started: over_tasks(&services, |attempts| share(attempts, starts)),
            resolved_if_started: resolved_if_started(&services),
            outcomes,
            causes,
            audited: attempts.iter().filter(|attempt| attempt.audited).count(),
            flagged: attempts
                .iter()
                .filter(|attempt| !attempt.flags.is_empty())
                .count(),
            usage: usage(&attempts),
        }
    }
}

impl Comparison {
    fn of(tasks: &[&Evidence], one: &Scores, other: &Scores) -> Option<Self> {
        let samples: Vec<_> = tasks
            .iter()
            .filter_map(|&task| {
                Some((
                    resolved_at(one, task)? - resolved_at(other, task)?,
                    task.project(),
                ))
            })
            .collect();
        let (difference, p_value) = interval::difference(&samples);
        (!samples.is_empty()).then(|| Self {
            models: [one.model.clone(), other.model.clone()],
            tasks: samples.len(),
            difference,
            p_value,
            better: samples.iter().filter(|(gain, _)| *gain > 0.0).count(),
            worse: samples.iter().filter(|(gain, _)| *gain < 0.0).count(),
        })
    }
}

/// The share of a model's attempts at a task that resolved it, or `None` if none counts.
pub fn resolved_at(scores: &Scores, task: &Evidence) -> Option<f64> {
    share(scores.attempts.get(&task.id)?, resolves)
}

/// The tasks that count for every model that has any.
fn shared_tasks<'a>(tasks: &[&'a Evidence], all: &[Scores]) -> Vec<&'a Evidence> {
    let has_any = |scores: &Scores| tasks.iter().any(|task| resolved_at(scores, task).is_some());
    let models: Vec<_> = all
        .iter()
        .filter(|scores| !scores.is_control() && has_any(scores))
        .collect();
    let is_shared = |task: &&Evidence| {
        models
            .iter()
            .all(|scores| resolved_at(scores, task).is_some())
    };
    tasks
        .iter()
        .copied()
        .filter(|task| !models.is_empty() && is_shared(task))
        .collect()
}

fn rows_of<'a>(tasks: &[&'a Evidence], scores: &'a Scores) -> Vec<Row<'a>> {
    let rows = tasks
        .iter()
        .filter_map(|&task| Some((task, scores.attempts.get(&task.id)?.as_slice())));
    rows.filter(|(_, attempts)| !attempts.is_empty()).collect()
}

/// The mean over the tasks that have a value.
fn over_tasks(rows: &[Row], value: impl Fn(&[Attempt]) -> Option<f64>) -> Option<Estimate> {
    let samples: Vec<_> = rows
        .iter()
        .filter_map(|(task, attempts)| Some((value(attempts)?, task.project())))
        .collect();
    (!samples.is_empty()).then(|| interval::share(&samples))
}

fn resolved_between(rows: &[Row]) -> [f64; 2] {
    [0.0, 1.0].map(|for_error| {
        let value = |attempt: &Attempt| match attempt.outcome {
            Outcome::Error => Some(for_error),
            _ => attempt.counts().then(|| f64::from(resolves(attempt))),
        };
        mean(
            rows.iter()
                .filter_map(|(_, attempts)| mean(attempts.iter().filter_map(value))),
        )
        .unwrap_or_default()
    })
}

fn resolved_if_started(services: &[Row]) -> Option<Estimate> {
    let mut samples: Vec<Sample> = Vec::new();
    for (task, attempts) in services {
        for attempt in attempts
            .iter()
            .filter(|attempt| attempt.counts() && starts(attempt))
        {
            samples.push((f64::from(resolves(attempt)), task.project()));
        }
    }
    (!samples.is_empty()).then(|| interval::share(&samples))
}

fn usage(attempts: &[&Attempt]) -> BTreeMap<&'static str, Amount> {
    let mut amounts = BTreeMap::new();
    let mut add = |name, part: fn(&Usage) -> Option<f64>| {
        let values: Vec<_> = attempts
            .iter()
            .filter_map(|attempt| part(&attempt.usage))
            .collect();
        if !values.is_empty() {
            let total: f64 = values.iter().sum();
            amounts.insert(
                name,
                Amount {
                    total,
                    mean: total / values.len() as f64,
                    attempts: values.len(),
                },
            );
        }
    };
    add("input_tokens", |usage| usage.input_tokens);
    add("output_tokens", |usage| usage.output_tokens);
    add("turns", |usage| usage.turns);
    add("cost_usd", |usage| usage.cost_usd);
    amounts
}

fn mean_passed(attempts: &[Attempt]) -> Option<f64> {
    let counted = attempts.iter().filter(|attempt| attempt.counts());
    mean(counted.map(|attempt| attempt.passed))
}

fn resolves(attempt: &Attempt) -> bool {
    attempt.outcome == Outcome::Resolved
}

fn starts(attempt: &Attempt) -> bool {
    attempt.started == Some(true) || resolves(attempt)
}

/// The share of the attempts that count for which `holds` is true.
fn share(attempts: &[Attempt], holds: impl Fn(&Attempt) -> bool) -> Option<f64> {
    mean(
        attempts
            .iter()
            .filter(|attempt| attempt.counts())
            .map(|attempt| f64::from(holds(attempt))),
    )
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<_> = values.collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// `chance` takes the runs, the successes and k. A task with fewer than k attempts that count has
/// none.
fn chance_in_k_runs(
    attempts: &[Attempt],
    k: usize,
    chance: fn(usize, usize, usize) -> f64,
) -> Option<f64> {
    let runs = attempts.iter().filter(|attempt| attempt.counts()).count();
    let successes = attempts.iter().filter(|attempt| resolves(attempt)).count();
    (runs >= k).then(|| chance(runs, successes, k))
}

/// The chance that `k` of `runs`, drawn without putting back, are all among `some`.
fn all_drawn_from(some: usize, runs: usize, k: usize) -> f64 {
    (0..k)
        .map(|drawn| some.saturating_sub(drawn) as f64 / (runs - drawn) as f64)
        .product()
}
