//! Reads folders on this machine. Links are recorded and never followed.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use fs_err::os::unix::fs::OpenOptionsExt as _;
use nix::fcntl::OFlag;

use super::git::Checkout;
use super::listing::{Listing, Origin};
use super::tidy;
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::size_limits::{Collector, Limits};
use crate::base::tree::{Mode, Tree};

const UNREADABLE: &str = "a file cannot be read; change its permissions or remove it";

/// Every file and link below `folder`, except `.git` and `__pycache__`. Ignore files have no
/// effect.
pub fn read_workspace(folder: &Path, limits: Limits) -> Result<Tree> {
    if !folder.is_dir() {
        fail!(
            Usage,
            "{} is not a folder; name the folder that holds the workspace",
            folder.display()
        );
    }
    let mut files = Collector::new(limits);
    let wanted = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".git" && entry.file_name() != "__pycache__"
    };
    for entry in walkdir::WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .filter_entry(wanted)
    {
        let entry = entry.context(UNREADABLE)?;
        if let Some(path) = inside(folder, entry.path()) {
            add_file(&mut files, path, entry.path())?;
        }
    }
    files.finish()
}

/// Lists what `folder` publishes, with `prefix` before each path. `checkout` is the one that it
/// lies in. Says whether git tracks files there; if not, it is read as a plain folder.
pub(super) fn list(
    folder: &Path,
    prefix: &str,
    checkout: Option<&Checkout>,
    cache: &Cache,
    listing: &mut Listing,
) -> Result<bool> {
    if let Some(checkout) = checkout.filter(|checkout| checkout.tracks_files()) {
        checkout.list(prefix, listing)?;
        return Ok(true);
    }
    let outer_rules = checkout.map(Checkout::outer_rules).unwrap_or_default();
    let root = folder.to_owned();
    let cache_root = cache.root().to_owned();
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| {
        let file = entry.path();
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_wanted = inside(&root, file).is_some_and(|path| !is_leftover(path, file));
        is_wanted && file != cache_root && !outer_rules.ignore(file, is_folder)
    });
    let mut inner_top: Option<PathBuf> = None;
    for entry in walk.build() {
        let entry = entry.context(UNREADABLE)?;
        let is_in_inner_checkout = inner_top
            .as_ref()
            .is_some_and(|top| entry.path().starts_with(top));
        let Some(path) =
            inside(folder, entry.path()).filter(|path| !path.is_empty() && !is_in_inner_checkout)
        else {
            continue;
        };
        if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            listing.add(
                format!("{prefix}{path}"),
                Origin::Loose(entry.path().to_owned()),
            );
        } else if let Some(inner) = Checkout::at(entry.path())? {
            if !inner.is_task_workspace() {
                list(
                    entry.path(),
                    &format!("{prefix}{path}/"),
                    Some(&inner),
                    cache,
                    listing,
                )?;
            }
            inner_top = Some(entry.into_path());
        }
    }
    Ok(false)
}

/// Adds `file` as `path` if it is a regular file or a link, and gives the Unix time of its last
/// change.
pub(super) fn add_file(files: &mut Collector, path: &str, file: &Path) -> Result<Option<i64>> {
    let metadata = match fs_err::symlink_metadata(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.context(UNREADABLE)?,
    };
    if metadata.is_symlink() {
        files.add(
            path,
            Mode::Symlink,
            fs_err::read_link(file)?.as_os_str().as_bytes(),
        )?;
    } else if metadata.is_file() {
        // The file may have become a link or a pipe since it was looked at.
        let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
        let contents = fs_err::OpenOptions::new()
            .read(true)
            .custom_flags(flags)
            .open(file)
            .context(UNREADABLE)?;
        files.add_sized(path, Mode::of(&metadata), contents, metadata.len())?;
    } else {
        return Ok(None);
    }
    Ok(Some(metadata.mtime()))
}

/// The path of `file` within `folder`. It is `None` for a name that is not UTF-8, which a tree
/// cannot hold.
fn inside<'a>(folder: &Path, file: &'a Path) -> Option<&'a str> {
    file.strip_prefix(folder).ok()?.to_str()
}

fn is_leftover(path: &str, file: &Path) -> bool {
    let is_output =
        matches!(path, "build" | "dist") && file.is_dir() && !file.join("__init__.py").exists();
    is_output
        || tidy::is_leftover(path)
        || tidy::ENVIRONMENT_MARKS
            .iter()
            .any(|mark| file.join(mark).exists())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::fixtures::{LIMITS, Playground};

    #[test]
    fn a_plain_folder_honours_gitignore_and_leftovers_do_not_count() {
        let playground = Playground::new();
        let large = "x".repeat(2 << 20);
        playground.write("", &[(".gitignore", "*.py")]);
        playground.write(
            "app",
            &[
                (".gitignore", "*.log"),
                ("a.py", ""),
                ("a.log", ""),
                ("build/x", &large),
            ],
        );
        playground.write("app/env", &[("pyvenv.cfg", ""), ("large", &large)]);
        let snapshot = playground.fetch(&playground.text("app")).unwrap();
        assert_eq!(
            snapshot.tree.paths().collect::<Vec<_>>(),
            [".gitignore", "a.py"]
        );
        assert_eq!(
            snapshot.revision,
            format!("sha256:{}", snapshot.tree.digest())
        );
    }

    #[test]
    fn a_workspace_keeps_ignored_files_and_follows_no_link() {
        let playground = Playground::new();
        playground.write("outside", &[("secret", "")]);
        playground.write(
            "work",
            &[
                (".gitignore", "*"),
                ("a", ""),
                (".git/HEAD", ""),
                ("b/__pycache__/a.pyc", ""),
            ],
        );
        std::os::unix::fs::symlink("../outside", playground.path("work/link")).unwrap();
        nix::unistd::mkfifo(&playground.path("work/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let mut expected = Tree::of(&[(".gitignore", "*"), ("a", "")]);
        expected.insert("link", Mode::Symlink, "../outside");
        assert_eq!(
            read_workspace(&playground.path("work"), LIMITS).unwrap(),
            expected
        );
    }
}
