//! Finds the settings that a user has changed, so that one which has no effect can be named.

use toml::Table;

use super::{DEFAULTS, Settings};

/// The sections that shape a task when it is mined. Afterwards the task holds their outcome.
const OF_MINING: [&str; 9] = [
    "environment",
    "cut",
    "tests",
    "gates",
    "statement",
    "package",
    "service",
    "agent",
    "task",
];

impl Settings {
    /// The names of the settings that are not at their default, among those that `is_meant` picks
    /// by section and key.
    pub fn changed(&self, is_meant: impl Fn(&str, &str) -> bool) -> Option<String> {
        let defaults: Table = DEFAULTS.parse().expect("the built-in settings are valid");
        let mut names = Vec::new();
        for (section, values) in &self.table {
            for (key, value) in values.as_table().into_iter().flatten() {
                if is_meant(section, key) && defaults[section].get(key) != Some(value) {
                    names.push(format!("[{section}] {key}"));
                }
            }
        }
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// The changed settings that only `taskmine run` reads.
    pub fn changed_for_mining(&self) -> Option<String> {
        self.changed(|section, key| OF_MINING.contains(&section) && key != "base_image")
    }
}
