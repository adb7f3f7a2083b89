//! An examiner measures a task, from the task alone. The gates judge what it has measured.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::Submission;
use super::bug::BugExaminer;
use super::conversations::ConversationExaminer;
use super::pytest::PytestExaminer;
use super::scenarios::ScenarioExaminer;
use super::suite::SuiteExaminer;
use crate::copies::search::{Body, Leak};
use crate::environment::Machine;
use crate::task::{
    CheckList, Grading, Known, MutantScore, Need, Replayed, Standard, Stop, StubScores, Task,
};

/// Measures a task for the gates. Each grader has an examiner, which runs its trial once, however
/// many of these methods need it.
pub trait Examiner {
    /// Makes checks of the project's own tests. A task that is born with its checks gets none.
    fn make_checks(&self) -> Result<Option<CheckList>, Stop>;

    /// What the agent must not be able to read.
    fn secrets(&self) -> Result<Secrets, Stop>;

    /// The copies that the task's environment holds of the source's functions, be they secret or
    /// not.
    fn installed_copies(&self) -> Result<Vec<Leak>>;

    /// What the hidden checks rely on that is neither in `statement` nor in the workspace.
    fn needs(&self, statement: &str) -> Result<Needs, Stop>;

    /// What `check-examples` finds on the reference solution: each test that differs, and how.
    fn try_examples(&self) -> Result<BTreeMap<String, String>, Stop>;

    fn try_stubs(&self) -> Result<StubScores, Stop>;

    fn try_mutants(&self) -> Result<MutantScore, Stop>;

    /// The submission of an agent that has done none of the work.
    fn unsolved(&self) -> Result<Unsolved>;
}

pub struct Secrets {
    /// The functions that the solution writes.
    pub bodies: Vec<Body>,
    /// Something else that gives the answer away, described in a sentence.
    pub given_away: Option<String>,
    /// The places in the agent's reach, for the evidence.
    pub places: Vec<&'static str>,
}

pub struct Needs {
    pub unmet: Vec<Need>,
    /// A JSON object that says how much was examined, for the evidence.
    pub figures: Value,
}

pub struct Unsolved {
    pub submission: Submission,
    /// Whether the grader is expected to refuse it before any test, as it does a package that
    /// cannot be installed.
    pub is_refused: bool,
}

/// How far a trial goes once it is clear that the task fails a gate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Mining needs only the first gate that fails.
    UntilLost,
    Full,
}

/// The examiner of the task's grader. Bugs have one for all graders, which tries them by the thousand.
pub fn examiner<'a>(
    machine: &'a Machine,
    task: &Task,
    standard: &Standard,
    known: &Known,
    effort: Effort,
) -> Result<Box<dyn Examiner + 'a>> {
    let task = task.clone();
    if let Some(facts) = task.evidence.bug.clone() {
        let trial = known.bug_trial.clone();
        return Ok(Box::new(BugExaminer::new(machine, task, facts, trial)));
    }
    Ok(match task.plan()?.grading {
        Grading::Pytest(plan) => Box::new(PytestExaminer::new(
            machine,
            task,
            *plan,
            standard.clone(),
            effort,
        )),
        Grading::Suite { suite } => {
            Box::new(SuiteExaminer::new(machine, task, *suite, standard.seed))
        }
        Grading::Scenarios(plan) => {
            Box::new(ScenarioExaminer::new(machine, task, *plan, standard.seed))
        }
        Grading::Conversations { .. } => Box::new(ConversationExaminer::new(machine, task)),
    })
}

impl Secrets {
    /// The secrets of a solution that consists of functions. The environment too could hold a copy
    /// of those.
    pub fn of_code(bodies: Vec<Body>, machine: &Machine) -> Self {
        let places = [
            &["statement", "workspace"],
            machine.sandbox.readable_places(),
        ]
        .concat();
        Self {
            bodies,
            given_away: None,
            places,
        }
    }
}

impl Unsolved {
    pub const UNTOUCHED: Self = Self {
        submission: Submission::Empty,
        is_refused: false,
    };
}

impl StubScores {
    /// Adds the tests of a library that a cheat passes: the project's own, since the submission
    /// shares their process, the examples, and the hidden checks that follow from those.
    pub(super) fn with_cheats(self, task: &Task, replayed: &Replayed) -> Result<Self> {
        let list = task.check_list()?;
        let mut passed = BTreeSet::from_iter(task.failing_project_tests()?);
        passed.extend(list.examples().map(|check| check.id.clone()));
        passed.extend(replayed.passed.iter().chain(&replayed.guessable).cloned());
        Ok(Self {
            passed_by_cheats: passed,
            guessable: replayed.guessable.len(),
            ..self
        })
    }
}
