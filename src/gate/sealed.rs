//! Gate `sealed`: nothing that the agent can read holds the removed code.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::Subject;
use crate::base::digest::Digest;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;
use crate::base::{cache, code_files};
use crate::copies::search::{Body, Finder, Leak};
use crate::environment::{Machine, PythonEnvironment, ToolchainEnvironment};
use crate::language::python::solved;
use crate::language::syntax::Code;
use crate::sandbox::{Environment, Job, runtime};
use crate::source;
use crate::task::GateResult;

const GATHER: &str = runtime::GATHER_CODE;

pub fn check(subject: &Subject) -> Result<GateResult> {
    let solved = subject.solved()?;
    let installed =
        || installed_copies(subject.machine, &subject.task.environment(subject.machine)?, &solved.sources());
    search(subject, &solved.workspace, solved.removed_bodies().collect(), installed)
}

/// The same for a task whose code is read as a dialect.
pub fn check_functions(subject: &Subject, workspace: &Tree, code: &Code, removed: &[usize]) -> Result<GateResult> {
    let installed = || installed_copies_of(&subject.task.service(subject.machine)?, code);
    search(subject, workspace, removed.iter().map(|&it| code.body(it)).collect(), installed)
}

fn search(
    subject: &Subject,
    workspace: &Tree,
    removed: Vec<Body>,
    installed: impl FnOnce() -> Result<Vec<Leak>>,
) -> Result<GateResult> {
    let names: BTreeSet<_> = removed.iter().map(|body| body.name.clone()).collect();
    let (finder, mut readable) = (Finder::new(removed), subject.task.given_files());
    readable.graft("/testbed/", workspace);
    let mut leaks = finder.search(&readable);
    if leaks.is_empty() && !finder.is_empty() && !subject.repeats.copies_are_known {
        leaks = installed()?;
        leaks.retain(|leak| names.contains(&leak.body));
    }
    judge(subject, workspace, &leaks)
}

fn judge(subject: &Subject, workspace: &Tree, leaks: &[Leak]) -> Result<GateResult> {
    let task = &subject.task;
    let history = workspace.paths().find(|path| path.split('/').any(|part| part == ".git"));
    let revision = task.evidence.source.revision.trim_start_matches("sha256:").get(..12);
    let statement = task.statement()?;
    let reason = (leaks.first().map(|leak| format!("{} holds a copy of {}", leak.path, leak.body)))
        .or(history.map(|path| format!("the workspace holds a git history, in {path}")))
        .or(revision
            .filter(|hash| statement.contains(hash))
            .map(|_| "the statement names the source's revision".into()));
    let environment: &[_] = match subject.machine.sandbox.name() {
        "docker" => &["image"],
        "none" => &["packages"],
        _ => &["packages", "system"],
    };
    let searched = [&["statement", "workspace"], environment].concat();
    Ok(GateResult::unless(reason).with(json!({"searched": searched})))
}

/// The copies that the environment holds of any function in `sources`. One search serves all tasks of a source.
pub fn installed_copies(machine: &Machine, environment: &PythonEnvironment, sources: &Tree) -> Result<Vec<Leak>> {
    let key = [environment.digest(), sources.digest()];
    copies_in(machine, environment, &key, vec!["py"], || solved::all_bodies(sources).collect())
}

/// The same for the functions of another language.
pub fn installed_copies_of(environment: &ToolchainEnvironment, code: &Code) -> Result<Vec<Leak>> {
    let Some(first) = code.files.first() else { return Ok(Vec::new()) };
    let sources = code.files.iter().fold(Digest::default(), |digest, it| digest.with(&it.path).with(&it.bytes));
    let (key, bodies) =
        ([environment.digest(), sources.hex()], || (0..code.functions.len()).map(|it| code.body(it)).collect());
    copies_in(environment.machine, environment, &key, code_files::extensions_like(&first.path), bodies)
}

/// `key` stands for the environment and the bodies.
fn copies_in(
    machine: &Machine,
    environment: &dyn Environment,
    key: &[String],
    extensions: Vec<&str>,
    bodies: impl FnOnce() -> Vec<Body>,
) -> Result<Vec<Leak>> {
    let key = Digest::default().with(cache::program_stamp()).with(machine.sandbox.name()).with_json(&key).hex();
    let folder = machine.cache.folder("copies", &key[..24], |folder| {
        let mut job = Job::new(GATHER, &Tree::default(), &Tree::default(), 1800, 1024);
        job.variables.push(("TASKMINE_EXTENSIONS", extensions.join("\\|")));
        let finished = machine.sandbox.run(environment, &job)?;
        let archive = finished.logs.bytes("files.tar").filter(|_| finished.ending.is_success());
        let archive = archive.with_context(|| {
            format!("the environment cannot be read: {}", crate::base::text::last_lines(&finished.output, 1))
        })?;
        let mut files = Tree::default();
        files.graft("/", &source::unpack(archive, OWN_LIMITS)?);
        let leaks = Finder::new(bodies()).search(&files);
        Ok(fs_err::write(folder.join("leaks.json"), serde_json::to_vec(&leaks)?)?)
    })?;
    Ok(serde_json::from_slice(&fs_err::read(folder.join("leaks.json"))?)?)
}
