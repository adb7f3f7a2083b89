//! What a `pipeline.toml` may not set when it only lies in the current folder. A clone or an agent
//! may have put it there.

use std::collections::BTreeSet;
use std::path::Path;

use toml::{Table, Value};

use super::{FILE_NAME, Flags};

/// The settings that would turn the user's machine, keys or code against them.
const NEVER: [(&str, &str, Risk); 8] = [
    ("run", "sandbox", Risk::Is("none")),
    ("model", "name", Risk::Changed),
    ("model", "url", Risk::Changed),
    ("model", "max_tokens", Risk::Raised),
    ("docker", "build_network", Risk::Changed),
    // An image's programs run in builds, which have the network and the address of the user's
    // index.
    ("environment", "base_image", Risk::Changed),
    ("service", "base_images", Risk::Changed),
    ("limits", "memory_megabytes", Risk::Raised),
];

/// The settings with which a source would give itself, or the agents that work on it, more room.
const NOT_IN_A_SOURCE: [(&str, &str, Risk); 11] = [
    ("source", "origin", Risk::Changed),
    ("agent", "seed", Risk::Changed),
    ("task", "agent_network", Risk::Is("open")),
    ("task", "agent_network", Risk::Is("allowlist")),
    ("task", "allowed_hosts", Risk::Changed),
    ("limits", "suite_seconds", Risk::Raised),
    ("limits", "test_seconds", Risk::Raised),
    ("limits", "build_seconds", Risk::Raised),
    ("service", "start_seconds", Risk::Raised),
    ("source", "max_megabytes", Risk::Raised),
    ("source", "max_files", Risk::Raised),
];

/// Where the settings come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin<'a> {
    Defaults,
    Named(&'a Path),
    Found,
    /// The file was found in a folder that is being mined, or in its checkout.
    FoundInSource,
}

/// Which values of a setting weaken safety.
enum Risk {
    Is(&'static str),
    Changed,
    Raised,
}

/// Whether the file in the current folder lies within `folder`.
pub fn is_found_in(folder: &Path) -> bool {
    match (Path::new(".").canonicalize(), folder.canonicalize()) {
        (Ok(current), Ok(folder)) => current.starts_with(folder),
        _ => false,
    }
}

/// Whether the file in the current folder may have come with this source: it lies within it, or in
/// the same checkout.
pub fn is_found_with(source: &Path) -> bool {
    let checkout = |folder: &Path| {
        let folder = folder.canonicalize().ok()?;
        folder
            .ancestors()
            .find(|top| top.join(".git").exists())
            .map(Path::to_owned)
    };
    is_found_in(source) || checkout(source).is_some_and(|top| checkout(Path::new(".")) == Some(top))
}

impl<'a> Origin<'a> {
    pub fn find(named: Option<&'a Path>) -> Self {
        match named {
            Some(file) => Self::Named(file),
            None if Path::new(FILE_NAME).exists() => Self::Found,
            None => Self::Defaults,
        }
    }

    /// Takes out of `settings` what a file of this origin may not set, and names it. What a flag
    /// beats does no harm.
    pub(super) fn withhold(
        self,
        settings: &mut Table,
        defaults: &Table,
        flags: &Flags,
    ) -> BTreeSet<String> {
        let rules: Vec<_> = match self {
            Self::Defaults | Self::Named(_) => Vec::new(),
            Self::Found => NEVER.iter().collect(),
            Self::FoundInSource => NEVER.iter().chain(&NOT_IN_A_SOURCE).collect(),
        };
        let mut withheld = BTreeSet::new();
        for (section, key, risk) in rules {
            let Some(values) = settings.get_mut(*section).and_then(Value::as_table_mut) else {
                continue;
            };
            let is_risky = values
                .get(*key)
                .is_some_and(|value| risk.is_in(value, &defaults[*section][*key]));
            let has_flag = flags
                .0
                .get(*section)
                .is_some_and(|flags| flags.get(*key).is_some());
            if is_risky && !has_flag {
                values.remove(*key);
                withheld.insert(format!("[{section}] {key}"));
            }
        }
        withheld
    }
}

impl Risk {
    fn is_in(&self, value: &Value, default: &Value) -> bool {
        match self {
            Self::Is(risky) => value.as_str() == Some(risky),
            Self::Changed => value != default,
            Self::Raised => value.as_integer() > default.as_integer(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, DEFAULTS};

    fn config(text: &str, origin: Origin) -> Config {
        Config::parse(text, origin, &Flags::default()).unwrap()
    }

    #[test]
    fn a_found_file_leaves_each_risky_setting_at_its_default_and_a_named_one_does_not() {
        let defaults = config("", Origin::Defaults).settings.table;
        for text in [
            "[Run]\nSANDBOX = ' None '",
            "model.name = 'm'",
            "model.url = 'http://127.0.0.1:1'",
            "model.max_tokens = 9000000",
            "docker.build-network = 'host'",
            "environment.base_image = 'other'",
            "service.base_images = ['other']",
            "limits.memory_megabytes = 99999",
        ] {
            let found = config(text, Origin::Found);
            assert!(
                found
                    .complaint()
                    .unwrap()
                    .contains("--config pipeline.toml"),
                "{text}"
            );
            assert_eq!(found.settings.table, defaults, "{text}");
            assert_ne!(
                config(text, Origin::Named(Path::new("any"))).settings.table,
                defaults,
                "{text}"
            );
        }
    }

    #[test]
    fn the_table_of_one_source_is_no_way_round() {
        let found = config("sources.a.environment.base_image = 'other'", Origin::Found);
        assert!(
            found
                .complaint()
                .unwrap()
                .contains("[environment] base_image")
        );
        assert_eq!(found.sources[0].1.environment.base_image.given(), None);
    }

    #[test]
    fn a_source_cannot_give_itself_more_room_but_the_user_can() {
        for text in [
            "limits.suite_seconds = 9999",
            "source.max_files = 999999",
            "task.agent_network = 'open'",
            "task.agent_network = 'allowlist'\ntask.allowed_hosts = ['example.org']",
        ] {
            assert!(
                config(text, Origin::FoundInSource).complaint().is_some(),
                "{text}"
            );
            assert_eq!(config(text, Origin::Found).complaint(), None, "{text}");
        }
    }

    #[test]
    fn safe_values_and_those_that_a_flag_beats_are_no_reason_to_complain() {
        for text in [
            DEFAULTS,
            "run.sandbox = 'docker'\nlimits.memory_megabytes = 512\nlimits.suite_seconds = 5",
        ] {
            assert_eq!(config(text, Origin::FoundInSource).complaint(), None);
        }
        let mut flags = Flags::default();
        flags.set("run", "sandbox", Some("bubblewrap"));
        assert_eq!(
            Config::parse("run.sandbox = 'none'", Origin::Found, &flags)
                .unwrap()
                .complaint(),
            None
        );
    }
}
