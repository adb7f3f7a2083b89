//! Builds the solution once with all stubs and mutants in it, and switches them on in turn.

use std::collections::{BTreeMap, BTreeSet};

use super::paths::Notes;
use super::{Solved, SuiteExaminer};
use crate::base::digest::Digest;
use crate::base::text;
use crate::config::KindName;
use crate::language::suite::runner::{Ran, Round, TestRunner};
use crate::language::syntax::Code;
use crate::language::syntax::instrument::{self, Insertion, Mutant};
use crate::task::{CheckList, Finding, FunctionScore, MutantScore, Replayed, Stop, mutant_budget};

/// How often the mutants that do not compile are taken out.
const BUILDS: usize = 4;
const MAX_MUTANTS: usize = 40;

pub struct Trial {
    /// The fail-to-pass tests that each stub passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub mutants: MutantScore,
    /// The hidden checks that take a path of their own, or that alone notice a mutant.
    pub unshown: BTreeSet<String>,
    pub replayed: Replayed,
}

/// The stubs of all restored functions, as they are written into the code.
struct Stubs {
    names: BTreeSet<&'static str>,
    /// Each insertion, with the number of the function that it goes into.
    insertions: Vec<(usize, Insertion)>,
}

impl Trial {
    pub fn run(examiner: &SuiteExaminer) -> Result<Self, Stop> {
        let task = &examiner.task;
        let solved = examiner.solved()?;
        let tests = &task.evidence.fail_to_pass;
        // A change must keep what the lines did that it rewrites, and only guards say what that is.
        let guards = task.evidence.pass_to_pass.iter();
        let guards = Vec::from_iter(guards.filter(|_| solved.new_lines.is_some()).cloned());
        let watched = [task.failing_project_tests()?, guards.clone()].concat();
        let checks = task.check_list()?;
        let environment = task.toolchain_environment(examiner.machine)?;
        let runner = TestRunner {
            checks: &checks.checks,
            ..examiner.runner(&environment)?
        };
        let notes = Notes::of(solved, &runner);
        let is_whole_library = task.evidence.kind == KindName::Library.name();
        let missing_function = solved.language.missing_function(&task.evidence.language);
        let stubs = Stubs::of(solved, missing_function.filter(|_| is_whole_library));
        let plan = examiner.failing_plan();
        let round = |switch: &str, watched: &[String]| Round {
            files: plan.files.clone(),
            on: switch.into(),
            watched: watched.into(),
            ..Round::default()
        };
        let wanted = mutant_budget(solved.lines(), MAX_MUTANTS);
        let mut possible: Vec<_> = solved
            .restored
            .iter()
            .flat_map(|&function| instrument::mutants(&solved.code, function))
            .filter(|mutant| solved.is_written(&mutant.place))
            .collect();

        for _ in 0..BUILDS {
            let mutants = spread(&possible, wanted, examiner.seed);
            let mut insertions = [&notes.insertions[..], &stubs.insertions].concat();
            let mut rounds = vec![round("", &[])];
            rounds.extend(stubs.names.iter().map(|name| round(name, &[])));
            for (number, mutant) in mutants.iter().enumerate() {
                let switch = number.to_string();
                insertions.push((
                    mutant.function,
                    mutant.switched(&solved.language.switch(&switch)),
                ));
                rounds.push(round(&switch, &watched));
            }
            let tree = runner.instrumented(&solved.tree, &solved.code, insertions);
            let runs = runner.run(&tree, &plan, &rounds)?;

            let unmutated_run = &runs[0];
            if tests.iter().all(|test| unmutated_run.passes(test)) {
                let guards = guards.iter().filter(|test| unmutated_run.passes(test));
                let guards = Vec::from_iter(guards.cloned());
                let mut trial = Self::of_runs(tests, &guards, &checks, &stubs, &mutants, &runs);
                let mutant_runs = &runs[1 + stubs.names.len()..];
                trial.mutants.functions = by_function(&solved.code, tests, &mutants, mutant_runs);
                return Ok(trial);
            }
            let error_places = unmutated_run.compile_error_places();
            let count_before = possible.len();
            possible.retain(|mutant| !error_places.contains(&mutant.place));
            if possible.len() == count_before {
                return Err(failure_of(unmutated_run, tests).into());
            }
        }
        Err(Finding::Untried("its mutants do not compile".into()).into())
    }

    /// `runs` has the run of the plain solution, one for each stub, and then one for each mutant.
    fn of_runs(
        tests: &[String],
        guards: &[String],
        checks: &CheckList,
        stubs: &Stubs,
        mutants: &[&Mutant],
        runs: &[Ran],
    ) -> Self {
        let (stub_runs, mutant_runs) = runs[1..].split_at(stubs.names.len());
        let mut trial = Self {
            stubs: BTreeMap::new(),
            mutants: MutantScore::default(),
            unshown: runs[0].unshown.iter().cloned().collect(),
            replayed: runs[0].replayed.clone(),
        };
        for (name, run) in stubs.names.iter().zip(stub_runs) {
            let passed = tests.iter().filter(|test| run.passes(test));
            trial
                .stubs
                .insert(name.to_string(), passed.cloned().collect());
        }
        let hidden: BTreeSet<_> = checks.hidden().map(|check| &check.id).collect();
        for (mutant, run) in mutants.iter().zip(mutant_runs) {
            let failed: Vec<_> = tests
                .iter()
                .chain(guards)
                .filter(|test| !run.passes(test))
                .collect();
            let Some(&first) = failed.first() else {
                let survivor = format!("{} {}", mutant.place, mutant.kind);
                trial.mutants.survivors.push(survivor);
                continue;
            };
            let score = &mut trial.mutants;
            score.killed += 1;
            score.killed_outside += usize::from(checks.ids().iter().any(|id| !run.passes(id)));
            score.killed_hidden += usize::from(failed.iter().any(|id| hidden.contains(id)));
            if failed.iter().all(|id| hidden.contains(id)) {
                trial.unshown.insert(first.clone());
            }
        }
        trial
    }
}

impl Stubs {
    /// `skeleton` is the body of one more stub, for a task whose workspace starts without any code.
    fn of(solved: &Solved, skeleton: Option<&'static str>) -> Self {
        let language = solved.language;
        let mut stubs = Self {
            names: BTreeSet::new(),
            insertions: Vec::new(),
        };
        for &number in &solved.restored {
            let file = solved.code.file_of(number);
            let function = &solved.code.functions[number];
            let mut results = language.stubs(file, function);
            results.extend(skeleton.map(|failure| ("skeleton", failure.into())));
            for (name, result) in results {
                let insertion =
                    TestRunner::early_return(file, &function.body, &language.switch(name), &result);
                stubs.insertions.push((number, insertion));
                stubs.names.insert(name);
            }
        }
        stubs
    }
}

fn by_function(
    code: &Code,
    tests: &[String],
    mutants: &[&Mutant],
    runs: &[Ran],
) -> Vec<FunctionScore> {
    let mut scores = BTreeMap::new();
    for (mutant, run) in mutants.iter().zip(runs) {
        let blank = || FunctionScore {
            place: code.place(mutant.function),
            killed: 0,
            survived: 0,
        };
        let score = scores.entry(mutant.function).or_insert_with(blank);
        if tests.iter().all(|test| run.passes(test)) {
            score.survived += 1;
        } else {
            score.killed += 1;
        }
    }
    scores.into_values().collect()
}

/// Takes one mutant from each of `wanted` equal stretches.
fn spread(mutants: &[Mutant], wanted: usize, seed: u64) -> Vec<&Mutant> {
    let wanted = wanted.min(mutants.len());
    let choose = |stretch: usize| {
        let start = stretch * mutants.len() / wanted;
        let end = (stretch + 1) * mutants.len() / wanted;
        let luck = Digest::default().with_json(&(seed, stretch)).number() as usize;
        &mutants[start + luck % (end - start)]
    };
    (0..wanted).map(choose).collect()
}

fn failure_of(unmutated_run: &Ran, tests: &[String]) -> Finding {
    let mut messages = tests
        .iter()
        .filter_map(|test| unmutated_run.results.get(test));
    let message = messages
        .find(|message| !message.is_empty())
        .unwrap_or(&unmutated_run.output);
    let cause = text::last_lines(message.lines().next().unwrap_or_default(), 1);
    Finding::Untried(format!(
        "the solution fails with mutants built in and switched off: {cause}"
    ))
}
