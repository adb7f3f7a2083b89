//! Fetches any kind of source as one kind of snapshot.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::{Index, Spec, git, local, own_output, tidy};
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::interrupt;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The source's label, with the version filled in for `pypi:name`.
    pub spec: String,
    pub name: String,
    /// A commit id, or `sha256:...` of the archive or of the tree.
    pub revision: String,
    pub date: Date,
    /// The release's version, or that of the nearest git tag.
    pub version: Option<String>,
    pub remote: bool,
    /// The commit and its repository, for a git source whose history is whole.
    pub head: Option<Head>,
    pub tree: Tree,
    /// Notes for the user on where the files differ from those on disk.
    pub notes: Vec<String>,
}

/// What a reader finds, before it is tidied.
pub struct Found {
    pub tree: Tree,
    /// None when only the files themselves identify the source.
    pub revision: Option<String>,
    pub date: Date,
    pub version: Option<String>,
    pub head: Option<Head>,
}

pub fn fetch(spec: &Spec, cache: &Cache, index: &Index, limits: Limits) -> Result<Snapshot> {
    interrupt::check()?;
    let mut label = spec.label();
    let mut notes = Vec::new();
    let found = match spec {
        Spec::Path(path) if path.is_dir() => local::read_folder(path, cache, limits, &mut notes)?,
        Spec::Path(path) => local::read_archive(path, cache, limits, &mut notes)?,
        Spec::Domain(place) => local::read_pack(place, &mut notes)?,
        Spec::Git { url, revision } => git::read(url, revision.as_deref(), cache, limits)?,
        Spec::Release {
            registry,
            name,
            version,
        } => {
            let found = registry.read(name, version.as_deref(), cache, limits)?;
            label = Spec::Release {
                registry: *registry,
                name: name.clone(),
                version: found.version.clone(),
            }
            .label();
            found
        }
        Spec::Pypi { name, version } => {
            let release = index.sdist(cache, name, version.as_deref(), None, limits)?;
            if version.is_none() {
                label = format!("{label}=={}", release.version);
            }
            let revision = Some(format!("sha256:{}", release.sha256));
            Found {
                tree: release.tree,
                revision,
                date: release.date,
                version: Some(release.version),
                head: None,
            }
        }
    };
    let tree = own_output::without(&tidy::tidy(&found.tree));
    if tree.is_empty() {
        fail!(
            Unsuitable,
            "{label} holds no files, or only tasks; name a source that has code in it"
        );
    }
    if is_only_lfs_pointers(&tree) {
        fail!(
            Unsuitable,
            "{label} keeps its files in Git LFS; clone it, run `git lfs pull` and name that folder"
        );
    }
    Ok(Snapshot {
        spec: label,
        name: spec.name(),
        revision: found
            .revision
            .unwrap_or_else(|| format!("sha256:{}", tree.digest())),
        date: found.date,
        version: found.version.or_else(|| released_version(&tree)),
        head: found.head,
        remote: !spec.is_local(),
        tree,
        notes,
    })
}

fn released_version(tree: &Tree) -> Option<String> {
    let metadata = tree.text("PKG-INFO")?;
    let version = metadata
        .lines()
        .find_map(|line| line.strip_prefix("Version:"))?
        .trim();
    version
        .parse::<pep440_rs::Version>()
        .is_ok()
        .then(|| version.to_owned())
}

/// Whether pointers stand in for all but the few files that describe a repository.
fn is_only_lfs_pointers(tree: &Tree) -> bool {
    let describes = |path: &str| {
        [".", "readme", "licen"]
            .iter()
            .any(|start| path.to_lowercase().starts_with(start))
    };
    let mut content = tree.iter().filter(|(path, _)| !describes(path)).peekable();
    content.peek().is_some()
        && content.all(|(_, entry)| entry.bytes.starts_with(b"version https://git-lfs"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::digest;
    use crate::base::fault::Blame;
    use crate::source::fixtures::{Playground, blame};

    #[test]
    fn an_archive_loses_its_top_folder_and_is_named_by_its_hash() {
        let playground = Playground::new();
        let files = [
            ("calc-1.2/PKG-INFO", "Version: 1.2\n"),
            ("calc-1.2/calc.egg-info/x", ""),
            ("__MACOSX/x", ""),
        ];
        let bytes = Tree::of(&files).to_tar_gz().unwrap();
        fs_err::write(playground.path("Calc-1.2.tar.gz"), &bytes).unwrap();
        let snapshot = playground
            .fetch(&playground.text("Calc-1.2.tar.gz"))
            .unwrap();
        assert_eq!(snapshot.tree.paths().collect::<Vec<_>>(), ["PKG-INFO"]);
        assert_eq!(
            snapshot.revision,
            format!("sha256:{}", digest::sha256(&bytes))
        );
        assert_eq!(
            (&*snapshot.spec, &*snapshot.name, snapshot.remote),
            ("local:Calc-1.2", "calc", false)
        );
        assert_eq!(snapshot.version.as_deref(), Some("1.2"));
    }

    #[test]
    fn sources_without_code_are_refused() {
        let playground = Playground::new();
        playground.write("empty", &[]);
        playground.write(
            "lfs",
            &[
                ("README.md", "x"),
                ("a.py", "version https://git-lfs.github.com/spec/v1\n"),
            ],
        );
        assert_eq!(
            blame(playground.fetch(&playground.text("empty"))),
            Blame::Unsuitable
        );
        assert_eq!(
            blame(playground.fetch(&playground.text("lfs"))),
            Blame::Unsuitable
        );
        assert_eq!(
            blame(playground.fetch(&playground.text("lfs/README.md"))),
            Blame::Usage
        );
    }
}

/// A commit, and the git folder that has its ancestors.
#[derive(Debug, Clone)]
pub struct Head {
    pub folder: PathBuf,
    pub commit: git2::Oid,
}
