//! Which `[sources]` table of `pipeline.toml` applies to a source.

use std::collections::BTreeSet;

use super::Spec;
use crate::config::{Config, Settings};

/// A table under the source's whole spec beats one under its short name.
pub fn settings_for<'a>(config: &'a Config, spec: &Spec) -> &'a Settings {
    table_for(config, spec).map_or(&config.settings, |(_, settings)| settings)
}

/// The settings for a finished task, which knows only the short name of its source.
pub fn settings_for_name<'a>(config: &'a Config, name: &str) -> &'a Settings {
    let is_for_source = |key: &str| {
        key.eq_ignore_ascii_case(name) || Spec::parse(key).is_ok_and(|spec| spec.name() == name)
    };
    let table = config.sources.iter().find(|(key, _)| is_for_source(key));
    table.map_or(&config.settings, |(_, settings)| settings)
}

/// The names of the tables that apply to none of these sources.
pub fn unused_tables<'a>(config: &'a Config, specs: &[&Spec]) -> Vec<&'a str> {
    let used: BTreeSet<_> = specs
        .iter()
        .filter_map(|spec| table_for(config, spec))
        .map(|(name, _)| name)
        .collect();
    let names = config.sources.iter().map(|(name, _)| name);
    names
        .filter(|name| !used.contains(name))
        .map(String::as_str)
        .collect()
}

fn table_for<'a>(config: &'a Config, spec: &Spec) -> Option<&'a (String, Settings)> {
    let by_spec = config
        .sources
        .iter()
        .find(|(key, _)| Spec::parse(key).is_ok_and(|parsed| parsed == *spec));
    by_spec.or_else(|| {
        config
            .sources
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(&spec.name()))
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::{FILE_NAME, Flags, Origin};

    #[test]
    fn a_flag_beats_a_source_which_beats_the_file() {
        let text = "[cut]\nmax_tasks = 2\nmin_lines = 5\nseed = 1\n[sources.six.cut]\n\
                    max_tasks = 3\nseed = 2";
        let mut flags = Flags::default();
        flags.set("cut", "seed", Some(9));
        let config = Config::parse(text, Origin::Named(Path::new(FILE_NAME)), &flags).unwrap();
        let cut = |spec| &settings_for(&config, &Spec::parse(spec).unwrap()).cut;
        assert_eq!(
            (
                cut("pypi:six==1.0").max_tasks,
                cut("pypi:six").min_lines(),
                cut("pypi:six").seed
            ),
            (3, 5, 9)
        );
        assert_eq!(cut("pypi:other").max_tasks, 2);
    }

    #[test]
    fn a_task_finds_the_table_of_its_source_by_its_short_name() {
        let text = "[sources.'pypi:six'.limits]\nmemory_megabytes = 999";
        let config =
            Config::parse(text, Origin::Named(Path::new(FILE_NAME)), &Flags::default()).unwrap();
        assert_eq!(
            settings_for_name(&config, "six").limits.memory_megabytes,
            999
        );
        assert_ne!(
            settings_for_name(&config, "other").limits.memory_megabytes,
            999
        );
    }
}
