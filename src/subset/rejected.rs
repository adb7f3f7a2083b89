//! `rejected.txt`: the tasks that a reviewer does not want, each with an optional note after `#`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::fault::fail;
use crate::text::{self, pattern};

const MAX_MEGABYTES: u64 = 16;

/// The set's own list, if it has one.
pub fn of(set: &Path) -> Option<PathBuf> {
    Some(set.join("rejected.txt")).filter(|file| file.exists())
}

pub fn read(file: &Path) -> Result<BTreeMap<String, String>> {
    let mut notes = BTreeMap::new();
    for (number, line) in (1..).zip(text::read(file, MAX_MEGABYTES, "a list of task ids")?.lines()) {
        let (id, note) = line.split_once('#').unwrap_or((line, ""));
        match id.trim().to_lowercase() {
            id if id.is_empty() => {}
            id if pattern!(r"^[a-z0-9][a-z0-9-]*$").is_match(&id) => drop(notes.insert(id, note.trim().to_owned())),
            _ => fail!(
                Usage,
                "{}, line {number}: this is no task's id; put one id on each line, and notes after #",
                file.display()
            ),
        }
    }
    Ok(notes)
}
