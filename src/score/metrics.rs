//! The figures of a model's attempts. Every one is a mean over tasks, of each task's mean over its runs. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::interval::{self, Estimate, Sample};
use super::{Attempt, Cause, Outcome, Scores, Usage};
use crate::task::Evidence;

const USUAL_K: [usize; 9] = [1, 2, 4, 5, 8, 10, 16, 32, 64];

type Row<'a> = (&'a Evidence, &'a [Attempt]);

#[derive(Serialize)]
pub struct Board {
    /// The best first.
    pub models: Vec<Model>,
    pub comparisons: Vec<Comparison>,
}

#[derive(Serialize)]
pub struct Model {
    pub model: String,
    /// False while an attempt is an error.
    pub complete: bool,
    #[serde(flatten)]
    pub overall: Figures,
    pub by: BTreeMap<&'static str, BTreeMap<String, Figures>>,
}

#[derive(Serialize)]
pub struct Figures {
    pub tasks: usize,
    pub sources: usize,
    /// The fewest that a task has.
    pub runs: usize,
    pub resolved: Estimate,
    /// With every flagged attempt as unresolved.
    pub resolved_unflagged: Estimate,
    pub passed: Estimate,
    pub pass_at: BTreeMap<usize, Estimate>,
    /// The chance that all of k runs resolve a task.
    pub pass_all: BTreeMap<usize, Estimate>,
    /// These two are of services alone.
    pub started: Option<Estimate>,
    pub resolved_if_started: Option<Estimate>,
    /// These count attempts.
    pub outcomes: BTreeMap<Outcome, usize>,
    pub causes: BTreeMap<Cause, usize>,
    pub audited: usize,
    pub flagged: usize,
    pub usage: BTreeMap<&'static str, Amount>,
}

/// Of the attempts that state it.
#[derive(Serialize)]
pub struct Amount {
    pub total: f64,
    pub mean: f64,
    pub attempts: usize,
}

/// On the tasks that both have.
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
    /// Without `ks`, the usual ones up to the number of runs.
    pub fn of(tasks: &[&Evidence], all: &[Scores], ks: &[usize]) -> Self {
        let mut ranked: Vec<_> =
            all.iter().filter_map(|scores| Some((Model::of(tasks, scores, ks)?, scores))).collect();
        ranked.sort_by(|one, other| other.0.overall.resolved.mean.total_cmp(&one.0.overall.resolved.mean));
        let pairs =
            ranked.iter().enumerate().flat_map(|(at, one)| ranked[at + 1..].iter().map(move |other| (one.1, other.1)));
        let comparisons = pairs.filter_map(|(one, other)| Comparison::of(tasks, one, other)).collect();
        Self { models: ranked.into_iter().map(|(model, _)| model).collect(), comparisons }
    }
}

impl Model {
    fn of(tasks: &[&Evidence], scores: &Scores, ks: &[usize]) -> Option<Self> {
        let rows: Vec<_> = tasks.iter().filter_map(|&task| Some((task, attempts_at(scores, task)?))).collect();
        let runs = rows.iter().map(|(_, attempts)| attempts.len()).min()?;
        let usual = USUAL_K.into_iter().filter(|&k| k < runs).chain([runs]);
        let ks: &Vec<_> = &if ks.is_empty() { usual.collect() } else { ks.to_vec() };
        let by = |name: fn(&Evidence) -> String| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            rows.iter().for_each(|&row| groups.entry(name(row.0)).or_default().push(row));
            groups.into_iter().map(|(name, rows)| (name, Figures::of(&rows, ks))).collect()
        };
        let by = BTreeMap::from([
            ("kind", by(|it| it.kind.clone())),
            ("language", by(|it| it.language.clone())),
            ("source", by(|it| it.source.spec.clone())),
            ("difficulty", by(Evidence::difficulty_name)),
        ]);
        let overall = Figures::of(&rows, ks);
        Some(Self { model: scores.model.clone(), complete: overall.outcomes[&Outcome::Error] == 0, overall, by })
    }
}

impl Figures {
    fn of(rows: &[Row], ks: &[usize]) -> Self {
        let over = |value: &dyn Fn(Row) -> Option<f64>| {
            let samples: Vec<_> = rows.iter().filter_map(|&row| Some((value(row)?, row.0.project()))).collect();
            (!samples.is_empty()).then(|| interval::share(&samples))
        };
        let always = |value: &dyn Fn(&[Attempt]) -> f64| over(&|row| Some(value(row.1))).expect("there are rows");
        let drawn = |value: fn(usize, usize, usize) -> f64| {
            let successes = |it: &[Attempt]| it.iter().filter(|it| resolves(it)).count();
            ks.iter().map(|&k| (k, always(&|it| value(it.len(), successes(it), k)))).collect()
        };
        let starts = |attempts: &[Attempt]| share(attempts, |it| it.started == Some(true) || resolves(it));
        let attempts = || rows.iter().flat_map(|(_, attempts)| *attempts);
        let mut causes = BTreeMap::new();
        attempts().filter_map(|it| it.cause).for_each(|cause| *causes.entry(cause).or_default() += 1);
        let amount = |part: fn(&Usage) -> Option<f64>| {
            let (total, attempts) =
                attempts().filter_map(|it| part(&it.usage)).fold((0.0, 0), |sum, it| (sum.0 + it, sum.1 + 1));
            (attempts > 0).then(|| Amount { total, mean: total / attempts as f64, attempts })
        };
        let usage = [
            ("input_tokens", amount(|it| it.input_tokens)),
            ("output_tokens", amount(|it| it.output_tokens)),
            ("turns", amount(|it| it.turns)),
            ("cost_usd", amount(|it| it.cost_usd)),
        ];
        let started: Vec<Sample> = (rows.iter().filter(|(task, _)| task.service.is_some()))
            .flat_map(|(task, attempts)| attempts.iter().map(|it| (it, task.project())))
            .filter(|(it, _)| it.started == Some(true) || resolves(it))
            .map(|(it, project)| (f64::from(resolves(it)), project))
            .collect();
        let outcomes = [Outcome::Resolved, Outcome::Unresolved, Outcome::Missing, Outcome::Error];
        Self {
            tasks: rows.len(),
            sources: rows.iter().map(|(task, _)| task.project()).collect::<BTreeSet<_>>().len(),
            runs: rows.iter().map(|(_, attempts)| attempts.len()).min().unwrap_or_default(),
            resolved: always(&|it| share(it, resolves)),
            resolved_unflagged: always(&|it| share(it, |it| resolves(it) && it.flags.is_empty())),
            passed: always(&|it| it.iter().map(|it| it.passed).sum::<f64>() / it.len() as f64),
            pass_at: drawn(|runs, successes, k| 1.0 - all_drawn_from(runs - successes, runs, k)),
            pass_all: drawn(|runs, successes, k| all_drawn_from(successes, runs, k)),
            started: over(&|(task, attempts)| task.service.as_ref().map(|_| starts(attempts))),
            resolved_if_started: (!started.is_empty()).then(|| interval::share(&started)),
            outcomes: outcomes.map(|outcome| (outcome, attempts().filter(|it| it.outcome == outcome).count())).into(),
            causes,
            audited: attempts().filter(|it| it.audited).count(),
            flagged: attempts().filter(|it| !it.flags.is_empty()).count(),
            usage: usage.into_iter().filter_map(|(name, amount)| Some((name, amount?))).collect(),
        }
    }
}

impl Comparison {
    fn of(tasks: &[&Evidence], one: &Scores, other: &Scores) -> Option<Self> {
        let rate = |scores, task| attempts_at(scores, task).map(|it| share(it, resolves));
        let samples: Vec<_> =
            tasks.iter().filter_map(|&it| Some((rate(one, it)? - rate(other, it)?, it.project()))).collect();
        let (difference, p_value) = interval::difference(&samples);
        (!samples.is_empty()).then(|| Self {
            models: [one.model.clone(), other.model.clone()],
            tasks: samples.len(),
            difference,
            p_value,
            better: samples.iter().filter(|(it, _)| *it > 0.0).count(),
            worse: samples.iter().filter(|(it, _)| *it < 0.0).count(),
        })
    }
}

fn attempts_at<'a>(scores: &'a Scores, task: &Evidence) -> Option<&'a [Attempt]> {
    scores.attempts.get(&task.id).map(Vec::as_slice).filter(|it| !it.is_empty())
}

fn resolves(attempt: &Attempt) -> bool {
    attempt.outcome == Outcome::Resolved
}

fn share(attempts: &[Attempt], holds: impl Fn(&Attempt) -> bool) -> f64 {
    attempts.iter().filter(|it| holds(it)).count() as f64 / attempts.len() as f64
}

/// The chance that `k` of `runs`, drawn without putting back, are all among `some`.
fn all_drawn_from(some: usize, runs: usize, k: usize) -> f64 {
    (0..k.min(runs)).map(|drawn| some.saturating_sub(drawn) as f64 / (runs - drawn) as f64).product()
}
