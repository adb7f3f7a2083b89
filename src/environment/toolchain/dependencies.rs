//! A service's packages, other than Python's: locked and downloaded outside the sandbox, and built inside it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use jiff::civil::Date;

use super::environment::Assembled;
use super::{Pinned, manifests};
use crate::base::digest::Digest;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};
use crate::base::{process, text};
use crate::environment::{Machine, ToolchainEnvironment};
use crate::sandbox::Job;
use crate::source;

const INSTALL_SECONDS: u32 = 1800;
const WARM: &str = r#"set -e
cp -a "$TASKMINE_DEPENDENCIES" copy && touch stamp && cd copy && sh ../warm.sh
find . -type f -cnewer ../stamp -print0 | tar --create --gzip --hard-dereference --null --files-from - --file ../../logs/built.tar.gz"#;

/// The project's manifests, with a lock as of `date` where the package manager can do that.
pub fn lock(machine: &Machine, toolchain: &Pinned, tree: &Tree, date: Date) -> Result<Tree> {
    let declared = manifests::plain(&toolchain.name, tree);
    let Some(script) = toolchain.description()?.lock.as_ref().filter(|_| !declared.is_empty()) else {
        return Ok(declared);
    };
    let key = Digest::default().with(declared.digest()).with(script).with(date.to_string()).hex();
    let folder = machine.cache.folder("locks", &key[..24], |folder| {
        let attempt = |files: &Tree, date: Date| {
            let scratch = machine.cache.scratch()?;
            files.write(scratch.path())?;
            outside(
                machine,
                toolchain,
                &format!("DATE={}T23:59:59Z; {script}", date.tomorrow()?),
                scratch.path(),
                Blame::Broken,
            )?;
            let locked = source::read_workspace(scratch.path(), OWN_LIMITS)?;
            if let Some(found) = locked
                .text("package-lock.json")
                .and_then(|it| Some(pattern!(r#""resolved": "(\w+)"#).captures(&it)?[1].to_owned()))
            {
                fail!(Broken, "one of its dependencies comes from an address ({found}:) and not from the registry");
            }
            manifests::plain(&toolchain.name, &locked).write(folder)
        };
        match attempt(&declared, date) {
            Err(error) if Blame::of(&error) == Blame::Broken => {
                attempt(&declared.filter(|path| !path.contains("lock")), date)
            }
            outcome => outcome,
        }
    })?;
    source::read_workspace(&folder, OWN_LIMITS)
}

/// The folder that a sandbox shows as `/opt/dependencies`.
pub fn install(environment: &ToolchainEnvironment, toolchain: &Pinned) -> Result<PathBuf> {
    let (machine, description, declared) = (environment.machine, toolchain.description()?, &environment.manifests);
    let key = Digest::default().with(&toolchain.name).with(toolchain.find()?.version).with(declared.digest());
    machine.cache.folder("dependencies", &key.with_json(&description.warm).hex()[..24], |folder| {
        declared.write(folder)?;
        if let Some(script) = description.fetch.as_ref().filter(|_| !declared.is_empty()) {
            super::check_packages(description.fetcher.as_slice())?;
            outside(machine, toolchain, script, folder, Blame::Machine)?;
        }
        let Some(script) = environment.warming() else { return Ok(()) };
        let mut tests = Tree::default();
        tests.put("warm.sh", format!("set -e\n{script}"));
        let job = Job::new(WARM, &Tree::default(), &tests, INSTALL_SECONDS, 8192);
        let finished = machine.sandbox.run(&Assembled(environment, folder), &job)?;
        let Some(archive) = finished.logs.bytes("built.tar.gz").filter(|_| finished.ending.is_success()) else {
            let (cause, log) = (text::last_lines(&finished.output, 2), machine.cache.log("dependencies", &finished.output));
            fail!(Broken, "its dependencies do not build: {cause}; name the libraries that they need in [service] packages ({log})");
        };
        lay_over(&source::unpack(archive, OWN_LIMITS)?, folder)
    })
}

/// What a build made is untrusted, so nothing is written through a link.
fn lay_over(built: &Tree, folder: &Path) -> Result<()> {
    let is_link = |path: &Path| path.starts_with(folder) && path.is_symlink();
    let plain = built.filter(|path| {
        built.entry(path).is_some_and(|it| it.mode != Mode::Symlink) && !folder.join(path).ancestors().any(is_link)
    });
    plain.paths().for_each(|path| drop(std::fs::remove_file(folder.join(path))));
    plain.write(folder)
}

fn outside(machine: &Machine, toolchain: &Pinned, script: &str, folder: &Path, blame: Blame) -> Result<()> {
    let home = toolchain.find()?.home;
    let path =
        std::env::join_paths([home.join("bin"), home].into_iter().chain(process::search_path())).context("PATH")?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir(folder).env("PATH", path).env_remove("NODE_ENV");
    let ran = process::run(command, INSTALL_SECONDS)?;
    if ran.ending.is_success() {
        return Ok(());
    }
    let output = machine.tools.index.redact(&pattern!(r"\x1b\[[0-9;]*m").replace_all(&ran.output, ""));
    let is_unreachable = pattern!(concat!(
        r"(?i)ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENOSPC|\bE(40[13]|429|5\d\d)\b|could not resolve host|no such host|curl error",
        r"|failed to download|unable to (load the service|download)|not found$"
    ));
    let blame = if is_unreachable.is_match(&output) { Blame::Machine } else { blame };
    let first =
        output.lines().find(|line| pattern!(r"(?i)error|fail|cannot|unable|no such").is_match(line)).unwrap_or(&output);
    let (cause, log) = (text::last_lines(first, 1), machine.cache.log("dependencies", &output));
    Err(blame.error(format!(
        "its dependencies cannot be fetched: {cause}; check your {} registry, or use the system's with [service] install = false and packages ({log})",
        toolchain.name
    )))
}
