//! `taskmine episode`, the other end of `Episode` in `python/taskmine`. Each request and each reply
//! is a line of JSON. It ends with its input, so it does not outlive a caller that crashes.

mod shell;

use std::io::{BufRead as _, Write as _};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use self::shell::{Input, Shell};
use super::{Global, YES, exec};
use crate::base::fault::{Blame, fail};
use crate::base::{interrupt, patch};
use crate::config::Flags;
use crate::environment::Machine;
use crate::grading::{self, Submission, Verdict};
use crate::task::Task;

#[derive(clap::Args)]
pub struct Arguments {
    task: PathBuf,
    /// One more folder that actions may write
    #[arg(long)]
    folder: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    /// An action, which goes to the shell as it is.
    Run(Value),
    /// Ends the action of this number, if it is running.
    Stop(u64),
    /// A caller that has forked cannot end the input, since its children hold it too.
    End {},
    Patch {},
    Grade {
        reveal: bool,
    },
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let config = global.config(Flags::default())?;
    let (task, machine) = rayon::join(|| Task::read(&arguments.task), || global.machine(&config));
    let task = task?.with_limits_of(&config)?;
    let machine = machine?;
    let workspace = machine.cache.scratch()?;
    let mut job = exec::job(&machine, &task, u32::MAX)?;
    job.folders.clone_from(&arguments.folder);
    let environment = task.agent_environment(&machine)?;

    std::thread::scope(|scope| {
        let mut shell = Shell::of(&mut job)?;
        let requests = read_requests(shell.input());
        let check_out = || patch::check_out(task.workspace()?, workspace.path());
        // Docker copies the workspace as the sandbox starts. The others show the folder itself.
        let is_copied = machine.sandbox.name() == "docker";
        if is_copied {
            check_out()?;
        }
        let sandbox = scope.spawn(|| {
            // Dropping the job closes its pipes, which tells the shell's reader of the end.
            let job = job;
            machine
                .sandbox
                .attach(&*environment, workspace.path(), &shell::command(), &job)
        });
        let mut serve = || {
            if !is_copied {
                check_out()?;
            }
            shell.wait_for_start()?;
            reply(&json!({"statement": task.statement()?}))?;
            for request in &requests {
                reply(&answer(request?, &mut shell, &machine, &task)?)?;
            }
            Ok(YES)
        };
        let served: Result<u8> = serve();
        shell.close();
        // Why the sandbox did not start says more than that its shell is silent.
        match (served, sandbox.join().expect("the sandbox does not panic")) {
            (Err(_), Err(cause)) => Err(cause),
            (served, _) => served,
        }
    })
}

/// A thread reads them, so that a stop or the end of the input is noticed during an action.
fn read_requests(shell: Arc<Input>) -> mpsc::Receiver<Result<Request>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Request::Stop(number)) => drop(shell.send(&json!({"stop": number}))),
                Ok(Request::End {}) => break,
                request => drop(sender.send(request.map_err(Into::into))),
            }
        }
        // The shell ends first, with all that it has started. The interrupt ends a grading.
        shell.close();
        drop(sender);
        std::thread::sleep(shell::GRACE);
        interrupt::raise();
    });
    receiver
}

fn answer(request: Request, shell: &mut Shell, machine: &Machine, task: &Task) -> Result<Value> {
    Ok(match request {
        Request::Run(action) => shell.run(&action)?,
        Request::Stop(_) | Request::End {} => fail!(Usage, "that request has no answer"),
        Request::Patch {} => match shell.workspace()? {
            Ok(files) => {
                let scratch = machine.cache.scratch()?;
                let patch = patch::of_any_files(task.workspace()?, &files, scratch.path())?;
                json!({"patch": BASE64_STANDARD.encode(patch)})
            }
            Err(reason) => json!({"error": reason}),
        },
        Request::Grade { reveal } => {
            let graded = match shell.workspace()? {
                Ok(files) => grading::grade(machine, task, &Submission::Workspace(files)),
                Err(reason) => Ok(Verdict::bad_patch(&task.evidence, reason)),
            };
            match graded {
                Ok(verdict) if reveal => json!({"verdict": verdict}),
                Ok(verdict) => json!({"verdict": verdict.without_secrets()}),
                // The episode can go on, and be graded again.
                Err(error) if Blame::of(&error) != Blame::Interrupted => {
                    json!({"error": format!("{error:#}")})
                }
                Err(error) => return Err(error),
            }
        }
    })
}

fn reply(value: &Value) -> Result<()> {
    let mut output = std::io::stdout().lock();
    output.write_all(format!("{value}\n").as_bytes())?;
    Ok(output.flush()?)
}
