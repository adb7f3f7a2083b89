//! Finds a language's toolchain on this machine, and says how a sandbox shows it where the task's image has it.

pub mod dependencies;
mod environment;
mod image;
pub mod manifests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

pub use self::environment::ToolchainEnvironment;
pub use self::image::Deployment;
use crate::base::fault::fail;
use crate::base::process;
use crate::base::sync::Hold as _;
use crate::base::text::pattern;
use crate::sandbox::Installed;

pub const DEPENDENCIES: &str = "/opt/dependencies";
pub const BUILD: &str = "/tmp/taskmine-build";

static TOOLCHAINS: LazyLock<BTreeMap<String, Toolchain>> =
    LazyLock::new(|| toml::from_str(include_str!("toolchains.toml")).expect("the toolchains are described in full"));

/// See `toolchains.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Toolchain {
    languages: Vec<String>,
    program: String,
    /// The arguments that print its version and its folder.
    version: String,
    home: Vec<String>,
    advice: String,
    least: String,
    is_bound_to_major: bool,
    /// The image, and the folder in it.
    pub image: Option<(String, String)>,
    pub packages: Vec<String>,
    /// What is shown of its folder, which may be a shared one such as `/usr`. Empty for all.
    parts: Vec<String>,
    /// The entries of `/etc` that it reads.
    settings: Option<String>,
    path: Vec<String>,
    variables: BTreeMap<String, String>,
    /// A folder of the dependencies, and another place for it.
    pub link: Option<(String, String)>,
    pub lock: Option<String>,
    pub fetch: Option<String>,
    /// The Debian package that `fetch` needs.
    pub fetcher: Option<String>,
    pub warm: Option<String>,
}

/// The toolchain that a task was proven with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pinned {
    pub name: String,
    pub version: String,
    /// What the project asks for.
    pub least: String,
}

#[derive(Clone)]
pub struct Found {
    pub version: String,
    pub home: PathBuf,
    /// A nightly, beta or preview has no image under its number.
    is_prerelease: bool,
    /// The shared libraries that its program loads from outside the system's folders, as conda's Node does.
    libraries: Vec<PathBuf>,
}

impl Pinned {
    /// Nothing for Python, which every environment has.
    pub fn choose(language: &str, least: &str) -> Result<Option<Self>> {
        let Some((name, toolchain)) = TOOLCHAINS.iter().find(|(_, it)| it.languages.iter().any(|it| it == language))
        else {
            return Ok(None);
        };
        let least = [least, &toolchain.least].into_iter().max_by_key(|it| numbers(it)).unwrap_or_default().to_owned();
        let wanted = Self { name: name.clone(), version: String::new(), least };
        Ok(Some(Self { version: wanted.find()?.version, ..wanted }))
    }

    pub fn description(&self) -> Result<&'static Toolchain> {
        TOOLCHAINS.get(&self.name).with_context(|| format!("there is no toolchain {:?}", self.name))
    }

    pub fn place(&self) -> String {
        format!("/opt/{}", self.name)
    }

    /// The image that has it, and its folder there.
    pub fn image(&self) -> Option<(String, &'static str)> {
        let (name, folder) = self.description().ok()?.image.as_ref()?;
        let major_minor = self.version.split('.').take(2).collect::<Vec<_>>().join(".");
        Some((name.replace("{version}", &self.version).replace("{major_minor}", &major_minor), folder))
    }

    /// That very version, or else the first release on `PATH` that the project allows.
    pub fn find(&self) -> Result<Found> {
        let toolchain = self.description()?;
        self.choose_among(toolchain, toolchain.installations())
    }

    fn choose_among(&self, toolchain: &Toolchain, mut all: Vec<Found>) -> Result<Found> {
        let least = numbers(&self.least);
        let is_allowed = |it: &&Found| {
            let version = numbers(&it.version);
            version >= least && (!toolchain.is_bound_to_major || least.is_empty() || version.first() == least.first())
        };
        all.sort_by_key(|it| it.is_prerelease);
        if let Some(same) = all.iter().find(|it| it.version == self.version) {
            return Ok(same.clone());
        }
        let Toolchain { program, advice, .. } = toolchain;
        match all.iter().find(is_allowed) {
            Some(found) if !found.is_prerelease => Ok(found.clone()),
            Some(Found { version, .. }) => fail!(
                Machine,
                "{program} {version} is a pre-release, for which there is no image; put a release on PATH: {advice}"
            ),
            None => fail!(Machine, "{} is not on PATH; {advice}", format!("{program} {}", self.least).trim()),
        }
    }

    /// Its variables and the folders that it adds to `PATH`, when it and its dependencies are at these places.
    pub fn variables(&self, home: &str, dependencies: &str, build: &str) -> (BTreeMap<String, String>, Vec<String>) {
        let fill = |text: &String| {
            text.replace("{home}", home).replace("{dependencies}", dependencies).replace("{build}", build)
        };
        let Ok(toolchain) = self.description() else { return Default::default() };
        let mut variables: BTreeMap<_, _> =
            toolchain.variables.iter().map(|(name, value)| (name.clone(), fill(value))).collect();
        variables
            .extend([("TASKMINE_DEPENDENCIES".into(), dependencies.into()), ("TASKMINE_BUILD".into(), build.into())]);
        (variables, toolchain.path.iter().map(fill).collect())
    }

    pub fn show(&self, installed: &mut Installed) -> Result<()> {
        let toolchain = self.description()?;
        let Found { home, libraries, .. } = self.find()?;
        let place = PathBuf::from(self.place());
        for library in libraries {
            match library.strip_prefix(&home) {
                Ok(_) if toolchain.parts.is_empty() => {}
                Ok(inner) => installed.mounts.push((library.clone(), place.join(inner))),
                Err(_) => installed.mounts.push((library.clone(), library)),
            }
        }
        if toolchain.image.is_some() && toolchain.parts.is_empty() {
            // A distribution's own is in sight already, and has links that lead out of its folder.
            (if is_of_the_system(&home) { &mut installed.links } else { &mut installed.mounts })
                .push((home.clone(), place.clone()));
        }
        for part in toolchain.parts.iter().filter(|part| home.join(part).exists()) {
            match home.join(part).read_link() {
                Ok(target) => installed.links.push((target, place.join(part))),
                Err(_) => installed.mounts.push((home.join(part), place.join(part))),
            }
        }
        if let Some(names) = &toolchain.settings {
            let names = regex::Regex::new(names)?;
            let entries =
                fs_err::read_dir("/etc")?.flatten().filter(|it| names.is_match(&it.file_name().to_string_lossy()));
            installed.mounts.extend(entries.map(|it| (it.path(), it.path())));
        }
        Ok(())
    }
}

impl Toolchain {
    fn installations(&self) -> Vec<Found> {
        static KNOWN: Mutex<BTreeMap<String, Vec<Found>>> = Mutex::new(BTreeMap::new());
        // What the image takes from Debian, the sandbox takes from the system.
        let folders = if self.image.is_some() { process::search_path() } else { vec!["/usr/bin".into()] };
        let programs = folders.into_iter().map(|folder| folder.join(&self.program)).filter(|it| it.is_file());
        let mut known = KNOWN.hold();
        known
            .entry(self.program.clone())
            .or_insert_with(|| programs.filter_map(|it| self.describe(&it)).collect())
            .clone()
    }

    fn describe(&self, program: &Path) -> Option<Found> {
        let ask = |arguments: &[String]| {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .current_dir("/")
                .env("GOTOOLCHAIN", "local")
                .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
            process::run(command, 60).ok().filter(|ran| ran.ending.is_success()).map(|ran| ran.output)
        };
        let (version, is_prerelease) = read_version(&ask(std::slice::from_ref(&self.version))?)?;
        let folder = program.canonicalize().ok()?.parent()?.to_owned();
        let beside = if folder.ends_with("bin") { folder.parent()?.to_owned() } else { folder };
        let home = if self.home.is_empty() { beside } else { ask(&self.home)?.trim().into() };
        // What comes from Debian's packages is not chosen by its number.
        let is_prerelease = is_prerelease && self.image.is_some();
        Some(Found { version, home, is_prerelease, libraries: own_libraries(program) })
    }
}

/// Fails for a Debian package that this machine lacks. Another system is taken at its word.
pub fn check_packages(packages: &[String]) -> Result<()> {
    let is_missing = |name: &&String| {
        let lists = [format!("{name}.list"), format!("{name}:amd64.list"), format!("{name}:arm64.list")];
        Path::new("/var/lib/dpkg/info").is_dir()
            && !lists.iter().any(|it| Path::new("/var/lib/dpkg/info").join(it).exists())
    };
    let missing: Vec<_> = packages.iter().filter(is_missing).map(String::as_str).collect();
    if !missing.is_empty() {
        fail!(
            Machine,
            "the service needs packages of the system; install them with `apt-get install {}`",
            missing.join(" ")
        );
    }
    Ok(())
}

/// Whether the sandbox shows it without being asked to.
pub fn is_of_the_system(path: &Path) -> bool {
    path.starts_with("/usr") && !path.starts_with("/usr/local")
}

/// Nothing for a script or a static program, which `ldd` refuses.
fn own_libraries(program: &Path) -> Vec<PathBuf> {
    let mut ldd = Command::new("ldd");
    ldd.arg(program.canonicalize().unwrap_or_default());
    let listing = process::run(ldd, 60).map(|ran| ran.output).unwrap_or_default();
    // The file keeps the name by which it is loaded, though that may be a link.
    let plain = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let paths = pattern!(r"=> (/.+) \(0x").captures_iter(&listing).filter_map(|found| plain(Path::new(&found[1])));
    paths.filter(|path| !is_of_the_system(path) && !path.starts_with("/lib") && !path.starts_with("/lib64")).collect()
}

/// The number in what a program says of its version, and whether that is a pre-release.
fn read_version(printed: &str) -> Option<(String, bool)> {
    let found = pattern!(r"(devel \w*?)?(\d+(?:\.\d+)+)(-?(?:nightly|alpha|beta|rc|pre|dev))?").captures(printed)?;
    Some((found[2].to_owned(), found.get(1).or(found.get(3)).is_some()))
}

fn numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(name: &str, version: &str) -> Pinned {
        Pinned { name: name.into(), version: version.into(), least: String::new() }
    }

    #[test]
    fn a_prerelease_is_told_from_a_release() {
        for (printed, version, is_prerelease) in [
            ("rustc 1.95.0 (59807616e 2026-04-14)", "1.95.0", false),
            ("rustc 1.97.0-nightly (0a1b2c3d4 2026-05-01)", "1.97.0", true),
            ("rustc 1.96.0-beta.3 (0a1b2c3d4 2026-05-01)", "1.96.0", true),
            ("go version go1.26.8 linux/amd64", "1.26.8", false),
            ("go version go1.27rc1 linux/amd64", "1.27", true),
            ("go version devel go1.27-0a1b2c3 linux/amd64", "1.27", true),
            ("v20.20.2", "20.20.2", false),
            ("v26.0.0-nightly20260101", "26.0.0", true),
            ("10.0.100-preview.7.25380.108", "10.0.100", true),
        ] {
            assert_eq!(read_version(printed), Some((version.into(), is_prerelease)), "{printed}");
        }
    }

    #[test]
    fn a_prerelease_is_passed_over_unless_a_task_was_proven_with_it() {
        let found = |version: &str, is_prerelease| Found {
            version: version.into(),
            home: "/".into(),
            is_prerelease,
            libraries: Vec::new(),
        };
        let choose = |wanted: &str, all| pinned("rust", wanted).choose_among(&TOOLCHAINS["rust"], all);
        assert_eq!(choose("", vec![found("1.97.0", true), found("1.95.0", false)]).unwrap().version, "1.95.0");
        assert_eq!(choose("1.97.0", vec![found("1.97.0", true)]).unwrap().version, "1.97.0");
        let refusal = choose("", vec![found("1.97.0", true)]).err().unwrap().to_string();
        assert!(refusal.starts_with("rustc 1.97.0 is a pre-release"), "{refusal}");
    }

    #[test]
    fn a_programs_own_libraries_are_found_by_the_names_that_it_loads() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let build = "mkdir bin lib
            echo 'int own() { return 0; }' | cc -shared -xc - -Wl,-soname,libown.so.1 -o lib/libown.so.1.2
            ln -s libown.so.1.2 lib/libown.so.1
            echo 'int own(); int main() { return own(); }' >main.c
            cc main.c lib/libown.so.1 -Wl,-rpath,'$ORIGIN/../lib' -o bin/node";
        assert!(Command::new("sh").args(["-ec", build]).current_dir(&home).status().unwrap().success());
        assert_eq!(own_libraries(&home.join("bin/node")), [home.join("lib/libown.so.1")]);
    }

    #[test]
    fn an_image_has_a_tag_that_is_published() {
        assert_eq!(pinned("dotnet", "8.0.117").image().unwrap().0, "mcr.microsoft.com/dotnet/sdk:8.0");
        assert_eq!(pinned("node", "20.20.2").image().unwrap().0, "node:20.20.2");
    }
}
