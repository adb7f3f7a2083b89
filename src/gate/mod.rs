//! The seven gates. Each judges what an [`Examiner`] measures on the task alone, so mining and
//! `verify` prove the same.

mod empty;
mod fair;
mod honest;
mod sealed;
mod solution;
mod stable;
mod strong;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use crate::base::cache::Cache;
use crate::base::fault::Blame;
use crate::environment::Machine;
use crate::grading::{self, Circumstances, Effort, Examiner, Submission, Verdict};
use crate::task::{self, Finding, GateResult, Known, ModelWork, Standard, Stop, Task};

/// The gates, the cheapest first.
const GATES: [Gate; 7] = [
    sealed::GATE,
    honest::GATE,
    strong::GATE,
    fair::GATE,
    solution::GATE,
    empty::GATE,
    stable::GATE,
];

/// A task that is to be judged, with the means to measure it.
pub struct Subject<'a> {
    pub task: Task,
    pub examiner: Box<dyn Examiner + 'a>,
    grade: Box<Grade<'a>>,
    cache: &'a Cache,
    standard: Standard,
    known: Known,
    /// Whether the task is a finished one, whose plan must agree with what the gates find.
    is_finished: bool,
}

/// Runs a task's `tests/test.sh` on a submission.
type Grade<'a> = dyn Fn(&Task, &Submission, Circumstances) -> Result<Verdict> + 'a;

/// A task whose gates all held. Nothing else can be added to a set.
pub struct Proven(Task);

#[derive(Clone, Copy)]
struct Gate {
    name: &'static str,
    judge: fn(&Subject) -> Result<Judgement, Stop>,
}

#[derive(Default)]
struct Judgement {
    /// The gate holds if there is none.
    objection: Option<Finding>,
    /// A JSON object for the evidence, or null.
    figures: Value,
}

impl<'a> Subject<'a> {
    /// The subject for a task that is being mined.
    pub fn new(machine: &'a Machine, task: Task, standard: Standard, known: Known) -> Result<Self> {
        Self::open(machine, task, standard, known, Effort::UntilLost)
    }

    fn open(
        machine: &'a Machine,
        task: Task,
        standard: Standard,
        known: Known,
        effort: Effort,
    ) -> Result<Self> {
        Ok(Self {
            examiner: grading::examiner(machine, &task, &standard, &known, effort)?,
            task,
            grade: Box::new(|task, submission, circumstances| {
                grading::run(machine, task, submission, circumstances)
            }),
            cache: &machine.cache,
            standard,
            known,
            is_finished: effort == Effort::Full,
        })
    }

    fn grade(&self, submission: &Submission, circumstances: Circumstances) -> Result<Verdict> {
        (self.grade)(&self.task, submission, circumstances)
    }

    /// What `find` objects to, unless a task that is alike has got past it. Once one has not, all
    /// are tried.
    fn unless_shown_by_alike(
        &self,
        step: &str,
        find: impl FnOnce() -> Result<Option<Finding>, Stop>,
    ) -> Result<Option<Finding>, Stop> {
        let Some(key) = &self.known.alike_key else {
            return find();
        };
        let key = format!("{key}-{step}");
        let has_held = self.cache.stored::<bool>("alike", &key);
        if has_held == Some(true) {
            return Ok(None);
        }
        let objection = find()?;
        if has_held.is_none() {
            self.cache.store("alike", &key, &objection.is_none())?;
        }
        Ok(objection)
    }

    /// Runs gates up to the first that fails, and adds their results to the evidence of `task`.
    fn pass(&self, gates: &[Gate], task: &mut Task) -> Result<(), Stop> {
        for gate in gates {
            let judgement = (gate.judge)(self)?;
            if let Some(finding) = judgement.objection {
                return Err(finding.into());
            }
            task.evidence
                .gates
                .insert(gate.name.to_owned(), judgement.into());
        }
        Ok(())
    }

    /// Runs every gate. Without a working solution the others mean nothing, so that one comes
    /// first.
    fn verify(&self) -> Result<BTreeMap<String, GateResult>> {
        let mut gates = GATES;
        gates.sort_by_key(|gate| gate.name != solution::GATE.name);
        let mut results = BTreeMap::new();
        for gate in gates {
            let result = match (gate.judge)(self) {
                Ok(judgement) => judgement.into(),
                Err(Stop::Dropped(finding)) => GateResult::failed(finding.to_string()),
                Err(Stop::Failed(error)) if is_damage(&error) => {
                    GateResult::failed(format!("{error:#}"))
                }
                Err(Stop::Failed(error)) => return Err(error),
            };
            let is_hopeless = gate.name == solution::GATE.name && !result.passed;
            results.insert(gate.name.to_owned(), result);
            if is_hopeless {
                break;
            }
        }
        Ok(results)
    }
}

/// Runs the gates up to the first that fails.
pub fn prove(subject: &Subject) -> Result<Proven, Stop> {
    let mut task = subject.task.clone();
    subject.pass(&GATES, &mut task)?;
    let stubs = subject.examiner.try_stubs()?;
    task.set_free_tests(stubs.free_tests(task.evidence.judged_outside))?;
    task.pack()?;
    Ok(Proven(task))
}

/// A proven task with a statement that a model has added to. The gates that read the statement run
/// again.
pub fn reword(
    proven: &Proven,
    mut subject: Subject,
    statement: String,
    by: ModelWork,
) -> Result<Proven, Stop> {
    let mut task = proven.0.clone();
    task.restate(statement);
    task.evidence.model = Some(by);
    subject.task = task.clone();
    subject.pass(&[sealed::GATE, fair::GATE], &mut task)?;
    Ok(Proven(task))
}

/// Repeats the gates on a finished task, to the standard that it records.
pub fn verify(machine: &Machine, task: Task) -> Result<BTreeMap<String, GateResult>> {
    let standard = task.evidence.standard().map_err(task::damaged)?;
    Subject::open(machine, task, standard, Known::default(), Effort::Full)?.verify()
}

impl Proven {
    pub fn task(&self) -> &Task {
        &self.0
    }
}

impl Judgement {
    fn unless(objection: Option<Finding>) -> Self {
        Self {
            objection,
            figures: Value::Null,
        }
    }
}

impl From<Judgement> for GateResult {
    fn from(judgement: Judgement) -> Self {
        Self {
            passed: judgement.objection.is_none(),
            reason: judgement.objection.map(|finding| finding.to_string()),
            findings: judgement.figures.as_object().cloned().unwrap_or_default(),
        }
    }
}

/// Whether the task's own files are to blame for an error.
fn is_damage(error: &anyhow::Error) -> bool {
    matches!(Blame::of(error), Blame::Usage | Blame::Broken)
}
