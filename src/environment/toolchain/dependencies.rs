//! A service's packages, other than Python's: locked and downloaded outside the sandbox, and built
//! inside it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use jiff::civil::Date;

use super::environment::Unfinished;
use super::{Pinned, ToolchainEnvironment};
use crate::base::digest::Digest;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::base::{process, text};
use crate::environment::Machine;
use crate::sandbox::Job;
use crate::source;

const INSTALL_SECONDS: u32 = 1800;
const WARM: &str = r#"set -e
cp -a "$TASKMINE_DEPENDENCIES" copy && touch stamp && cd copy && sh ../warm.sh
find . -type f -cnewer ../stamp -print0 | tar --create --gzip --hard-dereference --null --files-from - --file ../../logs/built.tar.gz"#;

/// The project's manifests, with a lock as of `date` where the package manager can make one.
pub fn lock(machine: &Machine, toolchain: &Pinned, project: &Tree, date: Date) -> Result<Tree> {
    let declared = toolchain.manifests(project)?;
    let Some(script) = toolchain
        .description()?
        .lock
        .filter(|_| !declared.is_empty())
    else {
        return Ok(declared);
    };
    toolchain.description()?.check_fetcher()?;
    let key = Digest::default()
        .with(declared.digest())
        .with(script)
        .with(date.to_string())
        .hex();
    let script = format!("DATE={}T23:59:59Z; {script}", date.tomorrow()?);
    let folder = machine.cache.folder("locks", &key[..24], |folder| {
        let locked = match run_lock_script(machine, toolchain, &script, &declared) {
            // The project's own lock may be what fails.
            Err(error) if Blame::of(&error) == Blame::Broken => run_lock_script(
                machine,
                toolchain,
                &script,
                &declared.filter(|path| !path.contains("lock")),
            ),
            outcome => outcome,
        };
        locked?.write(folder)
    })?;
    source::read_workspace(&folder, OWN_LIMITS)
}

/// The folder that a sandbox shows as `/opt/dependencies`.
pub fn install(environment: &ToolchainEnvironment, toolchain: &Pinned) -> Result<PathBuf> {
    let ToolchainEnvironment {
        machine, manifests, ..
    } = environment;
    let description = toolchain.description()?;
    let key = Digest::default()
        .with(&toolchain.name)
        .with(toolchain.find()?.version)
        .with(manifests.digest());
    machine.cache.folder(
        "dependencies",
        &key.with_json(&description.warm).hex()[..24],
        |folder| {
            manifests.write(folder)?;
            if let Some(script) = description.fetch.filter(|_| !manifests.is_empty()) {
                description.check_fetcher()?;
                run_outside(machine, toolchain, script, folder, Blame::Machine)?;
            }
            match environment.warming() {
                Some(script) => build_inside(environment, script, folder),
                None => Ok(()),
            }
        },
    )
}

fn run_lock_script(
    machine: &Machine,
    toolchain: &Pinned,
    script: &str,
    manifests: &Tree,
) -> Result<Tree> {
    let scratch = machine.cache.scratch()?;
    manifests.write(scratch.path())?;
    run_outside(machine, toolchain, script, scratch.path(), Blame::Broken)?;
    let locked = source::read_workspace(scratch.path(), OWN_LIMITS)?;
    // npm was told to write no address of a registry, so any that is left leads elsewhere.
    let npm_lock = locked.text("package-lock.json").unwrap_or_default();
    if let Some(address) = pattern!(r#""resolved": "(\w+)"#).captures(&npm_lock) {
        fail!(
            Broken,
            "one of its dependencies comes from an address ({}:) and not from the registry",
            &address[1]
        );
    }
    toolchain.manifests(&locked)
}

/// Runs the packages' own build scripts in the sandbox, and adds what they make to `folder`.
fn build_inside(environment: &ToolchainEnvironment, script: &str, folder: &Path) -> Result<()> {
    let machine = environment.machine;
    let tests = Tree::of(&[("warm.sh", &format!("set -e\n{script}"))]);
    let job = Job::new(WARM, &Tree::default(), &tests, INSTALL_SECONDS, 8192);
    let finished = machine.sandbox.run(
        &Unfinished {
            environment,
            dependencies: folder,
        },
        &job,
    )?;
    let Some(archive) = finished
        .logs
        .bytes("built.tar.gz")
        .filter(|_| finished.ending.is_success())
    else {
        let cause = text::last_lines(&finished.output, 2);
        let log = machine.cache.log("dependencies", &finished.output);
        fail!(
            Broken,
            "its dependencies do not build: {cause}; \
             name the libraries that they need in [service] packages ({log})"
        );
    };
    lay_over(&source::unpack(archive, OWN_LIMITS)?, folder)
}

/// Writes a build's output into `folder`. The output is untrusted, so nothing is written through a
/// link.
fn lay_over(built: &Tree, folder: &Path) -> Result<()> {
    let is_link = |path: &Path| path.starts_with(folder) && path.is_symlink();
    let files = built
        .filter(|path| built.bytes(path).is_some() && !folder.join(path).ancestors().any(is_link));
    for path in files.paths() {
        let _ = std::fs::remove_file(folder.join(path));
    }
    files.write(folder)
}

/// Runs a package manager on this machine. `blame` is for a failure in which its registry was
/// reached.
fn run_outside(
    machine: &Machine,
    toolchain: &Pinned,
    script: &str,
    folder: &Path,
    blame: Blame,
) -> Result<()> {
    let home = toolchain.find()?.home;
    // A fetcher that is no part of the toolchain runs as the user has set it up, with its certificates.
    let is_apart = toolchain.description()?.fetcher.is_some();
    let own = [home.join("bin"), home].into_iter().filter(|_| !is_apart);
    let path = std::env::join_paths(own.chain(process::search_path())).context("PATH")?;
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script])
        .current_dir(folder)
        .env("PATH", path)
        .env_remove("NODE_ENV");
    let ran = process::run(command, INSTALL_SECONDS)?;
    if ran.ending.is_success() {
        return Ok(());
    }
    let output = machine
        .tools
        .index
        .redact(&text::without_colours(&ran.output));
    let is_unreachable = pattern!(concat!(
        r"(?i)ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENOSPC|\bE(40[13]|429|5\d\d)\b|could not resolve host|no such host|curl error",
        r"|failed to download|unable to (load the service|download)|not found$|Could not transfer artifact"
    ));
    let blame = if is_unreachable.is_match(&output) {
        Blame::Machine
    } else {
        blame
    };
    let first_error = output
        .lines()
        .find(|line| pattern!(r"(?i)error|fail|cannot|unable|no such").is_match(line));
    let cause = text::last_lines(first_error.unwrap_or(&output), 1);
    let log = machine.cache.log("dependencies", &output);
    Err(blame.error(format!(
        "its dependencies cannot be fetched: {cause}; check your {} registry, or use the system's \
         with [service] install = false and packages ({log})",
        toolchain.name
    )))
}
