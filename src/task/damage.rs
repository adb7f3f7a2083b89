//! Finds out whether a task's folder is whole, before a command trusts it.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{CHECKSUMS, EVIDENCE, Evidence, MANIFEST, STATEMENT, damaged_at, format1};
use crate::base::digest::sha256;
use crate::base::sync::Hold as _;
use crate::base::text;
use crate::base::tree::Tree;

/// Users may edit these, so they have no checksum.
const EDITABLE: [&str; 3] = [EVIDENCE, STATEMENT, MANIFEST];
const QUICK_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Checks a large file only by its size, which is quick enough for every task of a set.
    Quick,
    Thorough,
}

#[derive(Serialize, Deserialize)]
struct Checksum {
    bytes: u64,
    sha256: String,
}

/// The evidence of a task that is whole. A damaged task is an error that names the file at fault.
pub fn inspect(folder: &Path, depth: Depth) -> Result<Evidence> {
    let evidence = Evidence::read(folder)?;
    check_files(folder, &evidence, depth).map_err(|error| damaged_at(folder, error))?;
    Ok(evidence)
}

/// The contents of `checksums.json` for a task's files.
pub(super) fn checksums(files: &Tree) -> Result<String> {
    let mut checksums = BTreeMap::new();
    for (path, entry) in files.iter().filter(|(path, _)| !EDITABLE.contains(path)) {
        let checksum = Checksum {
            bytes: entry.bytes.len() as u64,
            sha256: sha256(&entry.bytes),
        };
        checksums.insert(path, checksum);
    }
    Ok(serde_json::to_string_pretty(&checksums)? + "\n")
}

/// A file that must be there, and must hold something.
pub(super) fn read_filled(folder: &Path, path: &str) -> Result<Vec<u8>> {
    size_of(folder, path)?;
    let bytes = fs_err::read(folder.join(path))?;
    ensure!(!bytes.trim_ascii().is_empty(), "{path} is empty");
    Ok(bytes)
}

fn check_files(folder: &Path, evidence: &Evidence, depth: Depth) -> Result<()> {
    text::decode(&read_filled(folder, STATEMENT)?).context(STATEMENT)?;
    check_manifest(folder)?;
    if evidence.grader_version == format1::GRADER_VERSION && !folder.join(CHECKSUMS).exists() {
        return format1::check_files(folder, evidence);
    }
    let listed = text::decode(&read_filled(folder, CHECKSUMS)?).context(CHECKSUMS)?;
    let checksums: BTreeMap<String, Checksum> = serde_json::from_str(&listed).context(CHECKSUMS)?;
    for (path, checksum) in &checksums {
        check_file(folder, path, checksum, depth)?;
    }
    Ok(())
}

/// A manifest that was cut short at the end of a line still parses, but lacks a table.
fn check_manifest(folder: &Path) -> Result<()> {
    let text = text::decode(&read_filled(folder, MANIFEST)?).context(MANIFEST)?;
    let manifest = text
        .parse::<toml::Table>()
        .map_err(|error| anyhow::anyhow!("{MANIFEST}: {}", error.message()))?;
    let collect = manifest
        .get("verifier")
        .and_then(|verifier| verifier.get("collect"));
    ensure!(collect.is_some(), "{MANIFEST} has no [[verifier.collect]]");
    Ok(())
}

fn check_file(folder: &Path, path: &str, checksum: &Checksum, depth: Depth) -> Result<()> {
    let is_inside = Path::new(path)
        .components()
        .all(|part| matches!(part, std::path::Component::Normal(_)));
    ensure!(is_inside, "{CHECKSUMS} names a file outside the task");
    let file = metadata(folder, path)?;
    let bytes = file.len();
    ensure!(
        bytes == checksum.bytes,
        "{path} has {bytes} bytes, and not the {} of {CHECKSUMS}",
        checksum.bytes
    );
    if depth == Depth::Thorough || bytes <= QUICK_BYTES {
        let found = hash_of(&folder.join(path), &file)?;
        ensure!(
            found == checksum.sha256,
            "{path} has other contents than {CHECKSUMS} says"
        );
    }
    Ok(())
}

/// A file that thousands of tasks link to is read once.
fn hash_of(path: &Path, file: &Metadata) -> Result<String> {
    type Version = (u64, u64, i64, i64);
    static LINKED: LazyLock<Mutex<HashMap<Version, String>>> = LazyLock::new(Mutex::default);
    let version = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
    if let Some(hash) = LINKED.hold().get(&version) {
        return Ok(hash.clone());
    }
    let hash = sha256(&fs_err::read(path)?);
    if file.nlink() > 1 {
        LINKED.hold().insert(version, hash.clone());
    }
    Ok(hash)
}

pub(super) fn size_of(folder: &Path, path: &str) -> Result<u64> {
    Ok(metadata(folder, path)?.len())
}

fn metadata(folder: &Path, path: &str) -> Result<Metadata> {
    let file = folder.join(path).metadata().ok().filter(Metadata::is_file);
    file.with_context(|| format!("{path} is missing"))
}
