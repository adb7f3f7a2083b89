//! Finds a toolchain on this machine, and shows it to a sandbox where a task's image has it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::Result;
use regex::Regex;

use super::{Pinned, Toolchain};
use crate::base::fault::fail;
use crate::base::process;
use crate::base::sync::Hold as _;
use crate::base::text::pattern;
use crate::sandbox::Installed;

const QUESTION_SECONDS: u32 = 60;

#[derive(Clone)]
pub struct Installation {
    pub version: String,
    pub home: PathBuf,
    /// A nightly, beta or preview has no image under its number.
    pub is_prerelease: bool,
    /// The shared libraries that its program loads from outside the system's folders, as conda's
    /// Node does.
    pub libraries: Vec<PathBuf>,
}

impl Pinned {
    /// Adds the mounts and links that put this machine's installation at its place.
    pub(super) fn show(&self, installed: &mut Installed) -> Result<()> {
        let toolchain = self.description()?;
        let Installation {
            home, libraries, ..
        } = self.find()?;
        let place = PathBuf::from(self.place());
        let is_shown_whole = toolchain.shown_parts.is_empty();
        for library in libraries {
            match library.strip_prefix(&home) {
                Ok(_) if is_shown_whole => {}
                Ok(inner) => installed.mounts.push((library.clone(), place.join(inner))),
                Err(_) => installed.mounts.push((library.clone(), library)),
            }
        }
        if toolchain.image.is_some() && is_shown_whole {
            // A distribution's own is in sight already, and has links that lead out of its folder.
            let ways_in = if is_of_the_system(&home) {
                &mut installed.links
            } else {
                &mut installed.mounts
            };
            ways_in.push((home.clone(), place.clone()));
        }
        for part in toolchain
            .shown_parts
            .iter()
            .filter(|part| home.join(part).exists())
        {
            match home.join(part).read_link() {
                Ok(target) => installed.links.push((target, place.join(part))),
                Err(_) => installed.mounts.push((home.join(part), place.join(part))),
            }
        }
        if let Some(names) = toolchain.etc_entries {
            let names = Regex::new(names)?;
            let entries = fs_err::read_dir("/etc")?.flatten();
            let wanted =
                entries.filter(|entry| names.is_match(&entry.file_name().to_string_lossy()));
            installed
                .mounts
                .extend(wanted.map(|entry| (entry.path(), entry.path())));
        }
        Ok(())
    }
}

impl Toolchain {
    pub(super) fn installations(&self) -> Vec<Installation> {
        static KNOWN: Mutex<BTreeMap<&str, Vec<Installation>>> = Mutex::new(BTreeMap::new());
        // A toolchain that the image installs from Debian's packages is taken from the system's
        // folders here.
        let mut folders = if self.image.is_some() {
            process::search_path()
        } else {
            vec!["/usr/bin".into()]
        };
        let homes = self
            .other_homes
            .and_then(|folder| fs_err::read_dir(folder).ok());
        let homes = homes.into_iter().flatten().flatten();
        folders.extend(BTreeSet::from_iter(
            homes.map(|home| home.path().join("bin")),
        ));
        let programs = folders
            .into_iter()
            .map(|folder| folder.join(self.program))
            .filter(|program| program.is_file());
        let find_all = || {
            programs
                .filter_map(|program| self.installation_of(&program))
                .collect()
        };
        KNOWN
            .hold()
            .entry(self.name)
            .or_insert_with(find_all)
            .clone()
    }

    fn installation_of(&self, program: &Path) -> Option<Installation> {
        let (version, is_prerelease) = read_version(&ask(program, &[self.version_argument])?)?;
        let home = if self.home_arguments.is_empty() {
            let folder = program.canonicalize().ok()?.parent()?.to_owned();
            if folder.ends_with("bin") {
                folder.parent()?.to_owned()
            } else {
                folder
            }
        } else {
            ask(program, self.home_arguments)?.trim().into()
        };
        // A toolchain from Debian's packages needs no image of its version, so it may be a
        // pre-release.
        let is_prerelease = is_prerelease && self.image.is_some();
        Some(Installation {
            version,
            home,
            is_prerelease,
            libraries: own_libraries(program),
        })
    }
}

/// Fails for a Debian package that this machine lacks. Another system is taken at its word.
pub fn check_packages(packages: &[String]) -> Result<()> {
    let records = Path::new("/var/lib/dpkg/info");
    let is_installed = |name: &str| {
        ["", ":amd64", ":arm64"]
            .iter()
            .any(|suffix| records.join(format!("{name}{suffix}.list")).exists())
    };
    let missing: Vec<_> = packages
        .iter()
        .map(String::as_str)
        .filter(|name| !is_installed(name))
        .collect();
    if records.is_dir() && !missing.is_empty() {
        fail!(
            Machine,
            "it needs packages of the system; install them with `apt-get install {}`",
            missing.join(" ")
        );
    }
    Ok(())
}

/// Whether the sandbox shows a path without being asked to.
pub fn is_of_the_system(path: &Path) -> bool {
    path.starts_with("/usr") && !path.starts_with("/usr/local")
}

/// What a program prints, if it succeeds.
fn ask(program: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir("/");
    // Go would otherwise download another version, and .NET would fail without ICU.
    command
        .env("GOTOOLCHAIN", "local")
        .env_remove("JAVA_TOOL_OPTIONS")
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    let ran = process::run(command, QUESTION_SECONDS).ok()?;
    ran.ending.is_success().then_some(ran.output)
}

/// The list is empty for a script or a static program, which `ldd` refuses.
pub(super) fn own_libraries(program: &Path) -> Vec<PathBuf> {
    let mut ldd = Command::new("ldd");
    ldd.arg(program.canonicalize().unwrap_or_default());
    let listing = process::run(ldd, QUESTION_SECONDS)
        .map(|ran| ran.output)
        .unwrap_or_default();
    // The file keeps the name by which it is loaded, though that may be a link.
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let paths = pattern!(r"=> (/.+) \(0x")
        .captures_iter(&listing)
        .filter_map(|line| in_real_folder(Path::new(&line[1])));
    paths
        .filter(|path| {
            !is_of_the_system(path) && !path.starts_with("/lib") && !path.starts_with("/lib64")
        })
        .collect()
}

/// The number in what a program says of its version, and whether that is a pre-release.
pub(super) fn read_version(printed: &str) -> Option<(String, bool)> {
    let found =
        pattern!(r"(devel \w*?)?(\d+(?:\.\d+)+|\b\d+\b\s*$)(-?(?:nightly|alpha|beta|rc|pre|dev))?")
            .captures(printed)?;
    Some((
        found[2].trim().to_owned(),
        found.get(1).or(found.get(3)).is_some(),
    ))
}
