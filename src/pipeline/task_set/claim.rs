//! Refuses a folder as a set if filling it would overwrite files that taskmine did not write.

use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{INDEX, JOURNAL, RECORD, STAGING, arrivals};
use crate::base::fault::fail;
use crate::task::{CHECKSUMS, PLAN, TASKS};

pub fn check(root: &Path) -> Result<()> {
    let index = first_value(&root.join(INDEX));
    let record = first_value(&root.join(RECORD));
    let is_own_index = index
        .as_ref()
        .is_some_and(|line| has_keys(line, ["content_hash", "format_version"]));
    let is_own_record = record
        .as_ref()
        .is_some_and(|record| has_keys(record, ["funnel", "sources"]));
    let is_set = is_own_index || is_own_record || is_recorded(root) || holds_a_task(root);

    // In a set, a file that cannot be read is a damaged one of ours, and is written anew.
    let mut foreign = Vec::new();
    for (name, value, is_own) in [
        (INDEX, index, is_own_index),
        (RECORD, record, is_own_record),
    ] {
        let is_foreign = if is_set {
            value.is_some() && !is_own
        } else {
            is_in_use(&root.join(name))
        };
        foreign.extend(is_foreign.then_some(name));
    }
    if !is_set {
        foreign.extend(
            [TASKS, STAGING, JOURNAL, arrivals::FILE]
                .into_iter()
                .filter(|name| is_foreign(root, name)),
        );
    }
    if !foreign.is_empty() {
        fail!(
            Usage,
            "{} holds {}, which taskmine did not write and would overwrite or mix with its own; \
             give --out another folder",
            root.display(),
            foreign.join(", ")
        );
    }
    Ok(())
}

/// A run that was killed before its first task leaves `.staging` and `.journal` beside an empty
/// `tasks`.
fn is_foreign(root: &Path, name: &str) -> bool {
    let is_left_by_a_run = [STAGING, JOURNAL].contains(&name) && root.join(TASKS).is_dir();
    is_in_use(&root.join(name)) && !is_left_by_a_run
}

/// Whether there is anything but an empty file or folder.
fn is_in_use(path: &Path) -> bool {
    match std::fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.symlink_metadata().is_ok_and(|file| file.len() > 0),
    }
}

fn is_recorded(root: &Path) -> bool {
    first_value(&root.join(arrivals::FILE))
        .is_some_and(|value| has_keys(&value, ["batches", "format_version"]))
}

fn holds_a_task(root: &Path) -> bool {
    let mut entries = std::fs::read_dir(root.join(TASKS))
        .into_iter()
        .flatten()
        .flatten();
    entries.any(|entry| {
        [PLAN, CHECKSUMS]
            .iter()
            .any(|name| entry.path().join(name).exists())
    })
}

/// The first JSON value in a file.
fn first_value(file: &Path) -> Option<Value> {
    let reader = BufReader::new(std::fs::File::open(file).ok()?);
    serde_json::Deserializer::from_reader(reader)
        .into_iter()
        .next()?
        .ok()
}

fn has_keys(value: &Value, keys: [&str; 2]) -> bool {
    keys.iter().all(|key| value.get(key).is_some())
}
