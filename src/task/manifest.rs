//! `task.toml`, which tells Harbor how to run the task.

use anyhow::{Context as _, Result};
use toml::{Table, Value};

use super::{Evidence, Task, damaged, office};
use crate::config::{AgentNetwork, Settings};
use crate::tree::Tree;

const MANIFEST: &str = "task.toml";

/// Compares the agent's files with the image's own record of them, whatever it committed, ignored or configured.
/// `git add` would leave out the files of a nested repository, or fail on it.
const COLLECT: &str = "mkdir -p /logs/artifacts && cd /testbed \
    && export GIT_DIR=/opt/base.git GIT_WORK_TREE=/testbed GIT_INDEX_FILE=\"$(mktemp -u)\" \
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
    && find . '(' -name .git -o -name __pycache__ -o -name .pytest_cache ')' -prune \
    -o '(' -type f -o -type l ')' -print0 | git update-index --add -z --stdin \
    && git diff --cached --binary --no-renames --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ \
    \"$(git rev-list --max-parents=0 main)\" > /logs/artifacts/model.patch";

pub fn render(evidence: &Evidence, settings: &Settings, verifier_seconds: u32) -> Result<String> {
    let Evidence { id, kind, language, title, source, .. } = evidence.clone();
    let (name, spec, license) = (format!("taskmine/{id}"), source.spec, source.license);
    let (agent_seconds, limits) = (settings.task.agent_seconds, settings.limits);
    let memory = limits.memory_megabytes;
    let mut manifest = toml::toml! {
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
    let own = section(&mut manifest, "metadata").and_then(|metadata| section(metadata, "taskmine"))?;
    own.extend(evidence.service.iter().map(|it| ("servers".to_owned(), it.servers.clone().into())));
    own.extend((!evidence.requires.is_empty()).then(|| ("requires".to_owned(), evidence.requires.clone().into())));
    restrict_network(&mut manifest, settings)?;
    if evidence.agent.as_ref().is_some_and(|it| !it.models.is_empty()) {
        let verifier = section(&mut manifest, "verifier")?;
        let passed = office::MODEL_VARIABLES.map(|it| (it.to_owned(), format!("${{{it}:-}}").into()));
        verifier.insert("env".into(), Table::from_iter(passed).into());
        verifier.remove("network_mode");
    }
    Ok(toml::to_string(&manifest)?)
}

impl Task {
    /// Every file of the folder, with a manifest that names a built image.
    pub fn folder_on_image(&self, image: &str) -> Result<Tree> {
        let (mut manifest, mut files) = (self.manifest()?, self.folder()?);
        section(&mut manifest, "environment").map_err(damaged)?.insert("docker_image".into(), image.into());
        files.put(MANIFEST, toml::to_string(&manifest)?);
        Ok(files)
    }

    /// The time that a harness gives the `agent` or the `verifier`.
    pub fn seconds_for(&self, phase: &str) -> Result<u32> {
        let manifest = self.manifest()?;
        let limit = manifest.get(phase).and_then(|phase| phase.get("timeout_sec"));
        let seconds = limit.and_then(|limit| limit.as_float().or(limit.as_integer().map(|whole| whole as f64)));
        let seconds = seconds.with_context(|| format!("{MANIFEST} has no [{phase}] timeout_sec")).map_err(damaged)?;
        Ok(seconds.ceil() as u32)
    }

    fn manifest(&self) -> Result<Table> {
        let parsed = crate::text::decode(self.file(MANIFEST)?).parse::<Table>();
        parsed.map_err(|error| damaged(anyhow::anyhow!("{MANIFEST}: {}", error.message())))
    }
}

/// Sets the policies of the phases and not of `[environment]`, since Harbor installs most agents over the network.
fn restrict_network(manifest: &mut Table, settings: &Settings) -> Result<()> {
    let hosts = settings.task.allowed_hosts.clone();
    let policy = match settings.task.agent_network {
        // Any policy, even the verifier's, would tie the task to engines that can run Harbor's egress filter.
        AgentNetwork::Open => return Ok(()),
        AgentNetwork::Closed => toml::toml! { network_mode = "no-network" },
        AgentNetwork::Allowlist => toml::toml! {
            network_mode = "allowlist"
            allowed_hosts = hosts
        },
    };
    section(manifest, "agent")?.extend(policy);
    // Or the submitted code could download the original while it is graded.
    section(manifest, "verifier")?.insert("network_mode".into(), "no-network".into());
    Ok(())
}

fn section<'a>(manifest: &'a mut Table, name: &str) -> Result<&'a mut Table> {
    manifest.get_mut(name).and_then(Value::as_table_mut).with_context(|| format!("{MANIFEST} has no [{name}]"))
}
