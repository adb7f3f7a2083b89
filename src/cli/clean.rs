//! `taskmine clean`

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use anyhow::Result;

use super::output::{self, say};
use super::{Global, YES};
use crate::cache::{self, Cache};
use crate::fault::fail;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only show what would be freed
    #[arg(long)]
    dry_run: bool,
}

#[derive(serde::Serialize)]
struct Item {
    what: String,
    bytes: u64,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    let cache = Cache::open()?;
    if !arguments.dry_run && !cache.take_exclusively() {
        fail!(Machine, "another taskmine is using {}; try again when it has ended", cache.root().display());
    }
    let mut folders: Vec<_> = fs_err::read_dir(cache.root())?.flatten().map(|entry| entry.path()).collect();
    folders.retain(|folder| std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()));
    folders.sort();
    let (mut items, mut counted) = (Vec::new(), HashSet::new());
    for folder in &folders {
        items.push(Item { what: folder.display().to_string(), bytes: size(folder, &mut counted) });
    }
    if !arguments.dry_run {
        folders.iter().try_for_each(|folder| cache::remove_folder(folder))?;
    }

    if global.json {
        output::json(&serde_json::json!({"removed": !arguments.dry_run, "items": items}))?;
        return Ok(YES);
    }
    let megabytes = |bytes: u64| format!("{:.1}", bytes as f64 / 1e6);
    if !items.is_empty() {
        output::table(
            ["MB", "what"],
            &items.iter().map(|it| [megabytes(it.bytes), it.what.clone()]).collect::<Vec<_>>(),
        );
    }
    let total = megabytes(items.iter().map(|item| item.bytes).sum());
    say!("{} {total} MB.", if arguments.dry_run { "Would free" } else { "Freed" });
    Ok(YES)
}

/// A file with several names counts once.
fn size(folder: &Path, counted: &mut HashSet<u64>) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|file| file.is_file() && counted.insert(file.ino())).map(|file| file.len()).sum()
}
