//! Locks all that Maven needs to build a project with its own plugins.
//!
//! Plugins choose further files while they run, so no manifest can tell. The project is therefore
//! built once in the sandbox, against a mirror whose requests are relayed to here. The user's Maven
//! downloads each file, and the lock lists them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::Engine as _;
use serde_json::{Value, json};

use super::{ToolchainEnvironment, java};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::process;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::sync::Hold as _;
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::sandbox::{Job, runtime};
use crate::source;

/// Each line is `group:artifact:version:extension:classifier`.
pub const LOCK: &str = "maven.lock";
/// Checks of style, licences and tests would refuse a tree with stubs.
pub const BUILD: &str = "mvn --batch-mode --quiet package -Dmaven.test.skip -Denforcer.skip -Dcheckstyle.skip \
     -Dspotless.check.skip -Dspotless.apply.skip -Dspring-javaformat.skip -Dfmt.skip -Drat.skip -Dlicense.skip \
     -Djacoco.skip -Dmaven.javadoc.skip -Dmaven.gitcommitid.skip -Ddocker.skip -Ddockerfile.skip -Djib.skip";
/// Debian's differs from release to release, and is too old for many projects.
const MAVEN: &str = "org.apache.maven:apache-maven:3.9.9:tar.gz:bin";
const RECORD: &str =
    r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_mirror"#;
const SECONDS: u32 = 1800;
const MAX_FILES: usize = 5000;

/// Downloads into a repository of its own, so that the build sees nothing that the user has installed.
struct Downloader {
    folder: PathBuf,
    served: Mutex<BTreeSet<String>>,
}

/// A lock of Maven itself and of those lines that name a file.
pub fn manifests<'a>(lines: impl Iterator<Item = &'a str>) -> Tree {
    let is_plain = pattern!(r"^(\w[\w.+-]*:){4}(\w[\w.+-]*)?$");
    let lines = lines.filter(|line| {
        is_plain.is_match(line) && !line.contains("..") && !line.contains(":apache-maven:")
    });
    let lines: BTreeSet<_> = lines
        .chain([MAVEN])
        .map(|line| format!("{line}\n"))
        .collect();
    Tree::of(&[(LOCK, &String::from_iter(lines))])
}

/// `environment` has the project's toolchain. Its own manifests make no difference.
pub fn lock(environment: &ToolchainEnvironment, project: &Tree) -> Result<Tree> {
    let machine = environment.machine;
    let bare = ToolchainEnvironment {
        manifests: manifests(std::iter::empty()),
        ..environment.clone()
    };
    let key = Digest::default()
        .with(project.digest())
        .with(BUILD)
        .with(MAVEN)
        .with_json(&bare.service.toolchain);
    let folder = machine.cache.folder("locks", &key.hex()[..24], |folder| {
        let scratch = machine.cache.scratch()?;
        let downloader = Arc::new(Downloader {
            folder: scratch.path().to_owned(),
            served: Mutex::default(),
        });
        // One start of Maven brings most of it.
        java::manifests(project)
            .unwrap_or_default()
            .write(scratch.path())?;
        downloader.prefetch("");

        let mut tests = runtime::grader_base();
        tests.graft("", &runtime::packages(&["taskmine_mirror"]));
        tests.put("build.sh", BUILD);
        let mut job = Job::new(RECORD, project, &tests, SECONDS, 8192);
        let relayed = Arc::clone(&downloader);
        job.relay = Some(Box::new(move |request| relayed.answer(&request)));
        let finished = machine.sandbox.run(&bare, &job)?;
        if !finished.ending.is_success() {
            let first_error = pattern!(r"\[ERROR\] +(\S.*)").captures(&finished.output);
            let cause = text::last_lines(
                first_error
                    .as_ref()
                    .map_or(&finished.output, |found| &found[1]),
                1,
            );
            let log = machine.cache.log("maven", &finished.output);
            fail!(Broken, "Maven does not build it: {cause} ({log})");
        }
        manifests(downloader.served.hold().iter().map(String::as_str)).write(folder)
    })?;
    source::read_workspace(&folder, OWN_LIMITS)
}

impl Downloader {
    /// The file at a path of a repository, in Base64, or null.
    fn answer(&self, request: &Value) -> Value {
        let path = request.as_str().unwrap_or_default();
        let Some(line) = line_of(path).filter(|_| self.served.hold().len() < MAX_FILES) else {
            return Value::Null;
        };
        let file = self.folder.join("repository").join(path);
        if !file.is_file() {
            // The jar is asked for next, and brings its description along.
            self.prefetch(line.replace(":pom:", ":jar:").trim_end_matches(':'));
        }
        let Ok(bytes) = fs_err::read(file) else {
            return Value::Null;
        };
        self.served.hold().insert(line);
        json!(base64::engine::general_purpose::STANDARD.encode(bytes))
    }

    /// What fails to come is missed by the build, whose error names it.
    fn prefetch(&self, artifact: &str) {
        let _ = fs_err::remove_dir_all(self.folder.join("resolver"));
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", java::PREFETCH])
            .current_dir(&self.folder)
            .env("ARTIFACT", artifact);
        let own = std::env::var("MAVEN_OPTS").unwrap_or_default();
        command.env(
            "MAVEN_OPTS",
            own + " -XX:TieredStopAtLevel=1 -Dmaven.repo.local=../repository",
        );
        let _ = process::run(command, SECONDS);
    }
}

/// The line of the lock for a path, unless that is a checksum or no artifact's.
fn line_of(path: &str) -> Option<String> {
    let found =
        pattern!(r"^((?:\w[\w-]*/)+)(\w[\w.-]*)/(\w[\w.+-]*)/([\w.+-]+)$").captures(path)?;
    let (_, [group, artifact, version, name]) = found.extract();
    let rest = name.strip_prefix(&format!("{artifact}-{version}"))?;
    let ending = pattern!(r"^(?:-(\w[\w.-]*?))?\.(tar\.gz|\w+)$").captures(rest)?;
    let classifier = ending.get(1).map_or("", |classifier| classifier.as_str());
    let group = group.trim_end_matches('/').replace('/', ".");
    let is_checksum = pattern!(r"^(sha\d+|md5|asc)$").is_match(&ending[2]);
    (!is_checksum).then(|| format!("{group}:{artifact}:{version}:{}:{classifier}", &ending[2]))
}

#[test]
fn only_the_paths_of_artifacts_are_relayed() {
    assert_eq!(
        line_of("org/x/a-b/1.0/a-b-1.0.pom").unwrap(),
        "org.x:a-b:1.0:pom:"
    );
    assert_eq!(
        line_of("org/a/1/a-1-linux-x86_64.tar.gz").unwrap(),
        "org:a:1:tar.gz:linux-x86_64"
    );
    for path in [
        "org/a/1/a-1.jar.sha1",
        "org/a/1/a-1-b.jar.md5",
        "org/a/maven-metadata.xml",
        "../a/1/a-1.jar",
        "org/a/../a-...jar",
    ] {
        assert_eq!(line_of(path), None, "{path}");
    }
}
