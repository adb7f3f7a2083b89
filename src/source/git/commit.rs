//! Reads one commit of a repository, with its submodules, straight from git's objects.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use git2::{Commit, ObjectType, Oid, Repository};
use jiff::civil::Date;
use url::Url;

use super::mirror;
use super::mirror::Mirror;
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::ini::Ini;
use crate::base::size_limits::{Collector, Limits};
use crate::base::text;
use crate::base::tree::{Mode, Tree};
use crate::source::snapshot::Found;
use crate::source::spec::{is_scp_like, local_path, without_credentials};
use crate::source::{Head, archive, tidy};

const MAX_SUBMODULE_DEPTH: usize = 5;

pub fn read(url: &str, revision: Option<&str>, cache: &Cache, limits: Limits) -> Result<Found> {
    match read_from_mirror(url, revision, cache, limits) {
        Err(damage) if damage.is::<git2::Error>() && local_path(url).is_none() => {
            Mirror::open(url, cache, limits, true)?;
            read_from_mirror(url, revision, cache, limits)
        }
        outcome => outcome,
    }
}

/// Returns `None` unless `folder` is a repository without a checkout.
pub fn read_bare(folder: &Path, cache: &Cache, limits: Limits) -> Result<Option<Found>> {
    let is_bare = !folder.join(".git").exists()
        && folder.join("HEAD").is_file()
        && folder.join("objects").is_dir();
    let url = Url::from_file_path(folder).ok().filter(|_| is_bare);
    url.map(|url| read(url.as_str(), None, cache, limits))
        .transpose()
}

fn read_from_mirror(
    url: &str,
    revision: Option<&str>,
    cache: &Cache,
    limits: Limits,
) -> Result<Found> {
    let (repository, id) = locate(url, revision, cache, limits)?;
    let commit = repository.find_commit(id)?;
    let mut reader = Reader {
        cache,
        limits,
        files: Collector::new(limits),
    };
    reader.add_commit(&repository, id, url, "", 0)?;
    let tree = reader.files.finish()?;
    Ok(Found {
        tree,
        revision: Some(id.to_string()),
        date: date(&commit),
        version: version(&commit),
        head: head(&repository, &commit),
    })
}

pub fn head(repository: &Repository, commit: &Commit) -> Option<Head> {
    (!repository.is_shallow()).then(|| Head {
        folder: repository.commondir().to_owned(),
        commit: commit.id(),
    })
}

pub fn open(folder: &Path) -> Result<Repository> {
    let shown = folder.display();
    match Repository::open(folder) {
        Ok(repository) => Ok(repository),
        Err(error) if error.code() == git2::ErrorCode::Owner => {
            fail!(
                Machine,
                "{shown} belongs to another user; \
                 run `git config --global --add safe.directory {shown}`"
            )
        }
        Err(error) => fail!(
            Broken,
            "{shown} is no readable git repository ({}); check the path",
            error.message()
        ),
    }
}

pub fn date(commit: &Commit) -> Date {
    archive::day(commit.time().seconds()).unwrap_or_else(|| archive::believable(None))
}

/// The earliest day that a commit can be said to have.
pub fn first_day(commit: &Commit) -> Date {
    let west = |time: git2::Time| time.seconds() + 60 * i64::from(time.offset_minutes().min(0));
    archive::day(west(commit.author().when()).min(west(commit.time())))
        .unwrap_or(Date::constant(1970, 1, 1))
}

/// The commit and its first parents.
pub fn mainline(commit: Commit) -> impl Iterator<Item = Commit> {
    std::iter::successors(Some(commit), |child| child.parent(0).ok())
}

/// A commit's own files, and the path and commit of each of its submodules.
pub fn files_of(
    repository: &Repository,
    commit: &Commit,
    cache: &Cache,
    limits: Limits,
) -> Result<(Tree, Vec<(String, Oid)>)> {
    let mut reader = Reader {
        cache,
        limits,
        files: Collector::new(limits),
    };
    let submodules = reader.add_files(repository, commit.id(), "")?;
    Ok((reader.files.finish()?, submodules.commits))
}

/// The version in the nearest tag that has one: `v1.2` and `calc-1.2` both give `1.2`.
pub fn version(commit: &Commit) -> Option<String> {
    let nearest = commit.as_object().describe(
        git2::DescribeOptions::new()
            .describe_tags()
            .pattern("*[0-9].[0-9]*"),
    );
    let tag = nearest
        .ok()?
        .format(Some(git2::DescribeFormatOptions::new().abbreviated_size(0)))
        .ok()?;
    let mut endings = std::iter::once(0).chain(
        tag.match_indices(['-', '_', '/', '@'])
            .map(|(at, _)| at + 1),
    );
    Some(
        endings
            .find_map(|start| tag[start..].parse::<pep440_rs::Version>().ok())?
            .to_string(),
    )
}

/// A repository on this machine that holds the revision, and the revision's commit.
fn locate(
    url: &str,
    revision: Option<&str>,
    cache: &Cache,
    limits: Limits,
) -> Result<(Repository, Oid)> {
    let (repository, default) = match local_path(url) {
        Some(folder) => (open(&folder)?, "HEAD"),
        None => (
            Mirror::open(url, cache, limits, false)?.holding(revision)?,
            mirror::DEFAULT_BRANCH,
        ),
    };
    let shown = without_credentials(url);
    let id = mirror::resolve(
        &repository,
        revision.filter(|name| *name != "HEAD").unwrap_or(default),
    );
    match (id, revision) {
        (Some(id), _) => Ok((repository, id)),
        (None, Some(name)) => {
            fail!(
                Broken,
                "{shown} has no revision {name}; name one of its tags, branches or commits"
            )
        }
        (None, None) => fail!(
            Unsuitable,
            "{shown} has no commit on its default branch; add @branch to name another"
        ),
    }
}

struct Reader<'a> {
    cache: &'a Cache,
    limits: Limits,
    files: Collector,
}

struct Submodules {
    /// The path and the commit of each.
    commits: Vec<(String, Oid)>,
    /// The text of `.gitmodules`.
    declared: String,
}

impl Reader<'_> {
    fn add_files(&mut self, repository: &Repository, id: Oid, prefix: &str) -> Result<Submodules> {
        let root = repository.find_commit(id)?.tree()?;
        let objects = repository.odb()?;
        let mut submodules = Vec::new();
        let mut declared = String::new();
        let mut folders = vec![(String::new(), root)];
        while let Some((folder, tree)) = folders.pop() {
            // Git shares equal folders, so a tiny repository can hold any number of empty ones.
            if tree
                .iter()
                .all(|entry| entry.kind() != Some(ObjectType::Blob) || is_skipped(&entry))
            {
                self.files.count()?;
            }
            for entry in tree.iter().filter(|entry| !is_skipped(entry)) {
                let path = format!("{folder}{}", entry.name()?);
                match entry.kind() {
                    Some(ObjectType::Tree) => {
                        folders.push((format!("{path}/"), repository.find_tree(entry.id())?))
                    }
                    Some(ObjectType::Commit) => submodules.push((path, entry.id())),
                    _ => {
                        let (size, _) = objects.read_header(entry.id())?;
                        self.files.check_room_for(size as u64)?;
                        let blob = repository.find_blob(entry.id())?;
                        if path == ".gitmodules" {
                            declared = text::lossy(blob.content());
                        }
                        self.files.add(
                            &format!("{prefix}{path}"),
                            mode_of(entry.filemode()),
                            blob.content(),
                        )?;
                    }
                }
            }
        }
        Ok(Submodules {
            commits: submodules,
            declared,
        })
    }

    fn add_commit(
        &mut self,
        repository: &Repository,
        id: Oid,
        url: &str,
        prefix: &str,
        depth: usize,
    ) -> Result<()> {
        let submodules = self.add_files(repository, id, prefix)?;
        let addresses = addresses_by_path(&submodules.declared);
        for (path, id) in submodules.commits {
            // Git too leaves a submodule empty when .gitmodules does not say where it is.
            let Some(address) = addresses.get(&path) else {
                continue;
            };
            if depth == MAX_SUBMODULE_DEPTH {
                fail!(
                    Unsuitable,
                    "submodules nest more than {depth} deep; clone the source and name that folder"
                );
            }
            let Some(url) = submodule_url(url, address) else {
                fail!(
                    Unsuitable,
                    "the submodule {path:?} points at a local path or an unknown kind of address; \
                     if you trust the source, clone it and name that folder"
                );
            };
            let (repository, id) = locate(&url, Some(&id.to_string()), self.cache, self.limits)?;
            self.add_commit(
                &repository,
                id,
                &url,
                &format!("{prefix}{path}/"),
                depth + 1,
            )?;
        }
        Ok(())
    }
}

fn is_skipped(entry: &git2::TreeEntry) -> bool {
    entry.name().ok().is_none_or(tidy::is_leftover)
}

pub fn mode_of(git_mode: i32) -> Mode {
    match git_mode {
        0o120_000 => Mode::Symlink,
        0o100_755 => Mode::Executable,
        _ => Mode::File,
    }
}

/// Unlike other INI files, `.gitmodules` has no continued lines, and names that differ only in
/// case.
fn addresses_by_path(gitmodules: &str) -> BTreeMap<String, String> {
    let lines = gitmodules
        .lines()
        .map(str::trim)
        .collect::<Vec<_>>()
        .join("\n");
    let entry = |section: Ini| {
        let value = |key| Some(section.get("", key)?.trim_matches('"').to_owned());
        Some((value("path")?, value("url")?))
    };
    lines
        .rsplit("\n[")
        .filter_map(|section| entry(Ini::parse(section.trim_start_matches('['))))
        .collect()
}

/// Resolves a submodule's address. Returns `None` for one that `parent` may not make this machine
/// read.
fn submodule_url(parent: &str, address: &str) -> Option<String> {
    let url = if !address.starts_with("./") && !address.starts_with("../") {
        Url::from_file_path(address).map_or(address.to_owned(), String::from)
    } else if is_scp_like(parent) {
        let (host, path) = parent.split_once(':')?;
        let joined = Url::parse(&format!("ssh://host/{}/", path.trim_matches('/')))
            .ok()?
            .join(address)
            .ok()?;
        format!(
            "{host}:{}",
            if path.starts_with('/') {
                joined.path()
            } else {
                joined.path().trim_start_matches('/')
            }
        )
    } else {
        Url::parse(&format!("{}/", parent.trim_end_matches('/')))
            .ok()?
            .join(address)
            .ok()?
            .into()
    };
    let is_remote = is_scp_like(&url)
        || ["https://", "http://", "ssh://", "git://"]
            .iter()
            .any(|s| url.starts_with(s));
    let both_local = local_path(parent).is_some() && local_path(&url).is_some();
    ((is_remote || both_local) && !url.contains(char::is_control)).then_some(url)
}
