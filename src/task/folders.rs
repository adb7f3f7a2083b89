//! Finds the task folders at a path that a user gave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::is_task;
use crate::base::fault::fail;

/// The folder of a set that holds its tasks.
pub const TASKS: &str = "tasks";

/// The task folders at a path, in order of name: a set, its `tasks` folder, or one task.
pub fn list(path: &Path) -> Result<Vec<PathBuf>> {
    if is_task(path) {
        return Ok(vec![path.to_owned()]);
    }
    let is_set = path.join(TASKS).is_dir();
    let entries = std::fs::read_dir(if is_set {
        path.join(TASKS)
    } else {
        path.to_owned()
    });
    let mut folders: Vec<_> = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_task(path))
        .collect();
    if folders.is_empty() && !is_set {
        fail!(
            Usage,
            "{} is neither a task nor a task set; make one with `taskmine run`",
            path.display()
        );
    }
    folders.sort();
    Ok(folders)
}

/// Where the scores and the review of the tasks at a path are kept. That is never inside a task.
pub fn root(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let is_task = is_task(path);
    let tasks = if is_task {
        real.parent().unwrap_or(&real)
    } else {
        &real
    };
    match tasks
        .parent()
        .filter(|_| tasks.ends_with(TASKS) && !path.join(TASKS).is_dir())
    {
        Some(set) => set.to_owned(),
        None if is_task => tasks.to_owned(),
        None => path.to_owned(),
    }
}

/// The task folders at several paths. There must be one at least.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut folders = paths
        .iter()
        .map(|path| list(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let mut seen = BTreeSet::new();
    folders.retain(|folder| seen.insert(folder.canonicalize().ok()));
    if folders.is_empty() {
        fail!(
            Usage,
            "the set holds no tasks; add some with `taskmine run`"
        );
    }
    Ok(folders)
}
