//! Sources on this machine, of which a snapshot takes only what is published: see `git/checkout.rs`
//! for a folder that git tracks files in, and `folder.rs` for any other.

use std::path::Path;

use anyhow::Result;

use super::git::{Checkout, Standing};
use super::listing::{Contents, Listing};
use super::snapshot::Found;
use super::{archive, credentials, folder, git, packs, tidy};
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;
use crate::base::{code_files, digest, text};
use crate::source::packs::PACK_FILE;

/// `notes` gets what the user should know about files that were left out.
pub(super) fn read_folder(
    place: &Path,
    cache: &Cache,
    limits: Limits,
    notes: &mut Vec<String>,
) -> Result<Found> {
    if let Some(found) = git::read_bare(place, cache, limits)? {
        return Ok(found);
    }
    let checkout = Checkout::around(place)?;
    let mut listing = Listing::default();
    let is_tracked = folder::list(place, "", checkout.as_ref(), cache, &mut listing)?;
    let Contents {
        tree,
        newest,
        notes: own_notes,
    } = listing.read(limits)?;
    notes.extend(own_notes);
    if let Some(checkout) = checkout.filter(|_| is_tracked) {
        if !tree.paths().any(code_files::is_code) {
            notes.push(
                "git tracks no code in it, and untracked files are left out; `git add` the project"
                    .into(),
            );
        }
        return checkout.identify(tree);
    }
    let date = archive::believable(newest.and_then(archive::day));
    Ok(Found {
        tree,
        revision: None,
        date,
        version: None,
        head: None,
    })
}

pub(super) fn read_archive(
    file: &Path,
    cache: &Cache,
    limits: Limits,
    notes: &mut Vec<String>,
) -> Result<Found> {
    let bytes = if file.is_file() {
        limits.read(fs_err::File::open(file)?)?
    } else {
        Vec::new()
    };
    if !archive::is_archive(&bytes) {
        let shown = file.display();
        fail!(
            Usage,
            "{shown} is not a folder or a tar, tar.gz or zip archive; unpack it and name the folder"
        );
    }
    let (mut tree, date) = archive::unpack_project(&bytes, limits)?;
    if is_packed_folder(&tree) {
        let contents = read_packed_folder(&tree, cache, limits)?;
        notes.extend(contents.notes);
        tree = contents.tree;
    } else {
        notes.extend(credentials::remove(&mut tree, |_| true));
    }
    Ok(Found {
        tree,
        revision: Some(format!("sha256:{}", digest::sha256(&bytes))),
        date,
        version: None,
        head: None,
    })
}

/// Whether somebody packed a folder as it was, ignored files and all. A release holds only what it
/// means to publish.
fn is_packed_folder(tree: &Tree) -> bool {
    let has = |name: &str| tree.paths().any(|path| Path::new(path).ends_with(name));
    let is_release = tree.contains("PKG-INFO") || tree.contains("Cargo.toml.orig");
    has(".git/index") || (has(".gitignore") && !is_release)
}

/// Reads it as the folder or the checkout that it was.
fn read_packed_folder(tree: &Tree, cache: &Cache, limits: Limits) -> Result<Contents> {
    // Git gets nothing that could lead it out of the archive: no settings, pointers or links.
    let leads_elsewhere =
        text::pattern!(r"(?i)(^|/)\.git(/(config[^/]*|commondir|objects/info/.*))?$");
    let is_link_of_git = |path: &str| tree.bytes(path).is_none() && path.contains(".git/");
    let files = tidy::without_escaping_links(
        &tree.filter(|path| !leads_elsewhere.is_match(path) && !is_link_of_git(path)),
    );
    let scratch = cache.scratch()?;
    files.write(scratch.path())?;
    // Git needs this folder, which is empty once the references are packed.
    for git_folder in files
        .paths()
        .filter_map(|path| path.strip_suffix(".git/index"))
    {
        fs_err::create_dir_all(scratch.path().join(git_folder).join(".git/refs"))?;
    }
    let mut listing = Listing::default();
    folder::list(
        scratch.path(),
        "",
        Checkout::at(scratch.path())?.as_ref(),
        cache,
        &mut listing,
    )?;
    listing.read(limits)
}

/// The pack counts even if git does not track it, since the user has named it. The licence beside
/// it was not named.
pub(super) fn read_pack(place: &Path, notes: &mut Vec<String>) -> Result<Found> {
    let mut tree = packs::files(place)?;
    if place.is_absolute() {
        let pack = if place.is_dir() {
            place.join(PACK_FILE)
        } else {
            place.to_owned()
        };
        let pack = git::standing(&pack)?;
        let license = if tree.contains("LICENSE") {
            git::standing(&place.join("LICENSE"))?
        } else {
            Standing::Open
        };
        if license == Standing::Ignored || (license == Standing::Untracked && pack.is_tracked()) {
            tree.remove("LICENSE");
        }
        for (name, standing) in [(PACK_FILE, pack), ("LICENSE", license)] {
            if let Standing::HiddenEdit(committed) = standing {
                tree.put(name, text::lossy(&committed));
                notes.push(format!(
                    "taken as committed, since git hides its edits: {name}"
                ));
            }
        }
    }
    Ok(Found {
        tree,
        revision: None,
        date: packs::FIRST_DAY,
        version: None,
        head: None,
    })
}
