//! Examines a task that its project's own test runner grades.

mod checks;
pub(super) mod faults;
mod paths;
mod trial;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow};
use serde_json::json;

use self::trial::Trial;
use super::{Examiner, Needs, Secrets, Unsolved, examples};
use crate::base::patch;
use crate::base::sync::Once as _;
use crate::base::tree::Tree;
use crate::copies::search::Finder;
use crate::copies::search::Leak;
use crate::environment::{Machine, ToolchainEnvironment};
use crate::language::suite::runner::TestRunner;
use crate::language::suite::{self, SuiteLanguage};
use crate::language::syntax::Code;
use crate::task::{self, CheckList, MutantScore, Need, Outcome, Stop, StubScores, SuitePlan, Task};
use std::collections::BTreeSet;

pub struct SuiteExaminer<'a> {
    machine: &'a Machine,
    task: Task,
    plan: SuitePlan,
    seed: u64,
    solved: OnceLock<Solved>,
    trial: OnceLock<Outcome<Trial>>,
}

/// A task's workspace with its solution applied, and its tests laid over it.
struct Solved {
    language: &'static dyn SuiteLanguage,
    tree: Tree,
    code: Code,
    /// The functions that the solution writes.
    restored: Vec<usize>,
    /// For a change, each line that it writes, as `path:line`. Only those are mutated.
    new_lines: Option<BTreeSet<String>>,
}

impl<'a> SuiteExaminer<'a> {
    pub fn new(machine: &'a Machine, task: Task, plan: SuitePlan, seed: u64) -> Self {
        Self {
            machine,
            task,
            plan,
            seed,
            solved: OnceLock::new(),
            trial: OnceLock::new(),
        }
    }

    fn solved(&self) -> Result<&Solved> {
        self.solved.get_or_try(|| Solved::of(&self.task))
    }

    fn runner<'r>(&self, environment: &'r ToolchainEnvironment) -> Result<TestRunner<'r>> {
        Ok(TestRunner {
            language: self.solved()?.language,
            environment,
            seconds: self.task.plan()?.timeout_seconds,
            megabytes: self.task.evidence.environment.memory_megabytes,
            checks: &[],
        })
    }

    /// The plan of only the files with fail-to-pass tests, so that no others are built. Those with
    /// the most come first, since a mutant's round ends at its first failure.
    fn failing_plan(&self) -> SuitePlan {
        let tests_in = |file: &String| {
            let start = format!("{file}::");
            let tests = self.task.evidence.fail_to_pass.iter();
            tests.filter(|test| test.starts_with(&start)).count()
        };
        let mut plan = self.plan.clone();
        plan.files.retain(|file| tests_in(file) > 0);
        plan.files
            .sort_by_key(|file| std::cmp::Reverse(tests_in(file)));
        plan
    }

    fn trial(&self) -> Result<&Trial, Stop> {
        let outcome = self
            .trial
            .get_or_try(|| Stop::keep_finding(Trial::run(self)))?;
        Ok(outcome.as_ref().map_err(Clone::clone)?)
    }
}

impl Examiner for SuiteExaminer<'_> {
    fn make_checks(&self) -> Result<Option<CheckList>, Stop> {
        checks::make(self).map(Some)
    }

    fn try_examples(&self) -> Result<BTreeMap<String, String>, Stop> {
        examples::differing(self.machine, &self.task)
    }

    fn secrets(&self) -> Result<Secrets, Stop> {
        let Solved { code, restored, .. } = self.solved()?;
        let mut bodies = Vec::from_iter(restored.iter().map(|&function| code.body(function)));
        // A function that a change only alters, or writes much like another, is no secret.
        if self.task.evidence.change.is_some() {
            let sources = self.task.workspace()?.filter(suite::is_usual_source);
            Finder::drop_copied(&mut bodies, &sources);
        }
        Ok(Secrets::of_code(bodies, self.machine))
    }

    fn installed_copies(&self) -> Result<Vec<Leak>> {
        self.solved()?
            .code
            .installed_copies(&self.task.toolchain_environment(self.machine)?)
    }

    fn needs(&self, _statement: &str) -> Result<Needs, Stop> {
        let Solved { code, restored, .. } = self.solved()?;
        let unshown = self.trial()?.unshown.iter();
        let unmet = unshown.cloned().map(Need::Example).collect();
        let documented = restored
            .iter()
            .filter(|&&function| code.is_documented(function))
            .count();
        Ok(Needs {
            unmet,
            figures: json!({"interfaces": restored.len(), "documented": documented}),
        })
    }

    fn try_stubs(&self) -> Result<StubScores, Stop> {
        let trial = self.trial()?;
        let scores = StubScores::of(trial.stubs.clone(), "tests");
        Ok(scores.with_cheats(&self.task, &trial.replayed)?)
    }

    fn try_mutants(&self) -> Result<MutantScore, Stop> {
        Ok(self.trial()?.mutants.clone())
    }

    fn unsolved(&self) -> Result<Unsolved> {
        Ok(Unsolved::UNTOUCHED)
    }
}

impl Solved {
    /// Whether the line of a mutant, as `path:line`, is the agent's to write.
    fn is_written(&self, place: &str) -> bool {
        self.new_lines
            .as_ref()
            .is_none_or(|lines| lines.contains(place))
    }

    /// The lines of the restored functions.
    fn lines(&self) -> usize {
        let functions = self.restored.iter();
        functions.map(|&function| self.code.lines(function)).sum()
    }

    fn of(task: &Task) -> Result<Self> {
        let language = suite::language_named(&task.evidence.language);
        let language = language
            .context("its language is unknown")
            .map_err(task::damaged)?;
        let (mut tree, mut added_lines) = task.solved()?;
        let is_change = task.evidence.change.is_some();
        if is_change {
            patch::keep_new_lines(task.workspace()?, &tree, &mut added_lines);
        }
        let tests = task.test_files()?;
        let is_source = |path: &str| {
            added_lines.contains_key(path) || suite::is_usual_source(path) && !tests.contains(path)
        };
        let code =
            Code::of(&tree.filter(|path| suite::is_of_language(path, language) && is_source(path)));

        // A diff may give a neighbour's closing line to the solution, so one line is not enough.
        let is_restored = |&function: &usize| {
            let file = code.file_of(function);
            let body = &code.functions[function].body;
            let body_lines = file.line(body.start)..=file.line(body.end);
            let added = added_lines
                .get(&file.path)
                .map_or(0, |lines| lines.range(body_lines).count());
            added > 0 && (is_change || 2 * added > code.lines(function))
        };
        let functions = suite::units(language, &code)
            .into_iter()
            .map(|(function, _)| function);
        let restored: Vec<_> = functions.filter(is_restored).collect();
        if restored.is_empty() && !is_change {
            return Err(task::damaged(anyhow!("its solution restores no function")));
        }
        tree.graft("", tests);
        let places = added_lines
            .iter()
            .flat_map(|(path, lines)| lines.iter().map(move |line| format!("{path}:{line}")));
        Ok(Self {
            language,
            tree,
            code,
            restored,
            new_lines: is_change.then(|| places.collect()),
        })
    }
}
