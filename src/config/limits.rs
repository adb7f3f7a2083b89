//! The `[limits]` that the user has given, which replace those that a task was mined with.

use super::{Config, DEFAULTS, Flags, Limits};

/// Each limit is `None` where the task keeps its own.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct GivenLimits {
    pub suite_seconds: Option<u32>,
    pub build_seconds: Option<u32>,
    pub memory_megabytes: Option<u32>,
}

impl Config {
    /// The limits of one source that the user has asked for.
    pub fn given_limits(&self, own: Limits) -> GivenLimits {
        // A file that was only found may be a copy of the defaults, which asks for nothing.
        let given = |key, of: fn(Limits) -> u32| {
            let is_given = self.is_named("limits", key) || of(own) != of(Limits::built_in());
            is_given.then(|| of(own))
        };
        GivenLimits {
            suite_seconds: given("suite_seconds", |limits| limits.suite_seconds),
            build_seconds: given("build_seconds", |limits| limits.build_seconds),
            memory_megabytes: given("memory_megabytes", |limits| limits.memory_megabytes),
        }
    }

    /// Whether this limit differs from its default, for all sources or for one.
    pub fn changes_limit(&self, of: fn(Limits) -> u32) -> bool {
        let mut all = self
            .sources
            .iter()
            .map(|(_, settings)| settings)
            .chain([&self.settings]);
        all.any(|settings| of(settings.limits) != of(Limits::built_in()))
    }
}

impl Limits {
    pub fn built_in() -> Self {
        let defaults = DEFAULTS.parse().expect("the built-in settings are TOML");
        Flags::default()
            .over(defaults)
            .expect("the built-in settings are valid")
            .limits
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::Origin;

    #[test]
    fn a_limit_is_given_by_the_file_or_by_the_table_of_its_source() {
        let text =
            "[limits]\nsuite_seconds = 300\n[sources.'pypi:six'.limits]\nmemory_megabytes = 999";
        let config =
            Config::parse(text, Origin::Named(Path::new("my.toml")), &Flags::default()).unwrap();
        let general = GivenLimits {
            suite_seconds: Some(300),
            ..GivenLimits::default()
        };
        assert_eq!(config.given_limits(config.settings.limits), general);
        assert_eq!(
            config.given_limits(config.sources[0].1.limits),
            GivenLimits {
                memory_megabytes: Some(999),
                ..general
            }
        );
        let found = Config::parse(DEFAULTS, Origin::Found, &Flags::default()).unwrap();
        assert_eq!(
            found.given_limits(found.settings.limits),
            GivenLimits::default()
        );
        assert!(
            config.changes_limit(|limits| limits.memory_megabytes)
                && !config.changes_limit(|limits| limits.suite_seconds)
        );
    }
}
