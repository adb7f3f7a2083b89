//! Names the `[limits]` that a command has no use for, so that none is ignored in silence.

use super::output::warn;
use crate::config::Config;

/// Warns of the settings that `grade`, `score` and `verify` do not read.
pub fn name_unused_in_grading(config: &Config) {
    name_test_seconds(config);
    if config.changes_limit(|limits| limits.build_seconds) {
        warn!(
            "note: outside of mining, [limits] build_seconds applies only to the build of a service"
        );
    }
}

pub fn name_unused_in_exec(config: &Config) {
    name_test_seconds(config);
    if config.changes_limit(|limits| limits.suite_seconds) {
        warn!("note: [limits] suite_seconds does not limit `exec`; --timeout does");
    }
    if config.changes_limit(|limits| limits.build_seconds) {
        warn!("note: [limits] build_seconds does not limit `exec`; --timeout does");
    }
}

fn name_test_seconds(config: &Config) {
    if config.changes_limit(|limits| limits.test_seconds) {
        warn!("note: [limits] test_seconds applies only to mining");
    }
}
