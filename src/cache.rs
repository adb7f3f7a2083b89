//! The cache folder: entries that appear whole under the hash of their inputs, and scratch space.

use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::digest::sha256;
use crate::fault::fail;

/// A changed layout gets a new folder, so that no version reads another's entries.
const LAYOUT: &str = "v1";
const MIN_FREE_BYTES: u64 = 64 << 20;

pub struct Cache {
    root: PathBuf,
    /// Held shared while the cache is in use, so that `clean` cannot pull files from under a run.
    in_use: std::fs::File,
}

/// A folder that is removed when it is dropped.
pub struct Scratch(PathBuf);

impl Cache {
    /// Opens `TASKMINE_CACHE`, or else `taskmine` in the user's cache folder.
    pub fn open() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let default = || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        match variable("TASKMINE_CACHE").or_else(|| Some(default()?.join("taskmine"))) {
            Some(folder) => Self::at(&folder),
            None => fail!(Machine, "there is no home folder for the cache; set TASKMINE_CACHE to a folder"),
        }
    }

    pub fn at(folder: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let root = folder.join(LAYOUT);
            fs_err::create_dir_all(root.join("scratch"))?;
            let root = fs_err::canonicalize(root)?;
            let in_use = fs_err::File::create(root.join("lock"))?.into_file();
            if in_use.try_lock().is_ok() {
                // Nobody else is here, so whatever is in scratch was left by a killed run.
                fs_err::read_dir(root.join("scratch"))?.flatten().for_each(|left| drop(Scratch(left.path())));
            }
            in_use.lock_shared()?;
            Ok(Self { root, in_use })
        };
        open().context("the cache cannot be used; set TASKMINE_CACHE to a folder that you can write")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Takes the cache for this process alone. False while another one uses it.
    pub fn take_exclusively(&self) -> bool {
        self.in_use.try_lock().is_ok()
    }

    /// The free bytes. On a full disk tests fail for no fault of theirs, so too few are an error.
    pub fn check_room(&self) -> Result<u64> {
        let disk = nix::sys::statvfs::statvfs(&self.root)?;
        let free = u64::try_from(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()))?;
        if free < MIN_FREE_BYTES {
            fail!(Machine, "the disk of {} is full; run `taskmine clean`, or set TASKMINE_CACHE", self.root.display());
        }
        Ok(free)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::inside(&self.root.join("scratch"))
    }

    /// Keeps a program's output, and returns the words that point to it.
    pub fn log(&self, name: &str, output: &str) -> String {
        let path = self.root.join("logs").join(format!("{name}-{}.log", &sha256(output.as_bytes())[..8]));
        match write_whole(&path, output.as_bytes()) {
            Ok(()) => format!("log: {}", path.display()),
            Err(error) => format!("no log: {error}"),
        }
    }

    /// The folder `bucket/key`. When it is missing, `fill` makes it in an empty folder, once among all processes.
    pub fn folder(&self, bucket: &str, key: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let entry = self.root.join(bucket).join(key);
        if entry.is_dir() {
            return Ok(entry);
        }
        fs_err::create_dir_all(self.root.join(bucket))?;
        let lock = fs_err::File::create(self.root.join(bucket).join(format!("{key}.lock")))?.into_file();
        lock.lock()?;
        if !entry.is_dir() {
            let scratch = self.scratch()?;
            fill(scratch.path())?;
            fs_err::rename(scratch.path(), &entry)?;
        }
        Ok(entry)
    }

    /// The value stored under `bucket/key`, or else the one that `compute` gives. Errors are never stored.
    pub fn value<T: Serialize + DeserializeOwned>(
        &self,
        bucket: &str,
        key: &str,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.stored(bucket, key) {
            return Ok(value);
        }
        let value = compute()?;
        write_whole(&self.root.join(bucket).join(format!("{key}.json")), &serde_json::to_vec(&value)?)?;
        Ok(value)
    }

    pub fn stored<T: DeserializeOwned>(&self, bucket: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.root.join(bucket).join(format!("{key}.json"))).ok()?).ok()
    }
}

impl Scratch {
    pub fn inside(parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        Ok(Self(tempfile::Builder::new().prefix("work-").tempdir_in(parent)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now goes when the cache is next opened.
        let _ = remove_folder(&self.0);
    }
}

/// Differs between builds of taskmine, for the keys of results that depend on its own code.
pub fn program_stamp() -> String {
    let program = std::env::current_exe().and_then(std::fs::metadata).ok();
    format!("{} {:?}", env!("CARGO_PKG_VERSION"), program.map(|file| (file.len(), file.modified().ok())))
}

/// Writes a file so that a reader sees the old contents or the new, never a part.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs_err::create_dir_all(folder)?;
    let readable = std::fs::Permissions::from_mode(0o666);
    let file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    fs_err::write(file.path(), bytes)?;
    file.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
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
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
    }
    Ok(fs_err::remove_dir_all(folder)?)
}
