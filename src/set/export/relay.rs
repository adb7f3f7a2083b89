//! Lets a harness that reads pytest's output use the task's own grader.

use anyhow::Result;

use super::quote;
use crate::base::fault::fail;
use crate::base::tree::Tree;
use crate::sandbox::runtime;
use crate::task::{Grader, Task};

/// Grades `/testbed`, prints the verdict, and exits 0 only if the task is resolved. A path may
/// follow: that of the harness's copy of the patch, which is then graded in place of what the
/// harness made of it.
pub const COMMAND: &str = "/opt/venv/bin/python -E -s -S -B /tests/relay/relay.py";

/// What `COMMAND` needs at `/tests`. It prints a line for each of `reported` or, with none, one for
/// the whole task.
pub fn files(task: &Task, reported: &[String]) -> Tree {
    let mut files = task.grader();
    files.put("relay/relay.py", runtime::RELAY);
    files.put("relay/offline.py", runtime::OFFLINE);
    files.put("relay/reported.json", quote::json(&reported.into()));
    files
}

/// Shell lines that carry those files and put them in place.
pub fn installer(task: &Task, reported: &[String]) -> Result<String> {
    let unpack = quote::piped(&files(task, reported).to_tar_gz()?, "tar -xzf - -C /tests");
    Ok(format!("rm -rf /tests && mkdir /tests\n{unpack}"))
}

pub fn refuse_unfit(task: &Task) -> Result<()> {
    if task.evidence.requires.iter().any(|need| need == "engine") {
        fail!(
            Unsuitable,
            "this harness gives its grader no Docker engine; the format harbor can hold it"
        );
    }
    if task.evidence.grader == Grader::Conversations {
        fail!(
            Unsuitable,
            "this harness starts no client beside the workspace; the format harbor can hold it"
        );
    }
    Ok(())
}
