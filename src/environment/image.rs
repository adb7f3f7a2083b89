//! The Dockerfile. Its first part is the same for all tasks of a source, so their images share those layers.

use std::collections::BTreeMap;

use super::PythonEnvironment;
use crate::sandbox::Environment as _;
use crate::text::pattern;

const WORKSPACE: &str = include_str!("workspace.Dockerfile");
const PACKAGES: &str = include_str!("packages.Dockerfile");
const BACKENDS: &str = include_str!("backends.Dockerfile");

/// The official image of a Python version, or what the setting names instead.
pub fn base_image(setting: Option<&str>, python: &str) -> String {
    setting.unwrap_or("python:{python}").replace("{python}", python)
}

pub fn is_image_name(name: &str) -> bool {
    pattern!(r"^[A-Za-z0-9][A-Za-z0-9_./:@-]*$").is_match(name)
}

pub fn packages(environment: &PythonEnvironment) -> String {
    package_steps(environment, "", "${BASE_IMAGE}") + &variable_steps(&environment.variables())
}

/// With more `stages` at the top, and with the last stage on `base`.
pub fn package_steps(environment: &PythonEnvironment, stages: &str, base: &str) -> String {
    let packages = PACKAGES.replace("FROM ${BASE_IMAGE}\n", &format!("FROM {base}\n"));
    let (stage, copy) = match environment.backends.is_empty() {
        true => ("", ""),
        false => (BACKENDS, "COPY --from=backends /opt/backends /opt/backends\n"),
    };
    format!("ARG BASE_IMAGE={}\n\n{stages}{stage}{packages}{copy}", environment.recipe.base_image)
}

pub fn variable_steps(variables: &BTreeMap<String, String>) -> String {
    variables.iter().map(|(name, value)| format!("ENV {name}={}\n", quoted(value))).collect()
}

pub fn workspace_steps(has_files: bool) -> String {
    WORKSPACE.split_inclusive('\n').filter(|line| has_files || !line.starts_with("ADD ")).collect()
}

fn quoted(value: &str) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

#[test]
fn a_value_stays_text() {
    assert_eq!(quoted("a\"$HOME\\\nRUN x"), r#""a\"\$HOME\\ RUN x""#);
}
