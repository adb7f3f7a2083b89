//! A task set on disk: `tasks/`, and the index that is rebuilt from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use super::{EVIDENCE, Evidence, is_id};
use crate::cache::{self, Scratch, program_stamp};
use crate::digest::Digest;
use crate::fault::{Blame, fail};
use crate::gate::Proven;
use crate::tree::Tree;

const TASKS: &str = "tasks";
/// Beside `tasks`, so that a finished folder can be renamed into it.
const STAGING: &str = ".staging";
const INDEX: &str = "tasks.jsonl";
const JOURNAL: &str = ".journal";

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
        let advised =
            |error| Blame::of_writing(&error).error(format!("{error:#}; give --out a folder that you can write"));
        open().map_err(advised)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, id: &str) -> PathBuf {
        self.root.join(TASKS).join(id)
    }

    pub fn ids(&self) -> Result<BTreeSet<String>> {
        let entries = fs_err::read_dir(self.root.join(TASKS))?.flatten();
        Ok(entries.filter_map(|it| it.file_name().into_string().ok()).collect())
    }

    pub fn add(&self, task: &Proven) -> Result<()> {
        self.adopt(&task.evidence.id, &task.folder()?)
    }

    /// Adds a task that was proven elsewhere. The folder appears whole or not at all. One that is there already stays
    /// as it is.
    pub fn adopt(&self, id: &str, files: &Tree) -> Result<()> {
        anyhow::ensure!(is_id(id), "{id:?} is no task's id");
        let write = || -> Result<()> {
            let (staging, place) = (Scratch::inside(&self.root.join(STAGING))?, self.folder(id));
            files.write(&staging.path().join("task"))?;
            match fs_err::rename(staging.path().join("task"), &place) {
                Err(_) if place.join(EVIDENCE).exists() => Ok(()),
                renamed => Ok(renamed?),
            }
        };
        write().with_context(|| format!("a task cannot be saved; check the disk of {}", self.root.display()))
    }

    /// Where a run keeps something for later runs. They can do without it.
    pub fn note_file(&self, name: &str) -> PathBuf {
        self.root.join(JOURNAL).join(name)
    }

    pub fn write_file(&self, file: &Path, bytes: &[u8]) -> Result<()> {
        cache::write_through(Scratch::inside(&self.root.join(STAGING))?.path(), file, bytes)
    }

    /// Reading every task takes long in a large set, so it is done only when one has changed.
    pub fn write_index(&self) -> Result<()> {
        let (folders, index, stamp) = (list(&self.root)?, self.root.join(INDEX), self.note_file("index"));
        let outside = |file: PathBuf| file.metadata().map(|it| (it.len(), it.modified().ok())).ok();
        let tasks: Vec<_> = folders.par_iter().map(|it| (it.file_name(), outside(it.join(EVIDENCE)))).collect();
        let state = || Digest::default().with(program_stamp()).with_json(&(&tasks, outside(index.clone()))).hex();
        if std::fs::read_to_string(&stamp).is_ok_and(|known| known == state()) {
            return Ok(());
        }
        let line = |folder: &PathBuf| Some(format!("{}\n", Evidence::read(folder).ok()?.summary()));
        self.write_file(&index, folders.par_iter().filter_map(line).collect::<String>().as_bytes())?;
        self.write_file(&stamp, state().as_bytes())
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

/// Whether a run has begun to fill a set, and never written its index.
pub fn is_unfinished(set: &Path) -> bool {
    set.join(TASKS).is_dir() && [STAGING, JOURNAL].iter().any(|it| set.join(it).exists()) && !set.join(INDEX).exists()
}

/// The task folders at several paths. There must be one at least.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut folders = paths.iter().map(|path| list(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = BTreeSet::new();
    folders.retain(|folder| seen.insert(folder.canonicalize().ok()));
    if folders.is_empty() {
        fail!(Usage, "the set holds no tasks; add some with `taskmine run`");
    }
    Ok(folders)
}
