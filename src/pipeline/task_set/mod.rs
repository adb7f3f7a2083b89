//! A task set on disk: `tasks/`, and the index that is rebuilt from it.

pub mod arrivals;
mod claim;
mod holdings;
pub mod links;
pub mod rejected;
pub mod seed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use self::arrivals::Arrivals;
use self::holdings::{Held, Holdings};
use self::links::Links;
use crate::base::cache;
use crate::base::cache::{Scratch, program_stamp};
use crate::base::digest::Digest;
use crate::base::fault::Blame;
use crate::base::sync::Hold as _;
use crate::base::tree::Tree;
use crate::gate::Proven;
use crate::task::{EVIDENCE, Evidence, TASKS, list};

/// Beside `tasks`, so that a finished folder can be renamed into it.
pub(super) const STAGING: &str = ".staging";
pub(super) const INDEX: &str = "tasks.jsonl";
pub const RECORD: &str = "run.json";
pub(super) const JOURNAL: &str = ".journal";
/// Where a damaged task goes when a whole one takes its place. Its damage may be a user's edit.
const DAMAGED: &str = "damaged";
/// Where a task of format 1 goes when its cut is mined again. The folder is a set of its own.
const SUPERSEDED: &str = "superseded";
/// A note with the id of the task that any run has added last.
const LAST_ADDED: &str = "last-added";
pub const SCORES: &str = "scores";

pub struct TaskSet {
    root: PathBuf,
    /// Held shared, so that a run clears away half-written folders only when no other run is
    /// writing.
    in_use: std::fs::File,
    holdings: Mutex<Holdings>,
    links: Links,
}

/// What became of a task that was offered to a set.
pub enum Offer {
    Taken,
    /// The set has this task of the same kind and cut.
    Held(String),
}

impl TaskSet {
    pub fn open(root: &Path) -> Result<Self> {
        claim::check(root)?;
        let open = || -> Result<Self> {
            fs_err::create_dir_all(root.join(TASKS))?;
            let in_use = fs_err::File::open(root.join(TASKS))?.into_file();
            let set = Self {
                root: root.to_owned(),
                in_use,
                holdings: Mutex::default(),
                links: Links::default(),
            };
            set.clear_staging();
            set.in_use.lock_shared()?;
            tempfile::tempfile_in(root)?;
            Ok(set)
        };
        let advised = |error| {
            Blame::of_writing(&error)
                .error(format!("{error:#}; give --out a folder that you can write"))
        };
        let set = open().map_err(advised)?;
        // Record the tasks that are here before any is added, so that they keep their sides of the
        // split.
        set.record_arrivals(Vec::new())?;
        set.holdings.hold().take_in(&list(root)?);
        Ok(set)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, id: &str) -> PathBuf {
        self.root.join(TASKS).join(id)
    }

    /// Whether the task is there, and whole.
    pub fn holds(&self, id: &str) -> bool {
        self.holdings.hold().whole.contains_key(id)
    }

    /// The cut of each whole task that a run would not replace, by its id.
    pub fn cuts(&self) -> BTreeMap<String, String> {
        let holdings = self.holdings.hold();
        holdings
            .whole
            .iter()
            .filter(|(_, held)| **held != Held::Outdated)
            .map(|(id, _)| (id.clone(), holdings.cuts[id].clone()))
            .collect()
    }

    /// What is wrong with each damaged task.
    pub fn damage(&self) -> Vec<String> {
        self.holdings.hold().damaged.values().cloned().collect()
    }

    /// Treats these tasks as held. A worker's set uses this to stand in for the set on another
    /// machine.
    pub fn assume(&self, cuts: BTreeMap<String, String>) {
        let mut holdings = self.holdings.hold();
        for (id, cut) in cuts {
            holdings.add(&id, cut, Held::Before);
        }
    }

    /// A task of this cut that the set had before this run.
    pub fn earlier_twin(&self, cut: &str) -> Option<String> {
        let twins = self.holdings.hold().twins(cut);
        twins
            .into_iter()
            .find(|(held, _)| *held == Held::Before)
            .map(|(_, id)| id)
    }

    /// `source` is the number of the task's source in the run.
    pub fn add(&self, task: &Proven, source: usize) -> Result<Offer> {
        self.offer(&task.task().folder()?, source)
    }

    /// Adds the folder of a proven task, unless the set has a task of its kind and cut.
    ///
    /// Of two such tasks in one run, that of the earlier source stays, whichever is proven first.
    pub fn offer(&self, files: &Tree, source: usize) -> Result<Offer> {
        let task = Evidence::parse(
            files
                .bytes(EVIDENCE)
                .context("a task came without its evidence")?,
        )?;
        let _turn = take_turn(&self.root)?;
        let mut holdings = self.holdings.hold();
        // Another run may have added tasks. Looking at all takes long in a large set.
        let last_added = self.note_file(LAST_ADDED);
        if holdings.last_added.is_none()
            || holdings.last_added != std::fs::read_to_string(&last_added).ok()
        {
            for entry in fs_err::read_dir(self.root.join(TASKS))? {
                holdings.take_in(&[entry?.path()]);
            }
        }

        let own_claim = (Held::FromSource(source), task.id.clone());
        let twins = holdings.twins(&task.twin_key());
        if let Some((_, id)) = twins.first().filter(|&first| *first <= own_claim) {
            return Ok(Offer::Held(id.clone()));
        }
        let mended: Vec<_> = holdings
            .damaged
            .keys()
            .filter(|id| holdings.is_return_of(&task, id))
            .cloned()
            .collect();
        for id in mended {
            self.put_aside(&id)?;
            holdings.damaged.remove(&id);
        }
        let (outdated, rivals): (Vec<_>, Vec<_>) = twins
            .into_iter()
            .partition(|(held, _)| *held == Held::Outdated);
        for (_, id) in rivals {
            self.discard(&id)?;
            holdings.whole.remove(&id);
            // The set must end the same as if this twin had been the slower one.
            if holdings.rejected_by_this_run.remove(&id) {
                rejected::withdraw(&self.root, &id)?;
            }
        }
        self.inherit_rejection(&mut holdings, &task)?;
        self.write_task(&task, files)?;
        holdings.last_added = Some(task.id.clone());
        holdings.add(&task.id, task.twin_key(), own_claim.0);
        for (_, id) in outdated {
            self.supersede(&id)?;
            holdings.whole.remove(&id);
        }
        Ok(Offer::Taken)
    }

    /// Adds a task of another set, beside any twin. Gives false if a whole task of that id is there
    /// already.
    pub fn copy_in(&self, task: &Evidence, files: &Tree) -> Result<bool> {
        if self.holds(&task.id) {
            return Ok(false);
        }
        self.write_task(task, files)?;
        self.holdings
            .hold()
            .add(&task.id, task.twin_key(), Held::of_stored(task));
        Ok(true)
    }

    /// Records the order of the sets that are about to be merged into this one, after that of its
    /// own tasks.
    pub fn record_arrivals(&self, incoming: Vec<Arrivals>) -> Result<()> {
        let _turn = take_turn(&self.root)?;
        let stored = Arrivals::read(&self.root)?;
        let mut arrivals = stored.clone();
        arrivals.add_batch(&list(&self.root)?);
        for other in incoming {
            arrivals.append(other);
        }
        if arrivals != stored {
            self.write_file(
                &self.root.join(arrivals::FILE),
                &serde_json::to_vec(&arrivals)?,
            )?;
        }
        let mut holdings = self.holdings.hold();
        for (id, cut) in arrivals.cuts() {
            holdings.cuts.entry(id).or_insert(cut);
        }
        Ok(())
    }

    /// Where a run keeps something for later runs. They can do without it.
    pub fn note_file(&self, name: &str) -> PathBuf {
        self.root.join(JOURNAL).join(name)
    }

    pub fn write_file(&self, file: &Path, bytes: &[u8]) -> Result<()> {
        cache::write_through(
            Scratch::inside(&self.root.join(STAGING))?.path(),
            file,
            bytes,
        )
    }

    /// Ends a run or a merge: what it added is one batch, and the index lists it.
    pub fn close(&self) -> Result<()> {
        self.record_arrivals(Vec::new())?;
        self.write_index()
    }

    /// Reading every task takes long in a large set, so it is done only when one has changed.
    fn write_index(&self) -> Result<()> {
        let (folders, index, stamp) = (
            list(&self.root)?,
            self.root.join(INDEX),
            self.note_file("index"),
        );
        let outside = |file: PathBuf| {
            file.metadata()
                .map(|metadata| (metadata.len(), metadata.modified().ok()))
                .ok()
        };
        let tasks: Vec<_> = folders
            .par_iter()
            .map(|folder| (folder.file_name(), outside(folder.join(EVIDENCE))))
            .collect();
        let state = || {
            Digest::default()
                .with(program_stamp())
                .with_json(&(&tasks, outside(index.clone())))
                .hex()
        };
        if std::fs::read_to_string(&stamp).is_ok_and(|known| known == state()) {
            return Ok(());
        }
        let line = |folder: &PathBuf| Some(format!("{}\n", Evidence::read(folder).ok()?.summary()));
        self.write_file(
            &index,
            folders
                .par_iter()
                .filter_map(line)
                .collect::<String>()
                .as_bytes(),
        )?;
        self.write_file(&stamp, state().as_bytes())
    }

    /// A rejected cut that comes back under a new id stays rejected.
    fn inherit_rejection(&self, holdings: &mut Holdings, task: &Evidence) -> Result<()> {
        let rejections = rejected::read_of(&self.root)?;
        let earlier = rejections
            .iter()
            .find(|(id, _)| holdings.is_return_of(task, id));
        let Some((id, note)) = earlier.filter(|_| !rejections.contains_key(&task.id)) else {
            return Ok(());
        };
        holdings.rejected_by_this_run.insert(task.id.clone());
        rejected::add(
            &self.root,
            std::iter::once((task.id.clone(), rejected::note_for_twin(id, note))),
        )
    }

    /// The folder appears whole or not at all.
    fn write_task(&self, task: &Evidence, files: &Tree) -> Result<()> {
        let id = &task.id;
        let write = || -> Result<()> {
            let staging = Scratch::inside(&self.root.join(STAGING))?;
            let staged = staging.path().join("task");
            self.links.write(task, files, &staged, &self.folder(id))?;
            self.put_aside(id)?;
            cache::write_through(staging.path(), &self.note_file(LAST_ADDED), id.as_bytes())?;
            Ok(fs_err::rename(staged, self.folder(id))?)
        };
        write().with_context(|| {
            format!(
                "a task cannot be saved; check the disk of {}",
                self.root.display()
            )
        })
    }

    /// Moves whatever has this name in `tasks` to `damaged`.
    fn put_aside(&self, id: &str) -> Result<()> {
        if self.folder(id).symlink_metadata().is_err() {
            return Ok(());
        }
        let shelf = self.root.join(DAMAGED);
        fs_err::create_dir_all(&shelf)?;
        let mut names =
            std::iter::once(id.to_owned()).chain((2..).map(|number| format!("{id}.{number}")));
        let free_name = names
            .find(|name| !shelf.join(name).exists())
            .unwrap_or_default();
        Ok(fs_err::rename(self.folder(id), shelf.join(free_name))?)
    }

    /// Moves a task to `superseded`, with copies of the scores and rejections, which stay here too.
    fn supersede(&self, id: &str) -> Result<()> {
        let shelf = self.root.join(SUPERSEDED);
        let scores = std::fs::read_dir(self.root.join(SCORES))
            .into_iter()
            .flatten();
        let scores = scores.flatten().map(|entry| entry.path());
        let scores = scores.filter(|file| file.extension().is_some_and(|ending| ending == "json"));
        for file in scores.chain(rejected::of(&self.root)) {
            let copy = shelf.join(file.strip_prefix(&self.root)?);
            cache::write_whole(&copy, &fs_err::read(&file)?)?;
        }
        let place = shelf.join(TASKS).join(id);
        // The user has put a copy of it back.
        if place.exists() {
            return self.put_aside(id);
        }
        fs_err::create_dir_all(shelf.join(TASKS))?;
        Ok(fs_err::rename(self.folder(id), place)?)
    }

    /// Removes a task at one stroke.
    fn discard(&self, id: &str) -> Result<()> {
        let staging = Scratch::inside(&self.root.join(STAGING))?;
        Ok(fs_err::rename(
            self.folder(id),
            staging.path().join("task"),
        )?)
    }

    /// Removes only what `Scratch` made.
    fn clear_staging(&self) {
        if self.in_use.try_lock().is_err() {
            return;
        }
        let staging = self.root.join(STAGING);
        for entry in std::fs::read_dir(&staging).into_iter().flatten().flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .starts_with(Scratch::PREFIX)
            {
                let _ = cache::remove_folder(&entry.path());
            }
        }
        let _ = std::fs::remove_dir(staging);
    }
}

impl Drop for TaskSet {
    fn drop(&mut self) {
        self.clear_staging();
    }
}

/// Keeps other commands from changing a set until the file is dropped.
pub(super) fn take_turn(set: &Path) -> Result<std::fs::File> {
    let folder = fs_err::File::open(set)?.into_file();
    folder.lock()?;
    Ok(folder)
}

/// Whether a run has begun to fill a set, and never written its index.
pub fn is_unfinished(set: &Path) -> bool {
    set.join(TASKS).is_dir()
        && [STAGING, JOURNAL]
            .iter()
            .any(|name| set.join(name).exists())
        && !set.join(INDEX).exists()
}
