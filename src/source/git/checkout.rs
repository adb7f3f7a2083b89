//! Reads the tracked files of a checkout as they are on disk.

use std::path::Path;

use anyhow::{Context as _, Result};
use git2::Repository;
use url::Url;

use super::commit;
use crate::cache::Cache;
use crate::source::limits::{Collector, Limits};
use crate::source::snapshot::Found;
use crate::source::{archive, folder, tidy};

const DAMAGED: &str = "the git checkout cannot be read; clone it again, or name a copy without its .git folder";

/// None when `folder` is not the top of a repository, or tracks no file yet.
pub fn read(folder: &Path, cache: &Cache, limits: Limits) -> Result<Option<Found>> {
    if !folder.join(".git").exists() {
        let is_bare = folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        let url = Url::from_file_path(folder).ok().filter(|_| is_bare);
        return url.map(|url| commit::read(url.as_str(), None, cache, limits)).transpose();
    }
    let repository = commit::open(folder)?;
    if repository.index().context(DAMAGED)?.is_empty() {
        return Ok(None);
    }
    let mut files = Collector::new(limits);
    add_tracked(&repository, &fs_err::canonicalize(folder)?, "", &mut files)?;
    let head = repository.head().and_then(|head| head.peel_to_commit()).ok();
    let changes = repository.statuses(Some(git2::StatusOptions::new().include_untracked(false))).context(DAMAGED)?;
    Ok(Some(Found {
        tree: files.finish()?,
        revision: head.as_ref().filter(|_| changes.is_empty()).map(|head| head.id().to_string()),
        date: head.as_ref().map_or_else(|| archive::believable(None), commit::date),
        version: head.as_ref().and_then(commit::version),
        head: head.as_ref().and_then(|head| commit::head(&repository, head)),
    }))
}

fn add_tracked(repository: &Repository, folder: &Path, prefix: &str, files: &mut Collector) -> Result<()> {
    for entry in repository.index().context(DAMAGED)?.iter() {
        let Ok(name) = str::from_utf8(&entry.path) else { continue };
        let (path, file) = (format!("{prefix}{name}"), folder.join(name));
        // A tracked folder may since have been replaced by a link.
        let is_direct = |place: &Path| place.canonicalize().is_ok_and(|real| real == place && real.starts_with(folder));
        if tidy::is_leftover(&path) || !file.parent().is_some_and(is_direct) {
            continue;
        }
        if entry.mode != u32::from(git2::FileMode::Commit) {
            folder::add_file(files, &path, &file)?;
        } else if is_direct(&file) && file != folder && file.join(".git").exists() {
            add_tracked(&commit::open(&file)?, &file, &format!("{path}/"), files)?;
        }
    }
    Ok(())
}
