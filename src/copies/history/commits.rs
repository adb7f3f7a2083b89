//! The history of a git source: `git blame`, and then the earlier trees for code that was only
//! moved or reformatted.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use git2::{Commit, ObjectType, Oid, Repository, TreeWalkMode, TreeWalkResult};
use jiff::civil::Date;

use super::{Head, first_holding, holds};
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::size_limits::Limits;
use crate::base::sync::Hold as _;
use crate::base::tree::Tree;
use crate::base::{code_files, process};
use crate::copies::likeness::Written;
use crate::source::git::{first_day, mainline};
use crate::source::{Snapshot, archive};

const BLAME: &str =
    r#"exec git blame -w -M -C --line-porcelain --no-textconv "$1" -- "$2" >"$GIT_DIR/blamed""#;
const BLAME_SECONDS: u32 = 900;

/// The oldest commit that wrote each line, by the line's trimmed text.
type Blamed = HashMap<Vec<u8>, Oid>;

pub struct Commits<'a> {
    head: &'a Head,
    snapshot: &'a Snapshot,
    cache: &'a Cache,
    limits: Limits,
    blamed: Mutex<HashMap<String, Arc<Blamed>>>,
}

impl<'a> Commits<'a> {
    pub fn new(head: &'a Head, snapshot: &'a Snapshot, cache: &'a Cache, limits: Limits) -> Self {
        Self {
            head,
            snapshot,
            cache,
            limits,
            blamed: Mutex::default(),
        }
    }

    pub fn written(&self, code: &Written) -> Result<Option<Date>> {
        let repository = Repository::open(&self.head.folder)?;
        let sources = self
            .snapshot
            .tree
            .iter()
            .filter(|(path, _)| code_files::is_code(path));
        let files: Vec<_> = sources
            .map(|(path, entry)| (path, &entry.bytes[..]))
            .collect();
        let mut authors = Vec::new();
        for (path, home) in code.homes(&files) {
            let blamed = self.blame(&repository, home)?;
            for &id in code.lines[path].iter().filter_map(|line| blamed.get(line)) {
                authors.push((first_day(&repository.find_commit(id)?), id));
            }
        }
        if 2 * authors.len() <= code.lines.values().map(Vec::len).sum() {
            return Ok(None);
        }
        authors.sort();
        let (blamed, median) = authors[(authors.len() - 1) / 2];
        let earlier: Vec<_> = mainline(repository.find_commit(median)?)
            .skip(1)
            .map(|commit| commit.id())
            .collect();
        let oldest_first: Vec<_> = earlier.into_iter().rev().collect();
        let first = first_holding(&oldest_first, |&id| {
            Ok(holds(&self.sources(&repository, id)?, code))
        })?;
        Ok(Some(
            first
                .and_then(|&id| repository.find_commit(id).ok())
                .map_or(blamed, |landing| first_day(&landing).min(blamed)),
        ))
    }

    pub fn on(&self, last: Date) -> Result<Tree> {
        let repository = Repository::open(&self.head.folder)?;
        let is_in_time = |commit: &Commit| {
            archive::day(commit.time().seconds()).is_some_and(|committed| committed <= last)
        };
        let found = mainline(repository.find_commit(self.head.commit)?)
            .find(is_in_time)
            .map(|commit| commit.id());
        found.map_or_else(|| Ok(Tree::default()), |id| self.sources(&repository, id))
    }

    fn sources(&self, repository: &Repository, id: Oid) -> Result<Tree> {
        let mut tree = Tree::default();
        let mut bytes = 0;
        let mut entries = 0;
        let walked =
            repository
                .find_commit(id)?
                .tree()?
                .walk(TreeWalkMode::PreOrder, |folder, entry| {
                    let path = format!("{folder}{}", entry.name().unwrap_or_default());
                    let is_source =
                        entry.kind() == Some(ObjectType::Blob) && code_files::is_code(&path);
                    if let Some(blob) = is_source
                        .then(|| repository.find_blob(entry.id()).ok())
                        .flatten()
                    {
                        bytes += blob.size() as u64;
                        tree.put(path, blob.content());
                    }
                    entries += 1;
                    let is_too_large =
                        bytes > self.limits.max_bytes || entries > 4 * self.limits.max_files;
                    if is_too_large {
                        TreeWalkResult::Abort
                    } else {
                        TreeWalkResult::Ok
                    }
                });
        // A tree past the limits counts as far as it was read.
        drop(walked);
        Ok(tree)
    }

    /// Git runs on an empty repository that borrows the objects, so the source's own settings
    /// cannot start anything.
    fn blame(&self, repository: &Repository, path: &str) -> Result<Arc<Blamed>> {
        let known = || self.blamed.hold();
        if let Some(blamed) = known().get(path) {
            return Ok(Arc::clone(blamed));
        }
        let scratch = self.cache.scratch()?;
        Repository::init_bare(scratch.path())?;
        let mut git = Command::new("/bin/sh");
        git.args(["-c", BLAME, "sh", &self.head.commit.to_string(), path])
            .current_dir(scratch.path());
        git.env("GIT_DIR", scratch.path())
            .env("GIT_OBJECT_DIRECTORY", self.head.folder.join("objects"));
        git.envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ])
        .env_remove("GIT_WORK_TREE");
        let ran = process::run(git, BLAME_SECONDS)?;
        // Git ends with 128 for a file that the commit lacks, such as one of a submodule.
        if !matches!(ran.ending, Ending::Exited(0 | 128)) {
            fail!(
                Machine,
                "`git blame` failed on {path} ({}); check that git is installed",
                ran.output.trim()
            );
        }
        let mut blamed = HashMap::<Vec<u8>, (Date, Oid)>::new();
        let mut commit = None;
        for line in fs_err::read(scratch.path().join("blamed"))?.split(|&byte| byte == b'\n') {
            match (line.strip_prefix(b"\t"), commit) {
                (Some(text), Some(id)) => {
                    let author = (first_day(&repository.find_commit(id)?), id);
                    let oldest = blamed.entry(text.trim_ascii().to_vec()).or_insert(author);
                    *oldest = author.min(*oldest);
                    commit = None;
                }
                (None, None) => {
                    commit = line
                        .get(..40)
                        .and_then(|id| str::from_utf8(id).ok()?.parse().ok())
                }
                _ => {}
            }
        }
        let blamed = Arc::new(
            blamed
                .into_iter()
                .map(|(line, (_, id))| (line, id))
                .collect(),
        );
        known().insert(path.to_owned(), Arc::clone(&blamed));
        Ok(blamed)
    }
}
