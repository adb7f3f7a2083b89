//! Where the host keeps language packages of its own, any of which could be a copy of the source.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::text::pattern;

const KNOWN: [&str; 4] = [
    "/usr/lib/node_modules",
    "/usr/share/nodejs",
    "/usr/share/python-wheels",
    "/usr/src",
];
/// Where programs are installed, each in a folder with the packages that it bundles.
const SHELVES: [&str; 5] = [
    "/usr",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
];

/// The search takes a second or two, so it is repeated only when a program has come or gone.
pub fn find(cache: &Cache) -> Result<Vec<PathBuf>> {
    let shelves = || {
        SHELVES
            .into_iter()
            .map(Path::new)
            .filter(|shelf| is_real_folder(shelf))
    };
    let changed: Vec<_> = shelves()
        .map(|shelf| shelf.metadata().and_then(|found| found.modified()).ok())
        .collect();
    let key = Digest::default()
        .with(env!("CARGO_PKG_VERSION"))
        .with_json(&changed)
        .hex();
    let mut found: Vec<PathBuf> = cache.value("host", &key, || {
        let folders = shelves()
            .flat_map(subfolders)
            .filter(|folder| !SHELVES.map(Path::new).contains(&folder.as_path()));
        Ok(folders
            .flat_map(within)
            .filter(|folder| folder.to_str().is_some())
            .collect())
    })?;
    found.retain(|folder| is_real_folder(folder));
    Ok(found)
}

fn within(folder: PathBuf) -> Vec<PathBuf> {
    let path = folder.to_string_lossy();
    if pattern!(r"^/usr/lib(64)?/(python|pypy)3[\d.]*t?$").is_match(&path) {
        return ["dist-packages", "site-packages", "ensurepip", "test"]
            .map(|name| folder.join(name))
            .into();
    }
    if pattern!(r"^/usr/(local|s?bin|include)$").is_match(&path) {
        return Vec::new();
    }
    // The system's own libraries stand between the programs here.
    if pattern!(r"^/usr/lib/\w+-linux-\w+$").is_match(&path) {
        return subfolders(&folder).flat_map(within).collect();
    }
    let is_package = |entry: walkdir::DirEntry| {
        entry.file_name() == "__init__.py" || entry.path().extension() == Some("whl".as_ref())
    };
    let is_hidden = KNOWN.contains(&&*path)
        || walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .any(is_package);
    is_hidden.then_some(folder).into_iter().collect()
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_real_folder(path))
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
