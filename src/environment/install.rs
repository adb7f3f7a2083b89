//! Installs an environment into the cache, and says how a sandbox shows it at the paths of the
//! task's image.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::interpreter::Interpreter;
use super::{PythonEnvironment, Toolbox, VENV, minor_version, site_packages};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::{process, text};
use crate::sandbox::Installed;

const PREFIX: &str = "/usr/local";
const INSTALL_SECONDS: u32 = 1800;

pub fn on_host(environment: &PythonEnvironment) -> Result<Installed> {
    let tools = environment.tools;
    let python = tools
        .interpreters
        .matching(&environment.recipe.python, tools)?;
    let key = Digest::default()
        .with(&python.version)
        .with_json(&python.program.to_string_lossy());
    let key = key
        .with_json(&environment.lock)
        .with(environment.unindexed.digest())
        .hex();
    let folder = tools.cache.folder("environments", &key[..24], |folder| {
        install(environment, &python, folder)
    })?;
    let venv = folder.join("venv");

    let mut installed = Installed::default();
    installed.mounts.push((venv.clone(), VENV.into()));
    if python.prefix != Path::new("/usr") {
        installed.mounts.push((
            folder.join("pyvenv.cfg"),
            Path::new(VENV).join("pyvenv.cfg"),
        ));
        show_interpreter(&python, &mut installed);
    }
    let roots = environment
        .recipe
        .import_roots
        .iter()
        .map(|root| format!("{{workspace}}/{root}"));
    installed.unmounted = vec![
        ("VIRTUAL_ENV".into(), venv.to_string_lossy().into()),
        (
            "PATH".into(),
            format!("{}/bin:/usr/local/bin:/usr/bin:/bin", venv.display()),
        ),
        ("PYTHONPATH".into(), roots.collect::<Vec<_>>().join(":")),
    ];
    if !environment.backends.is_empty() {
        let key = Digest::default()
            .with(&python.version)
            .with_json(&environment.backends)
            .hex();
        let fill = |folder: &Path| install_backends(environment, &python, folder);
        let folder = tools
            .cache
            .folder("environments", &key[..24], fill)?
            .join("backends");
        installed
            .unmounted
            .push(("TASKMINE_BACKENDS".into(), folder.to_string_lossy().into()));
        installed
            .mounts
            .push((folder, crate::environment::BACKENDS.into()));
    }
    Ok(installed)
}

/// Shows only the interpreter's own parts, since its prefix may be a folder such as `~/.local`.
fn show_interpreter(python: &Interpreter, installed: &mut Installed) {
    let inside = Path::new(PREFIX);
    let name = format!("python{}", minor_version(&python.version));
    installed
        .mounts
        .push((python.program.clone(), inside.join("bin").join(&name)));
    installed.links.extend(
        ["python", "python3"].map(|alias| (PathBuf::from(&name), inside.join("bin").join(alias))),
    );
    let entries = std::fs::read_dir(python.prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    let others = entries.map(|entry| format!("lib/{}", entry.file_name().display()));
    let is_other_language = |part: &String| {
        *part != format!("lib/{name}")
            && ["lib/python", "lib/node_modules"]
                .iter()
                .any(|start| part.starts_with(start))
    };
    let hidden =
        ["site-packages", "ensurepip", "test"].map(|folder| format!("lib/{name}/{folder}"));
    let is_folder = |part: &String| {
        python
            .prefix
            .join(part)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
    };
    installed.masks.extend(
        others
            .filter(is_other_language)
            .chain(hidden)
            .filter(is_folder)
            .map(|folder| inside.join(folder)),
    );
    // conda's Python reads the time zones of its own prefix.
    for part in ["lib", "include", "share/zoneinfo"]
        .into_iter()
        .filter(|part| python.prefix.join(part).is_dir())
    {
        installed
            .mounts
            .push((python.prefix.join(part), inside.join(part)));
    }
    // The interpreter looks for its shared library where it was installed.
    if python.prefix != inside
        && (!python.prefix.starts_with("/usr") || python.prefix.starts_with(inside))
    {
        installed.links.push((inside.into(), python.prefix.clone()));
    }
}

fn install(environment: &PythonEnvironment, python: &Interpreter, folder: &Path) -> Result<()> {
    let uv = |arguments: &[&dyn AsRef<OsStr>]| run_uv(environment.tools, folder, arguments);
    let venv = folder.join("venv");
    uv(&[
        &"venv",
        &"--relocatable",
        &"--no-project",
        &"--python",
        &python.program,
        &venv,
    ])?;
    if !environment.lock.is_empty() {
        fs_err::write(folder.join("lock"), environment.lock.join("\n"))?;
        // uv starts this environment's Python, which would load what an earlier install put there:
        // so only one.
        uv(&[
            &"pip",
            &"install",
            &"--python",
            &venv,
            &"--no-deps",
            &"--only-binary=:all:",
            &"-r",
            &"lock",
        ])?;
    }
    // `lib64` is a link, and `bin/python` another: neither may be written through.
    let packages = site_packages(&python.version);
    let is_free = |path: &str| {
        (path.starts_with(&packages) || path.starts_with("bin/"))
            && venv.join(path).symlink_metadata().is_err()
    };
    environment.unindexed.filter(is_free).write(&venv)?;
    let settings = format!(
        "home = {PREFIX}/bin\ninclude-system-site-packages = false\nversion = {}\n",
        python.version
    );
    fs_err::write(folder.join("pyvenv.cfg"), settings)?;

    compile(
        python,
        &venv.join(&packages),
        &Path::new(VENV).join(&packages),
    )
}

fn install_backends(
    environment: &PythonEnvironment,
    python: &Interpreter,
    folder: &Path,
) -> Result<()> {
    fs_err::write(folder.join("lock"), environment.backends.join("\n"))?;
    let fixed: Vec<_> =
        "pip install --target backends --no-deps --only-binary=:all: -r lock --python"
            .split(' ')
            .collect();
    let words: Vec<_> = fixed
        .iter()
        .map(|word| word as _)
        .chain([&python.program as _])
        .collect();
    run_uv(environment.tools, folder, &words)?;
    compile(
        python,
        &folder.join("backends"),
        Path::new(crate::environment::BACKENDS),
    )
}

fn run_uv(tools: &Toolbox, folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<()> {
    let ran = tools.uv(folder, arguments, INSTALL_SECONDS)?;
    if !ran.ending.is_success() {
        let cause = text::last_lines(&ran.output, 3);
        let log = tools.cache.log("install", &ran.output);
        fail!(
            Machine,
            "the locked packages do not install: {cause}; check that your index has them ({log})"
        );
    }
    Ok(())
}

/// The sandbox cannot write bytecode, and would compile pytest anew for every run. Compiling runs
/// no code.
fn compile(python: &Interpreter, folder: &Path, shown_at: &Path) -> Result<()> {
    let mut command = Command::new(&python.program);
    command
        .args(["-I", "-S", "-m", "compileall", "-qq", "-d"])
        .arg(shown_at)
        .arg(folder)
        .env_clear();
    process::run(command, INSTALL_SECONDS).map(drop)
}
