//! What a checkout publishes: its tracked files, with the changes that `git status` shows and no
//! others.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use git2::{
    AttrCheckFlags, AttrValue, Index, IndexEntry, IndexEntryExtendedFlag, IndexEntryFlag,
    Repository,
};

use super::commit;
use super::ignored::OuterRules;
use crate::base::fault::fail;
use crate::base::patch;
use crate::base::tree::Tree;
use crate::source::listing::{Listing, Origin};
use crate::source::snapshot::Found;
use crate::source::{archive, tidy};

const DAMAGED: &str =
    "the git checkout cannot be read; clone it again, or name a fresh clone of it";
/// How far back the first commit of a task's workspace is looked for.
const MAX_WORKSPACE_COMMITS: usize = 1000;

/// A folder of a checkout: its top, or any folder below.
pub struct Checkout {
    repository: Repository,
    top: PathBuf,
    folder: PathBuf,
    index: Index,
    /// Set for a submodule whose changes the project around it does not show.
    hides_all_edits: bool,
}

/// What git makes of one file.
#[derive(PartialEq, Eq)]
pub enum Standing {
    /// Tracked, and on disk as git shows it.
    Open,
    /// Tracked, with these contents, while those on disk differ in secret.
    HiddenEdit(Vec<u8>),
    /// A file that git does not track, or one outside any checkout.
    Untracked,
    Ignored,
}

impl Standing {
    pub fn is_tracked(&self) -> bool {
        matches!(self, Self::Open | Self::HiddenEdit(_))
    }
}

pub fn standing(file: &Path) -> Result<Standing> {
    let file = fs_err::canonicalize(file)?;
    let Some(checkout) = Checkout::around(file.parent().unwrap_or(&file))? else {
        return Ok(Standing::Untracked);
    };
    let name = file.strip_prefix(&checkout.top)?;
    let Some(entry) = checkout.index.get_path(name, 0) else {
        let is_ignored = checkout.repository.is_path_ignored(name).context(DAMAGED)?;
        return Ok(if is_ignored {
            Standing::Ignored
        } else {
            Standing::Untracked
        });
    };
    if checkout.hides_edits_of(&entry, name)? {
        let committed = checkout
            .repository
            .find_blob(entry.id)
            .context(DAMAGED)?
            .content()
            .to_vec();
        if committed != fs_err::read(&file)? {
            return Ok(Standing::HiddenEdit(committed));
        }
    }
    Ok(Standing::Open)
}

impl Checkout {
    /// The nearest checkout that `folder` lies in.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        let folder = fs_err::canonicalize(folder)?;
        if folder.join(".git").exists() {
            return Self::new(commit::open(&folder)?, &folder).map(Some);
        }
        for top in folder.ancestors() {
            if let Some(checkout) = Self::at(top)? {
                return Ok(Some(Self { folder, ..checkout }));
            }
        }
        Ok(None)
    }

    /// The checkout whose top is `top`, if there is one.
    pub fn at(top: &Path) -> Result<Option<Self>> {
        // Git too passes over a `.git` that leads to no repository.
        let leads_nowhere =
            || Repository::open(top).is_err_and(|error| error.code() == git2::ErrorCode::NotFound);
        if !top.join(".git").exists() || leads_nowhere() {
            return Ok(None);
        }
        Self::new(commit::open(top)?, top).map(Some)
    }

    fn new(repository: Repository, top: &Path) -> Result<Self> {
        let index = match repository.index() {
            Ok(index) => index,
            Err(error) => fail!(
                Broken,
                "the git index of {} cannot be read ({}); if it is sparse or split, run `git \
                 sparse-checkout reapply --no-sparse-index` or `git update-index \
                 --no-split-index`, or else clone it again",
                top.display(),
                error.message()
            ),
        };
        Ok(Self {
            repository,
            top: top.to_owned(),
            folder: top.to_owned(),
            index,
            hides_all_edits: false,
        })
    }

    pub fn tracks_files(&self) -> bool {
        self.entries().next().is_some()
    }

    pub fn outer_rules(&self) -> OuterRules {
        OuterRules::of(&self.repository, &self.top, &self.folder)
    }

    /// Whether `taskmine checkout` made it. Somebody may have solved the task there.
    pub fn is_task_workspace(&self) -> bool {
        let head = self
            .repository
            .head()
            .and_then(|head| head.peel_to_commit())
            .ok();
        let history = std::iter::successors(head, |commit| commit.parent(0).ok());
        let first = history.take(MAX_WORKSPACE_COMMITS).last();
        first.is_some_and(|commit| {
            commit.author().email_bytes() == patch::WORKSPACE_AUTHOR.as_bytes()
        })
    }

    /// Adds the folder's tracked files, with `prefix` before their paths.
    pub(in crate::source) fn list(&self, prefix: &str, listing: &mut Listing) -> Result<()> {
        for (entry, name) in self.entries() {
            let file = self.top.join(&name);
            let path = format!("{prefix}{}", file.strip_prefix(&self.folder)?.display());
            if tidy::is_leftover(&path) {
                continue;
            }
            if entry.mode == u32::from(git2::FileMode::Commit) {
                if let Some(submodule) = self.submodule(&entry, &name)? {
                    submodule.list(&format!("{path}/"), listing)?;
                }
            } else if self.hides_edits_of(&entry, Path::new(&name))? {
                self.list_as_stored(&entry, &file, path, listing);
            } else if file.parent().is_some_and(|parent| self.is_direct(parent)) {
                listing.add(path, Origin::Tracked(file));
            }
        }
        Ok(())
    }

    /// The revision, date and history of the files that were listed.
    pub(in crate::source) fn identify(&self, tree: Tree) -> Result<Found> {
        let head = self
            .repository
            .head()
            .and_then(|head| head.peel_to_commit())
            .ok();
        let date = head
            .as_ref()
            .map_or_else(|| archive::believable(None), commit::date);
        // A commit, its tags and its history describe the whole repository, not one folder of it.
        let Some(head) = head.filter(|_| self.folder == self.top) else {
            return Ok(Found {
                tree,
                revision: None,
                date,
                version: None,
                head: None,
            });
        };
        let revision = self.is_as_committed(&tree)?.then(|| head.id().to_string());
        Ok(Found {
            tree,
            revision,
            date,
            version: commit::version(&head),
            head: commit::head(&self.repository, &head),
        })
    }

    /// The entries below the folder, each with its path from the top.
    fn entries(&self) -> impl Iterator<Item = (IndexEntry, String)> {
        let below = self.folder.strip_prefix(&self.top).unwrap_or(&self.folder);
        self.index.iter().filter_map(move |entry| {
            let name = String::from_utf8(entry.path.clone()).ok()?;
            let is_below = Path::new(&name)
                .parent()
                .is_some_and(|parent| parent.starts_with(below));
            is_below.then_some((entry, name))
        })
    }

    fn hides_edits_of(&self, entry: &IndexEntry, name: &Path) -> Result<bool> {
        let is_assumed_unchanged = entry.flags & IndexEntryFlag::VALID.bits() != 0;
        let is_skipped = entry.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0;
        // A filter, such as git-crypt, keeps on disk what is never committed. Only LFS publishes
        // what is on disk.
        let filter = self
            .repository
            .get_attr(name, "filter", AttrCheckFlags::FILE_THEN_INDEX)
            .context(DAMAGED)?;
        let is_filtered =
            matches!(AttrValue::from_string(filter), AttrValue::String(driver) if driver != "lfs");
        Ok(self.hides_all_edits || is_assumed_unchanged || is_skipped || is_filtered)
    }

    fn list_as_stored(&self, entry: &IndexEntry, file: &Path, path: String, listing: &mut Listing) {
        // A partial clone lacks the files outside its sparse checkout.
        let Ok(blob) = self.repository.find_blob(entry.id) else {
            return;
        };
        let is_plain_file = file.symlink_metadata().is_ok_and(|found| found.is_file());
        if is_plain_file
            && git2::Oid::hash_file(git2::ObjectType::Blob, file).is_ok_and(|id| id != entry.id)
        {
            listing.hidden_edits.push(path.clone());
        }
        listing.add(
            path,
            Origin::Stored(
                commit::mode_of(entry.mode.cast_signed()),
                blob.content().to_vec(),
            ),
        );
    }

    /// The checkout of a submodule, if it is checked out.
    fn submodule(&self, entry: &IndexEntry, name: &str) -> Result<Option<Self>> {
        let place = self.top.join(name);
        let found = if self.is_direct(&place) && place != self.top {
            Self::at(&place)?
        } else {
            None
        };
        let Some(mut submodule) = found.filter(|inner| !inner.is_task_workspace()) else {
            return Ok(None);
        };
        if self.hides_edits_of(entry, Path::new(name))? || self.ignores_changes_in(name) {
            let recorded = submodule
                .repository
                .find_commit(entry.id)
                .and_then(|commit| commit.tree());
            let advice = || {
                format!(
                    "{name} lacks the commit that is recorded for it; run `git submodule update`"
                )
            };
            let mut index = Index::new()?;
            index.read_tree(&recorded.with_context(advice)?)?;
            submodule.index = index;
            submodule.hides_all_edits = true;
        }
        Ok(Some(submodule))
    }

    /// Whether settings keep the edits in this submodule out of `git status`.
    fn ignores_changes_in(&self, path: &str) -> bool {
        let declared = self.repository.find_submodule(path).ok();
        let name = declared.as_ref().map_or(path.into(), |submodule| {
            String::from_utf8_lossy(submodule.name_bytes())
        });
        let setting = |key: &str| {
            self.repository
                .config()
                .and_then(|config| config.get_string(key))
                .ok()
        };
        let hides = |value: String| matches!(&*value, "dirty" | "all");
        let rule = declared.as_ref().map(git2::Submodule::ignore_rule);
        matches!(
            rule,
            Some(git2::SubmoduleIgnore::Dirty | git2::SubmoduleIgnore::All)
        ) || setting(&format!("submodule.{name}.ignore")).is_some_and(hides)
            || setting("diff.ignoreSubmodules").is_some_and(hides)
    }

    /// A tracked folder may since have been replaced by a link.
    fn is_direct(&self, place: &Path) -> bool {
        place
            .canonicalize()
            .is_ok_and(|real| real == place && real.starts_with(&self.top))
    }

    fn is_as_committed(&self, tree: &Tree) -> Result<bool> {
        let mut options = git2::StatusOptions::new();
        for change in &self
            .repository
            .statuses(Some(options.include_untracked(false)))
            .context(DAMAGED)?
        {
            let name = String::from_utf8_lossy(change.path_bytes());
            let is_on_disk_only =
                (git2::Status::WT_MODIFIED | git2::Status::WT_DELETED).contains(change.status());
            let was_taken_as_stored = match self.index.get_path(Path::new(&*name), 0) {
                Some(entry) => {
                    tree.contains(&name) && self.hides_edits_of(&entry, Path::new(&*name))?
                }
                None => false,
            };
            if !(is_on_disk_only && was_taken_as_stored) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
