//! `rejected.txt`: the tasks that a reviewer does not want, each with an optional note after `#`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::pattern;

const FILE: &str = "rejected.txt";
const MAX_MEGABYTES: u64 = 16;

/// The set's own list, if it has one.
pub fn of(set: &Path) -> Option<PathBuf> {
    Some(set.join(FILE)).filter(|file| file.exists())
}

/// The notes of the set's own list, by id.
pub fn read_of(set: &Path) -> Result<BTreeMap<String, String>> {
    of(set).map_or_else(|| Ok(BTreeMap::new()), |file| read(&file))
}

/// The note for a task that is rejected since it has the cut of the rejected task `id`.
pub fn note_for_twin(id: &str, note: &str) -> String {
    if note.is_empty() {
        format!("the same cut as {id}")
    } else {
        format!("the same cut as {id}: {note}")
    }
}

pub fn read(file: &Path) -> Result<BTreeMap<String, String>> {
    let mut notes = BTreeMap::new();
    for (number, line) in (1..).zip(text::read(file, MAX_MEGABYTES, "a list of task ids")?.lines())
    {
        let (id, note) = line.split_once('#').unwrap_or((line, ""));
        match id.trim().to_lowercase() {
            id if id.is_empty() => {}
            id if pattern!(r"^[a-z0-9][a-z0-9-]*$").is_match(&id) => {
                notes.insert(id, note.trim().to_owned());
            }
            _ => fail!(
                Usage,
                "{}, line {number}: this is no task's id; \
                 put one id on each line, and notes after #",
                file.display()
            ),
        }
    }
    Ok(notes)
}

/// Appends those that the set's own list lacks.
pub fn add(set: &Path, notes: impl Iterator<Item = (String, String)>) -> Result<()> {
    let mut known = read_of(set)?;
    let line = |(id, note): (String, String)| {
        if note.is_empty() {
            format!("{id}\n")
        } else {
            format!("{id}  # {note}\n")
        }
    };
    let new: String = notes
        .filter(|(id, _)| known.insert(id.clone(), String::new()).is_none())
        .map(line)
        .collect();
    if new.is_empty() {
        return Ok(());
    }
    let old = of(set)
        .map(|file| text::read(&file, MAX_MEGABYTES, ""))
        .transpose()?
        .unwrap_or_default();
    let old: String = old.lines().map(|line| format!("{line}\n")).collect();
    crate::base::cache::write_whole(&set.join(FILE), (old + &new).as_bytes())
}

/// Removes the line that [`add`] wrote for a task.
pub fn withdraw(set: &Path, id: &str) -> Result<()> {
    let Some(file) = of(set) else { return Ok(()) };
    let list = text::read(&file, MAX_MEGABYTES, "a list of task ids")?;
    let other_lines = list
        .lines()
        .filter(|line| line.split_whitespace().next() != Some(id));
    let rest: String = other_lines.map(|line| format!("{line}\n")).collect();
    crate::base::cache::write_whole(&file, rest.as_bytes())
}
