//! A task set on disk: `tasks/`, and the index that is rebuilt from it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{EVIDENCE, Evidence};
use crate::cache::{self, Scratch};
use crate::fault::{Blame, fail};
use crate::gate::Proven;

const TASKS: &str = "tasks";
/// Beside `tasks`, so that a finished folder can be renamed into it.
const STAGING: &str = ".staging";

pub struct TaskSet {
    root: PathBuf,
    /// Held shared, so that a run clears away half-written folders only when no other run is writing.
    in_use: std::fs::File,
}

impl TaskSet {
    pub fn open(root: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            fs_err::create_dir_all(root.join(TASKS))?;
            let set = Self { root: root.to_owned(), in_use: fs_err::File::open(root.join(TASKS))?.into_file() };
            set.clear_staging();
            set.in_use.lock_shared()?;
            tempfile::tempfile_in(root)?;
            Ok(set)
        };
        open().map_err(|error| Blame::Usage.error(format!("{error:#}; give --out a folder that you can write")))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, id: &str) -> PathBuf {
        self.root.join(TASKS).join(id)
    }

    /// The folder appears whole or not at all. One that is there already stays as it is.
    pub fn add(&self, task: &Proven) -> Result<()> {
        let (staging, place) = (Scratch::inside(&self.root.join(STAGING))?, self.folder(&task.evidence.id));
        task.folder()?.write(&staging.path().join("task"))?;
        match fs_err::rename(staging.path().join("task"), &place) {
            Err(_) if place.join(EVIDENCE).exists() => Ok(()),
            renamed => Ok(renamed?),
        }
    }

    pub fn write_index(&self) -> Result<()> {
        let readable = list(&self.root)?.into_iter().filter_map(|folder| Evidence::read(&folder).ok());
        let lines: String = readable.map(|evidence| format!("{}\n", evidence.summary())).collect();
        cache::write_whole(&self.root.join("tasks.jsonl"), lines.as_bytes())
    }

    fn clear_staging(&self) {
        if self.in_use.try_lock().is_ok() {
            let _ = cache::remove_folder(&self.root.join(STAGING));
        }
    }
}

impl Drop for TaskSet {
    fn drop(&mut self) {
        self.clear_staging();
    }
}

/// The task folders at a path, in order of name: a set, its `tasks` folder, or one task.
pub fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let is_task = |folder: &PathBuf| [EVIDENCE, "task.toml"].iter().any(|name| folder.join(name).exists());
    if is_task(&path.to_owned()) {
        return Ok(vec![path.to_owned()]);
    }
    let is_set = path.join(TASKS).is_dir();
    let entries = std::fs::read_dir(if is_set { path.join(TASKS) } else { path.to_owned() });
    let mut folders: Vec<_> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_task).collect();
    if folders.is_empty() && !is_set {
        fail!(Usage, "{} is neither a task nor a task set; make one with `taskmine run`", path.display());
    }
    folders.sort();
    Ok(folders)
}

/// Where the scores and the review of the tasks at a path are kept. That is never inside a task.
pub fn root(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let is_task = path.join(EVIDENCE).exists();
    let tasks = if is_task { real.parent().unwrap_or(&real) } else { &real };
    match tasks.parent().filter(|_| tasks.ends_with(TASKS) && !path.join(TASKS).is_dir()) {
        Some(set) => set.to_owned(),
        None if is_task => tasks.to_owned(),
        None => path.to_owned(),
    }
}

/// The task folders at several paths. There must be one at least.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut folders = paths.iter().map(|path| list(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = std::collections::BTreeSet::new();
    folders.retain(|folder| seen.insert(folder.canonicalize().ok()));
    if folders.is_empty() {
        fail!(Usage, "the set holds no tasks; add some with `taskmine run`");
    }
    Ok(folders)
}
