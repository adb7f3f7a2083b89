//! One run of a task's own `tests/test.sh`, in the sandbox.

use anyhow::Result;

use super::{Circumstances, Status, Submission, Verdict};
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::text;
use crate::environment::Machine;
use crate::sandbox::{Finished, Job, runtime};
use crate::task::{Grader, Task};

const PATCH: &str = "logs/artifacts/model.patch";
const GRADE: &str = "exec sh ./test.sh";
/// The first graders read only clean patches, so today's code for mangled ones runs before them.
const MEND_AND_GRADE: &str = r#""${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_diff \
    ../testbed ../logs/artifacts/model.patch ../logs/refusal.txt && exec sh ./test.sh"#;

/// A failure of the grader or the machine is an error, never a verdict.
pub fn run(
    machine: &Machine,
    task: &Task,
    submission: &Submission,
    circumstances: Circumstances,
) -> Result<Verdict> {
    let mut job = job(task, submission)?;
    match circumstances {
        Circumstances::Live => job.relay = machine.model_relay(task.evidence.uses_models())?,
        _ => job.variables.push(("TASKMINE_SCRIPTED", "1".into())),
    }
    if circumstances == Circumstances::Shifted {
        job.variables.push(("TASKMINE_SHIFTED", "1".into()));
    }
    let sandbox = if job.has_engine {
        machine.engine_sandbox()?
    } else {
        &*machine.sandbox
    };
    let finished = sandbox.run(&*task.whole_environment(machine)?, &job)?;
    let verdict = match finished.ending {
        Ending::TimedOut => {
            let message = format!("the grading did not end within {} s", job.seconds);
            Verdict::without_tests(&task.evidence, Status::Timeout, message)
        }
        Ending::Exited(_) => read_verdict(machine, &finished)?,
    };
    Ok(Verdict {
        output: finished.output,
        took: finished.took,
        ..verdict
    })
}

fn job(task: &Task, submission: &Submission) -> Result<Job> {
    let workspace = match submission {
        Submission::Workspace(files) => files,
        Submission::Empty | Submission::Solution | Submission::Patch(_) => task.workspace()?,
    };
    let plan = task.plan()?;
    // The grader of conversations limits each of them, and leaves a limit on their sum to its
    // caller.
    let is_ours_to_keep =
        task.evidence.grader == Grader::Conversations && task.has_given_timeout()?;
    let seconds = if is_ours_to_keep {
        plan.timeout_seconds
    } else {
        plan.seconds()
    };
    let mut job = Job::new(
        GRADE,
        workspace,
        &task.grader(),
        seconds,
        task.evidence.environment.memory_megabytes,
    );
    job.has_engine = plan.needs_engine();
    match submission {
        Submission::Solution => {
            job.files.put(PATCH, task.solution()?);
            // The reference's Dockerfile is taskmine's own, so its build may have the host's
            // network.
            job.variables.push(("TASKMINE_OWN_FILES", "1".into()));
        }
        Submission::Patch(patch) => job.files.put(PATCH, patch),
        Submission::Empty | Submission::Workspace(_) => {}
    }
    if task.evidence.has_format_1_grader() && matches!(submission, Submission::Patch(_)) {
        job.files
            .graft("tests/", &runtime::packages(&["taskmine_diff"]));
        job.script = MEND_AND_GRADE;
    }
    Ok(job)
}

fn read_verdict(machine: &Machine, finished: &Finished) -> Result<Verdict> {
    let written = finished.logs.bytes("verifier/verdict.json");
    let cause = match written.and_then(|bytes| serde_json::from_slice::<Verdict>(bytes).ok()) {
        Some(verdict) if verdict.status != Status::Error => {
            let refusal = finished
                .logs
                .text("refusal.txt")
                .filter(|_| verdict.status == Status::BadPatch);
            return Ok(Verdict {
                message: refusal.or(verdict.message),
                ..verdict
            });
        }
        Some(Verdict {
            message: Some(cause),
            ..
        }) => cause,
        _ => format!(
            "the grader gave no verdict: {}",
            text::last_lines(&finished.output, 1)
        ),
    };
    let log = machine.cache.log("grade", &finished.output);
    fail!(
        Machine,
        "{cause}; run `taskmine doctor` and `taskmine verify` ({log})"
    )
}
