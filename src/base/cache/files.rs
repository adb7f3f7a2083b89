//! Writing and removing files so that a killed process leaves nothing half done.

use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::digest::sha256;

/// Writes a file so that a reader sees the old contents or the new, never a part.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_through(path.parent().unwrap_or(Path::new(".")), path, bytes)
}

/// The same, with the unfinished file in `folder`, which is on the same disk.
pub fn write_through(folder: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    let readable = std::fs::Permissions::from_mode(0o666);
    let file = tempfile::Builder::new()
        .permissions(readable)
        .tempfile_in(folder)?;
    fs_err::write(file.path(), bytes)?;
    file.persist(path)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}

/// JSON behind its own hash, since a changed digit would still parse.
pub fn checked(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(value)?;
    Ok([sha256(&json).as_bytes(), &json].concat())
}

/// The value in a file that carries a checksum, or `None` if the bytes were damaged.
pub fn unchecked<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (_, json) = bytes
        .split_at_checked(64)
        .filter(|(hash, json)| *hash == sha256(json).as_bytes())?;
    serde_json::from_slice(json).ok()
}

/// Removes a folder, also where tests have taken the permissions off its subfolders.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    let mut locked = vec![folder.to_owned()];
    while let Some(next) = locked.pop() {
        fs_err::set_permissions(&next, std::fs::Permissions::from_mode(0o700))?;
        let entries = fs_err::read_dir(next)?.flatten();
        locked.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
    Ok(fs_err::remove_dir_all(folder)?)
}
