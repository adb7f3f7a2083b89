//! Searches all that an environment lets the agent read for copies of code.

use anyhow::{Context as _, Result};

use super::Machine;
use crate::base::digest::Digest;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;
use crate::base::{cache, text};
use crate::copies::search::{Body, Finder, Leak};
use crate::sandbox::{Environment, Job, runtime};
use crate::source;

const SECONDS: u32 = 1800;
const MEGABYTES: u32 = 1024;

/// The copies of `bodies` in files with these extensions. `key` stands for the environment and the
/// bodies.
pub fn installed_copies(
    machine: &Machine,
    environment: &dyn Environment,
    key: &[String],
    extensions: &[&str],
    bodies: impl FnOnce() -> Vec<Body>,
) -> Result<Vec<Leak>> {
    let key = Digest::default()
        .with(cache::program_stamp())
        .with(machine.sandbox.name())
        .with_json(&key)
        .hex();
    let folder = machine.cache.folder("copies", &key[..24], |folder| {
        let files = gather(machine, environment, extensions)?;
        let leaks = Finder::new(bodies()).search(&files);
        Ok(fs_err::write(
            folder.join("leaks.json"),
            serde_json::to_vec(&leaks)?,
        )?)
    })?;
    Ok(serde_json::from_slice(&fs_err::read(
        folder.join("leaks.json"),
    )?)?)
}

/// The files that could hold code, by their paths in the sandbox.
fn gather(machine: &Machine, environment: &dyn Environment, extensions: &[&str]) -> Result<Tree> {
    let mut job = Job::new(
        runtime::GATHER_CODE,
        &Tree::default(),
        &Tree::default(),
        SECONDS,
        MEGABYTES,
    );
    job.variables
        .push(("TASKMINE_EXTENSIONS", extensions.join("\\|")));
    let finished = machine.sandbox.run(environment, &job)?;
    let archive = finished
        .logs
        .bytes("files.tar")
        .filter(|_| finished.ending.is_success());
    let archive = archive.with_context(|| {
        format!(
            "the environment cannot be read: {}",
            text::last_lines(&finished.output, 1)
        )
    })?;
    let mut files = Tree::default();
    files.graft("/", &source::unpack(archive, OWN_LIMITS)?);
    Ok(files)
}
