//! The gates. Each reads nothing but the task, so mining and `verify` prove the same thing.

mod agent;
mod empty;
pub mod fair;
mod honest;
pub mod native;
pub mod sealed;
pub mod service;
mod solution;
mod stable;
mod strong;
mod subject;

use std::collections::BTreeMap;

use anyhow::Result;

pub use self::empty::PASSES_UNSOLVED;
pub use self::stable::Repeats;
pub use self::subject::{Standard, Subject};
use crate::base::fault::Blame;
use crate::environment::Machine;
use crate::grading::Circumstances;
use crate::task::{GateResult, ModelWork, Task};

type Check<T = GateResult> = fn(&Subject) -> Result<T>;

/// In the order of their cost.
const GATES: [(&str, Check); 7] = [
    ("sealed", |subject| subject.by_grading(sealed::check, service::sealed, agent::sealed, native::sealed)),
    ("fair", |subject| subject.by_grading(fair::check, service::fair, agent::fair, native::fair)),
    ("honest", honest::check),
    ("strong", |subject| subject.by_grading(strong::check, service::strong, agent::strong, native::strong)),
    ("solution", |subject| solution::check(subject.machine, &subject.task, Circumstances::Standard)),
    ("empty", |subject| empty::check(subject.machine, &subject.task, Circumstances::Standard)),
    ("stable", |subject| stable::check(subject.machine, &subject.task, &subject.repeats)),
];

/// A task whose gates all held. Nothing else can be added to a set.
pub struct Proven(Task);

pub struct Failed {
    pub gate: &'static str,
    pub reason: String,
}

/// Runs the gates up to the first that fails.
pub fn prove(subject: &Subject) -> Result<Result<Proven, Failed>> {
    let mut outcome = hold(subject, GATES)?;
    if let Ok(Proven(task)) = &mut outcome {
        task.set_free_tests(honest::free_tests(subject)?)?;
    }
    Ok(outcome)
}

/// A proven task with a model's statement. The gates that read the statement run again.
pub fn reword(proven: &Proven, subject: Subject, statement: String, by: ModelWork) -> Result<Result<Proven, Failed>> {
    let mut task = proven.0.clone();
    task.restate(statement);
    task.evidence.model = Some(by);
    hold(&subject.restated(task), GATES.into_iter().filter(|(name, _)| ["sealed", "fair"].contains(name)))
}

fn hold(subject: &Subject, gates: impl IntoIterator<Item = (&'static str, Check)>) -> Result<Result<Proven, Failed>> {
    let mut task = subject.task.clone();
    for (name, check) in gates {
        let gate = check(subject)?;
        if !gate.passed {
            return Ok(Err(Failed { gate: name, reason: gate.reason.unwrap_or_default() }));
        }
        task.evidence.gates.insert(name.to_owned(), gate);
    }
    Ok(Ok(Proven(task)))
}

/// Repeats every gate, to the standard that the task records. Without a working solution the others mean nothing.
pub fn verify(machine: &Machine, task: Task) -> Result<BTreeMap<String, GateResult>> {
    let standard = Standard::recorded(&task.evidence);
    let subject = Subject::new(machine, task, standard, Repeats::default());
    let (mut gates, mut order) = (BTreeMap::new(), GATES);
    order.sort_by_key(|(name, _)| *name != "solution");
    for (name, check) in order {
        let check = if name == "honest" { honest::check_with_plan } else { check };
        let gate = match check(&subject) {
            Err(damage) if matches!(Blame::of(&damage), Blame::Usage | Blame::Broken) => {
                GateResult::unless(Some(format!("{damage:#}")))
            }
            checked => checked?,
        };
        let is_hopeless = name == "solution" && !gate.passed;
        gates.insert(name.to_owned(), gate);
        if is_hopeless {
            break;
        }
    }
    Ok(gates)
}

impl std::ops::Deref for Proven {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.0
    }
}
