//! The Dockerfile. Its first part is the same for all tasks of a source, so their images share
//! those layers.

use std::collections::BTreeMap;

use super::{PythonEnvironment, VENV};
use crate::sandbox::Environment as _;

const WORKSPACE: &str = include_str!("workspace.Dockerfile");
const PACKAGES: &str = include_str!("packages.Dockerfile");
const BACKENDS: &str = include_str!("backends.Dockerfile");

pub fn packages(environment: &PythonEnvironment) -> String {
    package_steps(environment, "", "${BASE_IMAGE}") + &variable_steps(&environment.variables())
}

/// The steps that install the packages, with more `stages` at the top, and with the last stage on
/// `base`.
pub fn package_steps(environment: &PythonEnvironment, stages: &str, base: &str) -> String {
    let packages = PACKAGES.replace("FROM ${BASE_IMAGE}\n", &format!("FROM {base}\n"));
    let (stage, copy) = if environment.backends.is_empty() {
        ("", "")
    } else {
        (
            BACKENDS,
            "COPY --from=backends /opt/backends /opt/backends\n",
        )
    };
    let unindexed = unpack_steps("unindexed.tar.gz", VENV);
    let check = environment
        .recipe
        .processor
        .as_deref()
        .map(processor_step)
        .unwrap_or_default();
    format!(
        "ARG BASE_IMAGE={}\n\n{stages}{stage}{packages}{check}{unindexed}{copy}",
        environment.recipe.base_image
    )
}

pub fn variable_steps(variables: &BTreeMap<String, String>) -> String {
    variables
        .iter()
        .map(|(name, value)| format!("ENV {name}={}\n", quoted(value)))
        .collect()
}

pub fn workspace_steps(has_files: bool) -> String {
    let files = if has_files {
        unpack_steps("repo.tar.gz", crate::sandbox::WORKSPACE)
    } else {
        String::new()
    };
    format!("\n{files}{WORKSPACE}")
}

/// The steps that unpack an archive. `ADD` would not do, since the builders of some providers
/// upload only what `COPY` names.
pub fn unpack_steps(archive: &str, folder: &str) -> String {
    format!(
        "COPY {archive} /tmp/\nRUN mkdir -p {folder} && tar -xzf /tmp/{archive} -C {folder} \
         --no-same-owner && rm /tmp/{archive}\n"
    )
}

/// The Dockerfile of a task whose workspace and examples each come in two archives.
///
/// The files are unpacked once more in the order of their names. Their times and inodes would else
/// tell which came from the second archive.
pub fn with_own_archives(dockerfile: &str) -> String {
    let mut dockerfile = dockerfile.to_owned();
    for (name, folder) in [
        ("repo", crate::sandbox::WORKSPACE),
        ("examples", super::examples::FOLDER),
    ] {
        let steps = format!(
            "COPY {name}.tar.gz /tmp/\nCOPY {name}-own.tar.gz /tmp/\n\
             RUN mkdir -p /tmp/{name} {folder} && cd /tmp/{name} \\\n \
             && tar -xzf ../{name}.tar.gz --no-same-owner && tar -xzf ../{name}-own.tar.gz --no-same-owner \\\n \
             && find . ! -type d -print0 | LC_ALL=C sort -z | tar -cf ../{name}.tar --null -T - \\\n \
             && tar -xf ../{name}.tar -C {folder} && cd / && rm -r /tmp/{name} /tmp/{name}*.tar*\n"
        );
        dockerfile = dockerfile.replace(&unpack_steps(&format!("{name}.tar.gz"), folder), &steps);
    }
    dockerfile
}

/// A Dockerfile step that fails on another processor. The image would otherwise build, and every
/// solution would fail to import the extension.
fn processor_step(processor: &str) -> String {
    let advice = format!(
        "error: this task holds an extension that is compiled for {processor}; build it on that"
    );
    format!("RUN test \"$(uname -m)\" = {processor} || {{ echo '{advice}' >&2; exit 1; }}\n")
}

fn quoted(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('$', r"\$");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

#[test]
fn the_check_of_the_processor_fails_on_any_other() {
    let run = |processor: &str| {
        let step = processor_step(processor);
        std::process::Command::new("sh")
            .args(["-c", step.trim_start_matches("RUN ")])
            .output()
            .unwrap()
    };
    assert!(run(std::env::consts::ARCH).status.success());
    let refused = run("vax");
    assert!(
        !refused.status.success()
            && String::from_utf8_lossy(&refused.stderr).contains("compiled for vax")
    );
}

#[test]
fn a_value_stays_text() {
    assert_eq!(quoted("a\"$HOME\\\nRUN x"), r#""a\"\$HOME\\ RUN x""#);
}
