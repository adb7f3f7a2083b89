//! The four gates that read a task's code, for a task that is graded by its project's own test runner.

pub mod needs;
mod trial;

use anyhow::{Context as _, Result};
use serde_json::json;

pub use self::trial::Trial;
use super::honest::{Stubs, Tried};
use super::{Subject, sealed, strong};
use crate::base::patch;
use crate::base::tree::Tree;
use crate::language::suite;
use crate::language::suite::{Ecosystem, Suite};
use crate::language::syntax::Code;
use crate::task;
use crate::task::{GateResult, Task};

/// A task's workspace with its solution applied.
pub struct Solved {
    ecosystem: &'static dyn Ecosystem,
    suite: Suite,
    workspace: Tree,
    tree: Tree,
    code: Code,
    /// The functions that the solution writes.
    restored: Vec<usize>,
}

impl Solved {
    pub fn of(task: &Task) -> Result<Self> {
        let ecosystem = suite::of_language(&task.evidence.language).context("its language is unknown");
        let (ecosystem, suite) = (ecosystem.map_err(task::damaged)?, task.plan()?.suite.unwrap_or_default());
        let workspace = task.workspace()?;
        let mut tree = workspace.clone();
        let added = patch::apply(&mut tree, task.solution()?).map_err(task::damaged)?;
        let tests = task.test_files()?;
        let is_source = |path: &str| added.contains_key(path) || suite::is_usual_source(path) && !tests.contains(path);
        let code = Code::of(&tree.filter(|path| suite::is_of_language(path, ecosystem) && is_source(path)));
        // A diff may give a neighbour's closing line to the solution, so one line is not enough.
        let is_restored = |&function: &usize| {
            let (file, body) = (code.file_of(function), &code.functions[function].body);
            let own =
                added.get(&file.path).map_or(0, |it| it.range(file.line(body.start)..=file.line(body.end)).count());
            own > 0 && 2 * own > code.lines(function)
        };
        let restored: Vec<_> = suite::units(ecosystem, &code).into_iter().map(|it| it.0).filter(is_restored).collect();
        if restored.is_empty() {
            return Err(task::damaged(anyhow::anyhow!("its solution restores no function")));
        }
        tree.graft("", &tests);
        Ok(Self { ecosystem, suite, workspace, tree, code, restored })
    }
}

pub fn sealed(subject: &Subject) -> Result<GateResult> {
    let Solved { workspace, code, restored, .. } = subject.solved_native()?;
    sealed::check_functions(subject, workspace, code, restored)
}

pub fn fair(subject: &Subject) -> Result<GateResult> {
    let (task, Solved { suite, workspace, code, restored, .. }) = (&subject.task, subject.solved_native()?);
    let tests = needs::test_text(&task.test_files()?, suite);
    let missing = needs::unstated(code, restored, &tests, workspace, &task.statement()?);
    let reason =
        missing.first().map(|it| format!("the tests need {} from {}, which cannot be read", it.text, it.function));
    let is_documented = |&&it: &&usize| {
        let (file, own) = (code.file_of(it), &code.functions[it]);
        file.heading(own).start < file.line_start(own.whole.start)
    };
    Ok(GateResult::unless(reason)
        .with(json!({"interfaces": restored.len(), "documented": restored.iter().filter(is_documented).count()})))
}

pub fn stubs(subject: &Subject) -> Tried {
    Ok(match subject.native_trial()? {
        Ok(trial) => Ok(Stubs::of(trial.stubs.clone(), "tests")),
        Err(reason) => Err(reason.clone()),
    })
}

pub fn strong(subject: &Subject) -> Result<GateResult> {
    Ok(match subject.native_trial()? {
        Ok(trial) => strong::judge(&subject.standard, trial.killed, &trial.survivors),
        Err(reason) => GateResult::unless(Some(reason.clone())),
    })
}
