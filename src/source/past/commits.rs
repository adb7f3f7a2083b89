//! The steps of a git repository: each commit or merge on the way back by first parents.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use git2::{Commit, Diff, Oid, Repository, Sort};
use jiff::civil::Date;

use super::{Edit, Step};
use crate::base::cache::Cache;
use crate::base::interrupt;
use crate::base::size_limits::Limits;
use crate::base::text::{self, count, pattern};
use crate::base::tree::Tree;
use crate::source::{Head, Snapshot, credentials, git, own_output, tidy};

const MAX_STEPS: usize = 3000;
/// A step that touches more files is an import, a move or a reformatting, and no feature.
const MAX_FILES: usize = 300;
/// How many of a merge's commits are read for their messages and authors.
const MAX_MERGED: usize = 200;

pub struct Commits<'a> {
    pub head: &'a Head,
    pub newest: &'a Snapshot,
    /// Whether the history may hold what nobody meant to publish.
    pub is_private: bool,
    pub cache: &'a Cache,
    pub limits: Limits,
}

impl Commits<'_> {
    pub fn lines(&self, since: Date, notes: &mut Vec<String>) -> Result<Vec<Vec<Step>>> {
        let repository = Repository::open(&self.head.folder)?;
        let mut tips = VecDeque::from([self.head.commit]);
        let mut seen = HashSet::new();
        let mut lines = Vec::new();
        let mut huge = Vec::new();
        while let Some(tip) = tips.pop_front() {
            let mut line = Vec::new();
            for commit in git::mainline(repository.find_commit(tip)?) {
                interrupt::check()?;
                let is_too_old = git::date(&commit) <= since || commit.parent_count() == 0;
                if is_too_old || seen.len() == MAX_STEPS || !seen.insert(commit.id()) {
                    break;
                }
                let merged = merged_by(&repository, &commit)?;
                let mut step = step_of(&commit, &merged)?;
                let mut diff = diff_of(&repository, &commit)?;
                let files = diff.deltas().len();
                if is_another_line(&repository, &commit, &merged)? {
                    tips.extend(commit.parent_ids().skip(1));
                    step.is_passed_over = true;
                } else if files > MAX_FILES {
                    huge.push((commit.id(), files));
                    step.is_passed_over = true;
                }
                if files <= MAX_FILES {
                    diff.find_similar(None)?;
                    step.edits = edits_of(&repository, &diff)?;
                }
                line.push(step);
            }
            line.reverse();
            lines.push(line);
        }
        if seen.len() == MAX_STEPS {
            notes.push(format!(
                "only the newest {MAX_STEPS} commits are read; for older ones, name an older \
                 revision"
            ));
        }
        if let Some((id, files)) = huge.first() {
            notes.push(format!(
                "passed over as too large for one feature: {} of more than {MAX_FILES} files, such \
                 as {:.10} with {files}; --kinds feature with --since cuts their code",
                count(huge.len(), "commit"),
                id.to_string()
            ));
        }
        Ok(lines)
    }

    pub fn snapshot(&self, version: &str) -> Result<Snapshot> {
        let repository = Repository::open(&self.head.folder)?;
        let commit = repository.find_commit(version.parse()?)?;
        let (mut tree, submodules) = git::files_of(&repository, &commit, self.cache, self.limits)?;
        // Only the newest commit's submodules are at hand. Another state of one may be a later one.
        let newest = repository.find_commit(self.head.commit)?.tree()?;
        for (path, id) in submodules {
            let entry = newest.get_path(path.as_ref());
            if entry.is_ok_and(|entry| entry.id() == id) {
                let folder = format!("{path}/");
                tree.graft(&folder, &self.newest.tree.below(&folder));
            }
        }
        if self.is_private {
            tree = without_mistakes(&tree, &self.newest.tree);
        }
        Ok(Snapshot {
            revision: version.to_owned(),
            date: git::date(&commit),
            version: git::version(&commit),
            head: None,
            tree: own_output::without(&tidy::tidy(&tree)),
            notes: Vec::new(),
            ..self.newest.clone()
        })
    }

    pub fn settled(&self, version: &str, matters: &dyn Fn(&str) -> bool) -> Result<String> {
        let repository = Repository::open(&self.head.folder)?;
        let quarter = |commit: &Commit| {
            let day = git::date(commit);
            (day.year(), (day.month() - 1) / 3)
        };
        let mut oldest = repository.find_commit(version.parse()?)?;
        while let Ok(parent) = oldest.parent(0) {
            if quarter(&parent) != quarter(&oldest) {
                break;
            }
            let diff = diff_of(&repository, &oldest)?;
            let mut paths = diff.deltas().filter_map(|delta| delta.new_file().path());
            if paths.any(|path| matters(&path.to_string_lossy())) {
                break;
            }
            oldest = parent;
        }
        Ok(oldest.id().to_string())
    }

    pub fn leads_from(&self, version: &str) -> bool {
        let descends = |earlier: Oid| {
            let repository = Repository::open(&self.head.folder)?;
            repository.graph_descendant_of(self.head.commit, earlier)
        };
        let earlier = version.parse::<Oid>();
        earlier.is_ok_and(|id| id == self.head.commit || descends(id).unwrap_or(false))
    }
}

/// Without the files that were committed by mistake: credentials that the newest tree no longer
/// has, and what it now ignores.
fn without_mistakes(tree: &Tree, newest: &Tree) -> Tree {
    let is_ignored = git::ignored_by(newest);
    let mut kept = tree.filter(|path| newest.contains(path) || !is_ignored(path));
    credentials::remove(&mut kept, |path| newest.bytes(path) != tree.bytes(path));
    kept
}

/// The commits that a merge brings in, the oldest first.
fn merged_by<'r>(repository: &'r Repository, merge: &Commit) -> Result<Vec<Commit<'r>>> {
    if merge.parent_count() < 2 {
        return Ok(Vec::new());
    }
    let mut walk = repository.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
    walk.hide(merge.parent_id(0)?)?;
    for parent in merge.parent_ids().skip(1) {
        walk.push(parent)?;
    }
    walk.take(MAX_MERGED)
        .map(|id| Ok(repository.find_commit(id?)?))
        .collect()
}

/// Whether a merge brings in a branch that others have landed their work on, such as that of a
/// release. Its steps are then read one by one.
fn is_another_line(repository: &Repository, merge: &Commit, merged: &[Commit]) -> Result<bool> {
    let own = merge.parent_id(0)?;
    // A branch that only catches up with this one is still one piece of work.
    let is_foreign =
        |id: Oid| id != own && !repository.graph_descendant_of(own, id).unwrap_or(false);
    let has_merges = merged
        .iter()
        .any(|commit| commit.parent_ids().skip(1).any(is_foreign));
    let is_squashed_request = |commit: &&Commit| {
        let subject = text::lossy(commit.summary_bytes().unwrap_or_default());
        pattern!(r"\(#\d+\)$").is_match(&subject)
    };
    Ok(has_merges || merged.iter().filter(is_squashed_request).count() > 1)
}

/// The step without its edits.
fn step_of(commit: &Commit, merged: &[Commit]) -> Result<Step> {
    let mut authored = Vec::from_iter(merged.iter().filter(|commit| commit.parent_count() == 1));
    if authored.is_empty() {
        authored.push(commit);
    }
    let mut days = Vec::from_iter(authored.iter().map(|commit| git::first_day(commit)));
    days.sort();
    // A merge's own message has the title of its pull request.
    let mut telling = vec![commit];
    telling.extend(authored.iter().filter(|other| other.id() != commit.id()));
    let name_of = |commit: &&Commit| text::lossy(commit.author().name_bytes());
    let message_of = |commit: &&Commit| text::lossy(commit.message_bytes());
    Ok(Step {
        before: commit.parent_id(0)?.to_string(),
        after: commit.id().to_string(),
        landed: git::date(commit),
        written: days[(days.len() - 1) / 2],
        messages: telling.iter().map(message_of).collect(),
        people: authored.iter().map(name_of).collect(),
        ..Step::default()
    })
}

fn diff_of<'r>(repository: &'r Repository, commit: &Commit) -> Result<Diff<'r>> {
    let before = commit.parent(0)?.tree()?;
    Ok(repository.diff_tree_to_tree(Some(&before), Some(&commit.tree()?), None)?)
}

/// A file that was moved counts only with what changed in it.
fn edits_of(repository: &Repository, diff: &Diff) -> Result<Vec<Edit>> {
    let objects = repository.odb()?;
    let is_small = |id: &Oid| {
        let header = objects.read_header(*id);
        header.is_ok_and(|(size, _)| size <= super::edit::MAX_BYTES)
    };
    let blob_of = |id: Oid| repository.find_blob(Some(id).filter(is_small)?).ok();
    let mut edits = Vec::new();
    for delta in diff.deltas() {
        let sides = [delta.old_file(), delta.new_file()];
        let [old_path, path] =
            (sides.each_ref()).map(|side| text::lossy(side.path_bytes().unwrap_or_default()));
        let [old, new] = sides.map(|side| blob_of(side.id()));
        let [old, new] = [&old, &new].map(|blob| blob.as_ref().map(git2::Blob::content));
        edits.push(Edit::between(&path, old, new)?);
        if old_path != path {
            edits.push(Edit::between(&old_path, old, old)?);
        }
    }
    Ok(edits)
}
