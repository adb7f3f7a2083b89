//! Gate `sealed`: nothing that the agent can read holds the removed code.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::{Gate, Judgement, Subject};
use crate::copies::search::{Body, Finder, Leak};
use crate::task::{Finding, Stop, Task};

pub(super) const GATE: Gate = Gate {
    name: "sealed",
    judge,
};

/// The number of characters of a revision's hash that are enough to look it up.
const TELLING_REVISION_LENGTH: usize = 12;

fn judge(subject: &Subject) -> Result<Judgement, Stop> {
    let secrets = subject.examiner.secrets()?;
    let objection = if let Some(giveaway) = secrets.given_away {
        Some(Finding::GivenAway(giveaway))
    } else if let Some(copy) = find_copy(subject, secrets.bodies)? {
        Some(Finding::Copy {
            path: copy.path,
            function: copy.body,
        })
    } else {
        way_to_the_original(&subject.task)?.map(Finding::GivenAway)
    };
    Ok(Judgement {
        objection,
        figures: json!({"searched": secrets.places}),
    })
}

fn find_copy(subject: &Subject, bodies: Vec<Body>) -> Result<Option<Leak>> {
    let names: BTreeSet<_> = bodies.iter().map(|body| body.name.clone()).collect();
    let finder = Finder::new(bodies);
    if finder.is_empty() {
        return Ok(None);
    }
    let mut readable = subject.task.given_files();
    if !subject.known.no_copies_in_workspace {
        readable.graft("/testbed/", subject.task.workspace()?);
    }
    let in_task = finder.search(&readable).into_iter().next();
    if in_task.is_some() || subject.known.no_installed_copies {
        return Ok(in_task);
    }
    Ok(subject
        .examiner
        .installed_copies()?
        .into_iter()
        .find(|copy| names.contains(&copy.body)))
}

/// Finds a hint, such as a revision's hash, that would lead the agent to the source as it was
/// before the cut.
fn way_to_the_original(task: &Task) -> Result<Option<String>> {
    if let Some(path) = task
        .workspace()?
        .paths()
        .find(|path| path.split('/').any(|part| part == ".git"))
    {
        return Ok(Some(format!(
            "the workspace holds a git history, in {path}"
        )));
    }
    let revision = task.evidence.source.revision.trim_start_matches("sha256:");
    let statement = task.statement()?;
    let is_named = revision
        .get(..TELLING_REVISION_LENGTH)
        .is_some_and(|start| statement.contains(start));
    Ok(is_named.then(|| "the statement names the source's revision".into()))
}
