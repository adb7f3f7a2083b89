//! The Dockerfile. Its first part is the same for all tasks of a source, so their images share those layers.

use super::PythonEnvironment;
use crate::sandbox::Environment as _;
use crate::text::pattern;

pub const WORKSPACE: &str = include_str!("workspace.Dockerfile");
const PACKAGES: &str = include_str!("packages.Dockerfile");

/// The official image of a Python version, or what the setting names instead.
pub fn base_image(setting: Option<&str>, python: &str) -> String {
    setting.unwrap_or("python:{python}").replace("{python}", python)
}

pub fn is_image_name(name: &str) -> bool {
    pattern!(r"^[A-Za-z0-9][A-Za-z0-9_./:@-]*$").is_match(name)
}

pub fn packages(environment: &PythonEnvironment) -> String {
    let variables = environment.variables();
    let lines = variables.iter().map(|(name, value)| format!("ENV {name}={}\n", quoted(value)));
    format!("ARG BASE_IMAGE={}\n\n{PACKAGES}{}", environment.recipe.base_image, lines.collect::<String>())
}

fn quoted(value: &str) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

#[test]
fn a_value_stays_text() {
    assert_eq!(quoted("a\"$HOME\\\nRUN x"), r#""a\"\$HOME\\ RUN x""#);
}
