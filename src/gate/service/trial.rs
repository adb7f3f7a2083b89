//! Plays a task's scenarios against stubs and mutants, all on one build of the solution.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::Solved;
use crate::base::digest::Digest;
use crate::base::text;
use crate::gate::Subject;
use crate::grading::scenarios::probe;
use crate::grading::scenarios::probe::Probe;
use crate::language::syntax::instrument;
use crate::language::syntax::instrument::Mutant;

const MUTANTS: usize = 24;
/// The trial plays some scenarios for each mutant.
const SUITES_PER_TRIAL: u32 = 6;

pub struct Trial {
    /// The scenarios that each passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub killed: Vec<Mutant>,
    pub survivors: Vec<Mutant>,
}

impl Trial {
    pub fn run(subject: &Subject) -> Result<Result<Self, String>> {
        let (task, solved) = (&subject.task, subject.solved_service()?);
        let (environment, mut scenarios) = (task.service(subject.machine)?, task.scenarios()?);
        scenarios.retain(|it| task.evidence.fail_to_pass.contains(&it.name));
        let seconds = task
            .plan()?
            .timeout_seconds
            .saturating_mul(SUITES_PER_TRIAL)
            .saturating_add(environment.service.build_seconds);
        let probe = Probe { environment: &environment, seconds, megabytes: task.evidence.environment.memory_megabytes };
        // Without them, a `deploy` task's trial is that of its `backend` task.
        let tree =
            solved.tree.filter(|path| solved.workspace.contains(path) && !super::is_container_file(&solved.tree, path));
        // One mutant that does not compile spoils the build for all, so the kinds that a compiler can refuse then go.
        let mut failure = String::new();
        for kinds in
            [&[][..], &["string", "number", "status"], &["string", "number", "status", "statement", "arithmetic"]]
        {
            let mutants = chosen(solved, subject.standard.seed, kinds);
            let job = json!({"scenarios": scenarios, "endpoints": solved.plan.endpoints, "mutants": mutants});
            match probe.run::<probe::Trial>(
                "trial",
                job,
                &instrument::instrument(&tree, &solved.code, solved.code.functions.len(), &mutants),
            )? {
                Ok(probe::Trial { failure: Some(reason), .. }) => return Ok(Err(reason)),
                Ok(probe::Trial { stubs, killed, survived, .. }) => {
                    let among = |numbers: Vec<usize>| {
                        mutants.iter().filter(|it| numbers.contains(&it.number)).cloned().collect()
                    };
                    return Ok(Ok(Self { stubs, killed: among(killed), survivors: among(survived) }));
                }
                Err(it) => {
                    failure =
                        format!("the solution cannot be tried, since {}: {}", it.reason, text::last_lines(&it.log, 3))
                }
            }
        }
        Ok(Err(failure))
    }
}

/// Takes from each function in turn, in an order that the seed decides.
fn chosen(solved: &Solved, seed: u64, without: &[&str]) -> Vec<Mutant> {
    let mut ranked = Vec::new();
    for &function in &solved.masked {
        let mut own: Vec<_> = instrument::mutants(&solved.code, function)
            .into_iter()
            .enumerate()
            .filter(|(_, it)| !without.contains(&it.kind))
            .collect();
        own.sort_by_cached_key(|(number, it)| Digest::default().with_json(&(seed, number, &it.place)).number());
        let count = own.len();
        // A function's share of the mutants is its share of the places for them, and one at least.
        ranked.extend(own.into_iter().enumerate().map(|(rank, (_, it))| (rank * 1000 / count, it)));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let wanted = MUTANTS.max(solved.masked.len());
    ranked.into_iter().take(wanted).enumerate().map(|(number, (_, it))| it.numbered(&solved.code, number)).collect()
}

/// The masked function that does the scenarios' score the most harm: its file, and where its body starts.
pub fn weakest(subject: &Subject) -> Result<Option<(String, usize)>> {
    let (Ok(trial), solved) = (subject.service_trial()?, subject.solved_service()?) else { return Ok(None) };
    let count = |mutants: &[Mutant], function| mutants.iter().filter(|it| it.function == function).count() as f64;
    let floor = subject.standard.floor;
    let harm =
        |function: usize| floor * count(&trial.survivors, function) - (1.0 - floor) * count(&trial.killed, function);
    let worst = solved.masked.iter().zip(&solved.plan.masked).max_by(|a, b| harm(*a.0).total_cmp(&harm(*b.0)));
    Ok(worst.filter(|(function, _)| harm(**function) > 0.0).map(|(_, place)| place.clone()))
}
