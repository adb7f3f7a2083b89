//! Decides whether a failure is the submission's, and not the machine's or the task's.

use anyhow::Result;

use super::patience::Patience;
use super::{Circumstances, Status, Submission, Verdict, control, once};
use crate::base::fault::Blame;
use crate::environment::Machine;
use crate::task::{Evidence, Task};

/// How often a submission has to bring the grader down, each time right after the reference has
/// passed.
const BREAKDOWNS: usize = 2;

/// Grades a submission. A failure counts only where the reference solution passes. One that is in
/// doubt has to come again after a run of the reference, so that no single stall or kill, however
/// long, becomes a verdict.
pub fn grade(machine: &Machine, task: &Task, submission: &Submission) -> Result<Verdict> {
    let patience = Patience::of(task)?;
    let evidence = &task.evidence;
    let run = |seconds| {
        once::run(
            machine,
            &task.with_timeout(seconds)?,
            submission,
            Circumstances::Live,
        )
    };

    let reference = control::recall(machine, task)?;
    match run(patience.for_first_run(reference)) {
        Ok(verdict) if verdict.status == Status::Resolved => return Ok(verdict),
        Ok(verdict) if !is_in_doubt(&verdict, evidence) => {
            if reference.is_none() {
                control::run(machine, task)?;
            }
            return Ok(verdict);
        }
        Err(error) if !may_be_provoked(&error, evidence) => return Err(error),
        _ => {}
    }

    let mut cause = String::new();
    for _ in 0..BREAKDOWNS {
        let reference = control::run(machine, task)?;
        match run(patience.in_full(reference)) {
            Err(error) if may_be_provoked(&error, evidence) => cause = format!("{error:#}"),
            outcome => {
                return outcome.map(|verdict| Verdict {
                    doubtful: false,
                    ..verdict
                });
            }
        }
    }
    let message =
        format!("the grader fails on this submission, and not on the reference solution: {cause}");
    Ok(Verdict::without_tests(evidence, Status::Tampered, message))
}

fn is_in_doubt(verdict: &Verdict, task: &Evidence) -> bool {
    // The graders of format 1 do not say whether a run was cut short. With models, a second run
    // would be a second chance.
    let cannot_tell = task.has_format_1_grader() && !task.uses_models();
    cannot_tell || verdict.is_cut_short()
}

/// Whether the submission may have caused this error. The control says nothing of a model server,
/// which it does not use, or of the registries and base images that a submission's own Dockerfile
/// needs.
fn may_be_provoked(error: &anyhow::Error, task: &Evidence) -> bool {
    Blame::of(error) == Blame::Machine && task.requires.is_empty() && !task.uses_models()
}
