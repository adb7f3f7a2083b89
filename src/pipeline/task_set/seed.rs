//! The seed of a set's `agent` tasks. Whoever knows it can make their answers, so it is random and
//! stays in the set.

use std::io::{Read as _, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::base::fault::fail;
use crate::base::text;

const FILE: &str = "agent-seed.txt";

pub fn file(set: &Path) -> PathBuf {
    set.join(FILE)
}

/// The set's own seed, which is drawn when it is first needed.
pub fn of(set: &Path) -> Result<u64> {
    match read(set)? {
        Some(seed) => Ok(seed),
        None => keep(set, draw()?),
    }
}

pub fn read(set: &Path) -> Result<Option<u64>> {
    let file = file(set);
    if !file.exists() {
        return Ok(None);
    }
    match text::read(&file, 1, "a file that holds one number")?
        .trim()
        .parse::<i64>()
    {
        Ok(seed @ 0..) => Ok(Some(seed.cast_unsigned())),
        _ => fail!(
            Usage,
            "{} holds no seed; restore it, or remove it to draw a new one",
            file.display()
        ),
    }
}

/// Stores a seed that only its owner can read, unless the set has one. Gives the one that it then
/// has.
pub fn keep(set: &Path, seed: u64) -> Result<u64> {
    let mut unnamed = tempfile::NamedTempFile::new_in(set)?;
    writeln!(unnamed, "{seed}")?;
    match unnamed.persist_noclobber(file(set)) {
        Ok(_) => Ok(seed),
        Err(failure) => read(set)?
            .ok_or(failure.error)
            .context("the seed cannot be saved"),
    }
}

fn draw() -> Result<u64> {
    let mut bytes = [0; 8];
    fs_err::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    // `--seed` and TOML take signed numbers, and further tasks use the seeds that follow.
    Ok(u64::from_le_bytes(bytes) >> 2)
}
