//! Plays a task's scenarios against stubs and mutants, all on one build of the solution.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::probe::{self, Probe};
use super::{ScenarioExaminer, Solved, is_container_file};
use crate::base::digest::Digest;
use crate::base::text;
use crate::language::syntax::instrument::{self, Mutant};
use crate::task::{Finding, FunctionScore, MutantScore, Stop};

/// The number is fixed, since a mutant costs some scenarios whatever the size of the solution.
const MUTANTS: usize = 24;
const SUITES_PER_TRIAL: u32 = 6;
/// One mutant that does not compile spoils the build for all. So each further try goes without more
/// kinds of mutant.
const KINDS_LEFT_OUT: [&[&str]; 3] = [
    &[],
    &["string", "number", "status"],
    &["string", "number", "status", "statement", "arithmetic"],
];

pub struct Trial {
    /// The scenarios that each stub passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub mutants: MutantScore,
}

impl Trial {
    pub fn run(examiner: &ScenarioExaminer) -> Result<Self, Stop> {
        let task = &examiner.task;
        let solved = examiner.solved()?;
        let mut scenarios = task.scenarios()?;
        scenarios.retain(|scenario| task.evidence.fail_to_pass.contains(&scenario.name));

        let environment = task.toolchain_environment(examiner.machine)?;
        let playing_seconds = task
            .plan()?
            .timeout_seconds
            .saturating_mul(SUITES_PER_TRIAL);
        let probe = Probe {
            environment: &environment,
            seconds: playing_seconds.saturating_add(environment.service.build_seconds),
            megabytes: task.evidence.environment.memory_megabytes,
        };
        // Without the container files, the trial of a `deploy` task is that of its `backend` task,
        // and is cached.
        let workspace = task.workspace()?;
        let tree = solved
            .tree
            .filter(|path| workspace.contains(path) && !is_container_file(&solved.tree, path));

        let mut cause = String::new();
        for left_out in KINDS_LEFT_OUT {
            let mutants = choose_mutants(solved, examiner.seed, left_out);
            let job = json!({"scenarios": scenarios, "endpoints": examiner.plan.endpoints, "mutants": mutants});
            let instrumented =
                instrument::instrument(&tree, &solved.code, solved.code.functions.len(), &mutants);
            match probe.run::<probe::TrialReport>("trial", job, &instrumented)? {
                Ok(probe::TrialReport {
                    failure: Some(reason),
                    ..
                }) => return Err(Finding::Untried(reason).into()),
                Ok(played) => {
                    return Ok(Self {
                        mutants: score(solved, &mutants, &played),
                        stubs: played.stubs,
                    });
                }
                Err(failure) => {
                    cause = format!("{}: {}", failure.reason, text::last_lines(&failure.log, 3))
                }
            }
        }
        Err(Finding::Untried(format!("the solution cannot be tried, since {cause}")).into())
    }
}

/// Takes from each function in turn, in an order that the seed decides.
fn choose_mutants(solved: &Solved, seed: u64, left_out: &[&str]) -> Vec<Mutant> {
    let mut ranked = Vec::new();
    for &function in &solved.masked {
        let numbered = instrument::mutants(&solved.code, function)
            .into_iter()
            .enumerate();
        let mut shuffled: Vec<_> = numbered
            .filter(|(_, mutant)| !left_out.contains(&mutant.kind))
            .collect();
        shuffled.sort_by_cached_key(|(number, mutant)| {
            Digest::default()
                .with_json(&(seed, number, &mutant.place))
                .number()
        });
        // A function's share of the mutants is its share of the places for them, and one at least.
        let count = shuffled.len();
        for (turn, (_, mutant)) in shuffled.into_iter().enumerate() {
            ranked.push((turn * 1000 / count, mutant));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let chosen = ranked.into_iter().take(MUTANTS.max(solved.masked.len()));
    chosen
        .enumerate()
        .map(|(number, (_, mutant))| mutant.numbered(&solved.code, number))
        .collect()
}

fn score(solved: &Solved, mutants: &[Mutant], played: &probe::TrialReport) -> MutantScore {
    let killed: Vec<_> = mutants
        .iter()
        .filter(|mutant| played.killed.contains(&mutant.number))
        .collect();
    let survivors: Vec<_> = mutants
        .iter()
        .filter(|mutant| played.survived.contains(&mutant.number))
        .collect();
    let score_of = |&function: &usize| FunctionScore {
        place: solved.code.place(function),
        killed: killed
            .iter()
            .filter(|mutant| mutant.function == function)
            .count(),
        survived: survivors
            .iter()
            .filter(|mutant| mutant.function == function)
            .count(),
    };
    MutantScore {
        killed: killed.len(),
        // Every scenario is played from outside, on inputs that are drawn for each grading.
        killed_outside: killed.len(),
        killed_hidden: killed.len(),
        survivors: survivors
            .iter()
            .map(|mutant| format!("{} {}", mutant.place, mutant.kind))
            .collect(),
        coverage: None,
        functions: solved.masked.iter().map(score_of).collect(),
    }
}
