//! Builds the solution once with all stubs and mutants in it, and switches them on in turn.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Solved;
use crate::base::digest::Digest;
use crate::base::text;
use crate::config::KindName;
use crate::gate::Subject;
use crate::language::suite::runner::{Round, TestRunner};
use crate::language::syntax::instrument;
use crate::language::syntax::instrument::{Mutant, Pair};

const MUTANTS: std::ops::RangeInclusive<usize> = 20..=40;
const LINES_PER_MUTANT: usize = 10;
/// How often the mutants that do not compile are taken out.
const BUILDS: usize = 4;

pub struct Trial {
    /// The fail-to-pass tests that each passes.
    pub stubs: BTreeMap<String, BTreeSet<String>>,
    pub killed: usize,
    pub survivors: Vec<String>,
}

impl Trial {
    /// The inner error says why the solution cannot be tried.
    pub fn run(subject: &Subject) -> Result<Result<Self, String>> {
        let (task, solved) = (&subject.task, subject.solved_native()?);
        let (Solved { ecosystem, code, tree, suite, restored, .. }, tests) = (solved, &task.evidence.fail_to_pass);
        let (environment, megabytes) = (&task.service(subject.machine)?, task.evidence.environment.memory_megabytes);
        let bench = TestRunner { ecosystem: *ecosystem, environment, seconds: task.plan()?.timeout_seconds, megabytes };

        let (mut stubs, mut names) = (Vec::<(usize, Pair)>::new(), BTreeSet::new());
        // In a feature task the skeleton is the untouched workspace, which passes no fail-to-pass test.
        let skeleton = ecosystem.missing_function().filter(|_| task.evidence.kind == KindName::Library.name());
        for &function in restored {
            let (file, own) = (code.file_of(function), &code.functions[function]);
            for (name, value) in
                ecosystem.stubs(file, own).into_iter().chain(skeleton.map(|it| ("skeleton", it.into())))
            {
                stubs.push((function, TestRunner::early_return(file, &own.body, &ecosystem.switch(name), &value)));
                names.insert(name);
            }
        }
        let mut all: Vec<_> = restored.iter().flat_map(|&it| instrument::mutants(code, it)).collect();
        let lines: usize = restored.iter().map(|&it| code.lines(it)).sum();
        let wanted = (lines / LINES_PER_MUTANT).clamp(*MUTANTS.start(), *MUTANTS.end());
        // The files with the most of the tests come first, since a mutant's round ends at its first failure.
        let own = |file: &String| tests.iter().filter(|it| it.starts_with(&format!("{file}::"))).count();
        let mut files: Vec<_> = suite.files.iter().filter(|it| own(it) > 0).cloned().collect();
        files.sort_by_key(|it| std::cmp::Reverse(own(it)));
        let round = |on: &str, watched: &[String]| Round {
            files: files.clone(),
            on: on.into(),
            watched: watched.into(),
            ..Round::default()
        };

        for _ in 0..BUILDS {
            let mutants = spread(&all, wanted, subject.standard.seed);
            let switched = mutants
                .iter()
                .enumerate()
                .map(|(number, it)| (it.function, it.switched(&ecosystem.switch(&number.to_string()))));
            let probed = bench.instrumented(tree, code, stubs.iter().cloned().chain(switched).collect());
            let rounds = [""].iter().chain(&names).map(|it| round(it, &[]));
            let rounds: Vec<_> = rounds.chain((0..mutants.len()).map(|it| round(&it.to_string(), tests))).collect();
            let runs = bench.run(&probed, suite, &rounds)?;
            let passing = |place: usize| BTreeSet::from_iter(tests.iter().filter(|it| runs[place].passes(it)).cloned());
            let passed = |place: usize| passing(place).len();
            if passed(0) == tests.len() {
                let survives = |(number, _): &(usize, &&Mutant)| passed(1 + names.len() + number) == tests.len();
                let survivors: Vec<_> = mutants
                    .iter()
                    .enumerate()
                    .filter(survives)
                    .map(|(_, it)| format!("{} {}", it.place, it.kind))
                    .collect();
                let stubs =
                    names.iter().enumerate().map(|(place, name)| (name.to_string(), passing(place + 1))).collect();
                return Ok(Ok(Self { stubs, killed: mutants.len() - survivors.len(), survivors }));
            }
            let (places, before): (BTreeSet<_>, _) =
                (runs[0].errors.iter().map(|(path, line)| format!("{path}:{line}")).collect(), all.len());
            all.retain(|it| !places.contains(&it.place));
            if all.len() == before {
                let failure = tests.iter().filter_map(|it| runs[0].results.get(it)).find(|it| !it.is_empty());
                let cause = text::last_lines(failure.unwrap_or(&runs[0].output).lines().next().unwrap_or_default(), 1);
                return Ok(Err(format!("the solution fails with mutants built in and switched off: {cause}")));
            }
        }
        Ok(Err("its mutants do not compile".into()))
    }
}

/// One from each of `wanted` equal stretches.
fn spread(all: &[Mutant], wanted: usize, seed: u64) -> Vec<&Mutant> {
    let wanted = wanted.min(all.len());
    let one = |stretch: usize| {
        let part = &all[stretch * all.len() / wanted..(stretch + 1) * all.len() / wanted];
        &part[Digest::default().with_json(&(seed, stretch)).number() as usize % part.len()]
    };
    (0..wanted).map(one).collect()
}
