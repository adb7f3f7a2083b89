//! `taskmine clean`

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use anyhow::Result;

use super::output::{say, warn};
use super::{Global, YES, output};
use crate::base::cache;
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::config::{Flags, SandboxChoice};
use crate::sandbox::Engine;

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
    let settings = global.config(Flags::default())?.settings;
    let cache = Cache::open()?;
    if !arguments.dry_run && !cache.take_exclusively() {
        fail!(
            Machine,
            "another taskmine is using {}; try again when it has ended",
            cache.root().display()
        );
    }
    let mut folders: Vec<_> = fs_err::read_dir(cache.root())?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    let holds_more = |folder: &Path| {
        std::fs::read_dir(folder).is_ok_and(|entries| {
            entries
                .flatten()
                .any(|entry| entry.path() != cache.process_folder())
        })
    };
    folders.retain(|folder| holds_more(folder));
    folders.sort();
    let mut items = Vec::new();
    let mut counted = HashSet::new();
    for folder in &folders {
        items.push(Item {
            what: folder.display().to_string(),
            bytes: size(folder, &mut counted),
        });
    }
    // Most machines have no engine, and then it holds nothing of ours.
    match Engine::connect(&cache) {
        Ok(engine) => items.extend(clean_engine(&engine, arguments.dry_run)?),
        Err(error) if settings.run.sandbox == SandboxChoice::Docker => return Err(error),
        Err(_) => {}
    }
    if !arguments.dry_run {
        for folder in &folders {
            cache::remove_folder(folder)?;
        }
    }

    if global.json {
        output::json(&serde_json::json!({"removed": !arguments.dry_run, "items": items}))?;
        return Ok(YES);
    }
    let megabytes = |bytes: u64| format!("{:.1}", bytes as f64 / 1e6);
    if !items.is_empty() {
        output::table(
            ["MB", "what"],
            &items
                .iter()
                .map(|item| [megabytes(item.bytes), item.what.clone()])
                .collect::<Vec<_>>(),
        );
    }
    let total = megabytes(items[..folders.len()].iter().map(|item| item.bytes).sum());
    let in_docker = items.len() - folders.len();
    let more = if in_docker > 0 {
        format!(", and {in_docker} of Docker's images and containers, which share their layers")
    } else {
        String::new()
    };
    say!(
        "{} {total} MB{more}.",
        if arguments.dry_run {
            "Would free"
        } else {
            "Freed"
        }
    );
    Ok(YES)
}

fn clean_engine(engine: &Engine, dry_run: bool) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for owned in engine.owned()? {
        let what = format!(
            "{} {}",
            if owned.is_image { "image" } else { "container" },
            owned.name
        );
        if dry_run || engine.remove(&owned)? {
            items.push(Item {
                what,
                bytes: owned.bytes,
            });
        } else {
            warn!("{what} stays, because something else uses it");
        }
    }
    Ok(items)
}

/// A file with several names counts once.
fn size(folder: &Path, counted: &mut HashSet<u64>) -> u64 {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    files
        .filter(|file| file.is_file() && counted.insert(file.ino()))
        .map(|file| file.len())
        .sum()
}
