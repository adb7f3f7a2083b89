//! `task.toml`, which tells Harbor how to run the task.

use anyhow::Result;

use super::Evidence;
use crate::config::Settings;
use crate::language::python::probe::SPARE_SECONDS;

/// Compares the agent's files with the image's own record of them, whatever it committed or ignored.
const COLLECT: &str = "mkdir -p /logs/artifacts && cd /testbed \
    && export GIT_DIR=/opt/base.git GIT_WORK_TREE=/testbed GIT_INDEX_FILE=\"$(mktemp -u)\" \
    && git add -A -f -- . ':(exclude,glob)**/__pycache__/**' ':(exclude,glob)**/.pytest_cache/**' \
    && git diff --cached --binary --no-renames --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ \
    \"$(git rev-list --max-parents=0 main)\" > /logs/artifacts/model.patch";

pub fn render(evidence: &Evidence, settings: &Settings) -> Result<String> {
    let Evidence { id, kind, language, title, source, .. } = evidence.clone();
    let (name, spec, license) = (format!("taskmine/{id}"), source.spec, source.license);
    let (agent_seconds, limits) = (settings.task.agent_seconds, settings.limits);
    let verifier_seconds = limits.suite_seconds.saturating_add(SPARE_SECONDS);
    let memory = limits.memory_megabytes;
    let manifest = toml::toml! {
        schema_version = "1.4"

        [task]
        name = name
        description = title

        [metadata.taskmine]
        kind = kind
        language = language
        source = spec
        license = license

        [agent]
        timeout_sec = agent_seconds

        [environment]
        build_timeout_sec = 1800
        cpus = 1
        memory_mb = memory
        workdir = "/testbed"

        [verifier]
        timeout_sec = verifier_seconds
        environment_mode = "separate"

        [[verifier.collect]]
        command = COLLECT
    };
    Ok(toml::to_string(&manifest)?)
}
