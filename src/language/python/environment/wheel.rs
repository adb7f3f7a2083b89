//! Builds a project's wheel in the sandbox. The wheel says what the project needs and which files
//! are its code.

use anyhow::{Context as _, Result};

use super::compiled;
use super::resolve::Resolver;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};
use crate::config::requirement::plain_requirement;
use crate::environment::base::DebianRelease;
use crate::environment::{VENV, site_packages};
use crate::language::python::{declared, package};
use crate::sandbox::{Finished, Job, Sandbox, runtime};
use crate::source;

/// How the common build plugins are told the version when there is no git history to read it from.
const VERSION_VARIABLES: [&str; 5] = [
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "PBR_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
];

const NEEDS: &str = "needs.json";

pub struct Wheel {
    pub file_name: String,
    pub bytes: Vec<u8>,
    pub files: Tree,
}

/// Returns `None` for a project without packaging. Errors call the project `name`.
pub fn build(
    resolver: &Resolver,
    tree: &Tree,
    name: &str,
    version: Option<&str>,
) -> Result<Option<Wheel>> {
    let machine = resolver.machine;
    let missing_symbol = |wheel: &Option<Wheel>| {
        let release = DebianRelease::of(resolver.base_image, &resolver.python.version)?;
        compiled::missing_symbol(&wheel.as_ref()?.files, &release)
    };
    let wheel = build_in(&*machine.sandbox, resolver, tree, name, version)?;
    let Some(need) = missing_symbol(&wheel) else {
        return Ok(wheel);
    };

    // This machine's libraries are newer than the image's. So the wheel is compiled in the image,
    // and then runs on both.
    let base = resolver.base_image;
    let Ok(docker) = machine.engine_sandbox() else {
        fail!(
            Machine,
            "{name} would not run in its image: as compiled here, {need}, which {base} lacks; \
             start a Docker engine to compile it there, or set [environment] base_image to a \
             newer system in --config"
        );
    };
    let wheel = build_in(docker, resolver, tree, name, version)?;
    if let Some(need) = missing_symbol(&wheel) {
        fail!(
            Unsuitable,
            "in {name}, {need}, which {base} lacks; \
             set [environment] base_image to a newer system in --config"
        );
    }
    Ok(wheel)
}

fn build_in(
    sandbox: &dyn Sandbox,
    resolver: &Resolver,
    tree: &Tree,
    name: &str,
    version: Option<&str>,
) -> Result<Option<Wheel>> {
    let Some(mut system) = declared::build_system(tree)? else {
        return Ok(None);
    };
    let Resolver {
        machine, limits, ..
    } = resolver;
    system
        .requires
        .extend_from_slice(&resolver.given.build_requirements);
    // The tests may do without the build's backend, but the build cannot.
    let mut given = resolver.given.clone();
    let backend = system.backend.split(['.', ':']).next().unwrap_or_default();
    given
        .without_requirements
        .retain(|name| !declared::provides(name, backend));
    let resolver = &Resolver {
        given: &given,
        ..*resolver
    };
    // A backend may name more requirements when it is asked. The build is then started again with
    // those.
    let mut ask_first = true;
    loop {
        let environment = resolver.resolve(&system.requires, None)?;
        let request = serde_json::json!({"backend": system.backend, "backend_path": system.backend_path, "ask_first": ask_first});
        let mut tests = runtime::pytest_probe();
        tests.put("request.json", request.to_string());
        let script = "exec python -m taskmine_probe.build";
        let mut job = Job::new(
            script,
            tree,
            &tests,
            limits.build_seconds,
            limits.memory_megabytes,
        );
        job.variables
            .push(("SOURCE_DATE_EPOCH", "946684800".into()));
        job.variables.extend(
            VERSION_VARIABLES.map(|variable| (variable, version_or_default(version).to_owned())),
        );
        // A repair of the tests' environment need not compile the project again.
        let key = Digest::default()
            .with(environment.digest())
            .with(tree.digest())
            .with(request.to_string())
            .with_json(&(version, sandbox.name(), resolver.base_image));
        let folder = machine.cache.folder("wheels", &key.hex()[..24], |folder| {
            let finished = sandbox.run(&environment, &job)?;
            made_by(&finished, resolver, name, ask_first)?.write(folder)
        })?;
        let made = source::read_workspace(&folder, OWN_LIMITS)?;

        if let Some(needs) = made.bytes(NEEDS) {
            let needs: Vec<String> = serde_json::from_slice(needs).unwrap_or_default();
            system
                .requires
                .extend(needs.iter().filter_map(|line| plain_requirement(line)));
            ask_first = false;
            continue;
        }
        let (path, entry) = made.iter().next().context("the cache lost a wheel")?;
        return Ok(Some(Wheel {
            file_name: path.to_owned(),
            files: source::unpack(&entry.bytes, OWN_LIMITS)?,
            bytes: entry.bytes.to_vec(),
        }));
    }
}

/// What a build left: the further requirements that its backend was asked for, or else the wheel.
fn made_by(finished: &Finished, resolver: &Resolver, name: &str, was_asked: bool) -> Result<Tree> {
    let logs = finished
        .logs
        .filter(|path| finished.logs.bytes(path).is_some());
    if was_asked && logs.contains(NEEDS) {
        return Ok(logs.filter(|path| path == NEEDS));
    }
    let wheels = logs.filter(|path| pattern!(r"^\w[\w.+!-]*\.whl$").is_match(path));
    if finished.ending.is_success() && !wheels.is_empty() {
        return Ok(wheels);
    }
    let cause = match finished.ending {
        Ending::TimedOut => format!("it did not end within {} s", resolver.limits.build_seconds),
        Ending::Exited(_) => text::last_lines(&finished.output, 1),
    };
    let log = resolver.machine.cache.log("build", &finished.output);
    let advice = match resolver.depth {
        0 => "to go without its build, set [environment] import_roots",
        _ => "to go without it, set [environment] without_requirements",
    };
    fail!(Broken after &finished.output, "{name} does not install: {cause}; {advice} ({log})");
}

pub fn version_or_default(version: Option<&str>) -> &str {
    version
        .map(|version| version.trim_start_matches('v'))
        .filter(|version| version.parse::<pep440_rs::Version>().is_ok())
        .unwrap_or("0.1.0")
}

impl Wheel {
    /// The values of one header of `METADATA`.
    pub fn metadata(&self, header: &str) -> Vec<String> {
        let value = |line: &str| {
            Some(
                line.strip_prefix(header)?
                    .strip_prefix(':')?
                    .trim()
                    .to_owned(),
            )
        };
        self.headers().lines().filter_map(value).collect()
    }

    /// The importable files, by their paths below `site-packages`.
    pub fn code(&self) -> Tree {
        let place = |path: &str| match pattern!(r"^[^/]+\.(dist-info/|data/(purelib/|platlib/)?)")
            .captures(path)
        {
            Some(found) => found.get(2).map(|_| path[found[0].len()..].to_owned()),
            None => Some(path.to_owned()),
        };
        self.files
            .iter()
            .filter_map(|(path, entry)| Some((place(path)?, entry.clone())))
            .collect()
    }

    /// The wheel as an installer would lay it out in a virtual environment.
    pub fn installed(&self, python: &str) -> Tree {
        let mut installed = self.registration(python);
        installed.graft(&site_packages(python), &self.code());
        let is_licence = |path: &str| {
            pattern!(r"(?i)^[^/]+\.dist-info/(licen[cs]e|copying|notice)").is_match(path)
        };
        installed.graft(&site_packages(python), &self.files.filter(is_licence));
        installed
    }

    /// The wheel's metadata and commands, without its code. The description and the file list go
    /// too, since they could tell of removed code.
    pub fn registration(&self, python: &str) -> Tree {
        let mut installed = Tree::default();
        let folder = self.info_folder();
        let place = |name: &str| format!("{}{folder}/{name}", site_packages(python));
        installed.put(place("METADATA"), self.headers());
        installed.put(place("RECORD"), "");
        for name in ["entry_points.txt", "top_level.txt"] {
            if let Some(bytes) = self.files.bytes(&format!("{folder}/{name}")) {
                installed.put(place(name), bytes);
            }
        }
        let entry_points = self
            .files
            .text(&format!("{folder}/entry_points.txt"))
            .unwrap_or_default();
        for (name, target) in package::console_scripts(&entry_points) {
            let script = package::script(&format!("{VENV}/bin/python"), &target);
            installed.insert(format!("bin/{name}"), Mode::Executable, script);
        }
        installed
    }

    fn info_folder(&self) -> &str {
        let mut folders = self
            .files
            .paths()
            .filter_map(|path| path.strip_suffix("/METADATA"));
        folders
            .find(|folder| folder.ends_with(".dist-info") && !folder.contains('/'))
            .unwrap_or_default()
    }

    fn headers(&self) -> String {
        let text = self
            .files
            .text(&format!("{}/METADATA", self.info_folder()))
            .unwrap_or_default();
        let headers = text.split("\n\n").next().unwrap_or_default();
        pattern!(r"(?m)^Description:.*(\n[ \t].*)*\n?")
            .replace(headers, "")
            .trim_end()
            .to_owned()
            + "\n"
    }
}
