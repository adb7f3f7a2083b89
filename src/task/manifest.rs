//! `task.toml`, which tells Harbor how to run the task.

use anyhow::{Context as _, Result};
use toml::{Table, Value};

use super::{Evidence, Task, damaged, sidecar};
use crate::base::tree::Tree;
use crate::config::{AgentNetwork, Settings};
use crate::task::MANIFEST;

/// Harbor opens the network again before it collects, so what the agent left running is stopped
/// first. Killing it would end the container. A shell without a parent was started from outside, so
/// no process here is the harness's.
const FREEZE: &str = r#"if [ "$PPID" = 0 ]; then kill -s STOP -- -1; fi"#;

/// Compares the agent's files with the image's own record of them, whatever it committed, ignored
/// or configured. `git add` would leave out the files of a nested repository, or fail on it.
const COLLECT: &str = "mkdir -p /logs/artifacts && cd /testbed && export GIT_DIR=/opt/base.git \
     GIT_WORK_TREE=/testbed GIT_INDEX_FILE=\"$(mktemp -u)\" GIT_CONFIG_GLOBAL=/dev/null \
     GIT_CONFIG_NOSYSTEM=1 && find . '(' -name .git -o -name __pycache__ -o -name .pytest_cache \
     ')' -prune -o '(' -type f -o -type l ')' -print0 | git update-index --add -z --stdin && git \
     diff --cached --binary --no-renames --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ \
     \"$(git rev-list --max-parents=0 main)\" > /logs/artifacts/model.patch";

pub fn render(evidence: &Evidence, settings: &Settings, verifier_seconds: u32) -> Result<String> {
    let Evidence {
        id,
        kind,
        language,
        title,
        source,
        ..
    } = evidence.clone();
    let name = format!("taskmine/{id}");
    let spec = source.spec;
    let license = source.license;
    let agent_seconds = settings.task.agent_seconds;
    let limits = settings.limits;
    // The setting is for each process. This is for all of them and the agent, as in the Docker
    // sandbox.
    let memory = limits.memory_megabytes.saturating_mul(2);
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
        memory_mb = memory
        workdir = "/testbed"

        [verifier]
        timeout_sec = verifier_seconds
        environment_mode = "separate"
    };
    let own =
        section(&mut manifest, "metadata").and_then(|metadata| section(metadata, "taskmine"))?;
    if let Some(service) = &evidence.service {
        own.insert("servers".into(), service.servers.clone().into());
    }
    if !evidence.requires.is_empty() {
        own.insert("requires".into(), evidence.requires.clone().into());
    }
    if let Some(&cpus) = settings.task.cpus.given() {
        section(&mut manifest, "environment")?.insert("cpus".into(), cpus.into());
    }
    set_collect_hook(&mut manifest)?;
    set_network(
        &mut manifest,
        settings.task.agent_network,
        &settings.task.allowed_hosts,
    )?;
    if evidence.uses_models() {
        let verifier = section(&mut manifest, "verifier")?;
        let passed =
            sidecar::MODEL_VARIABLES.map(|name| (name.to_owned(), format!("${{{name}:-}}").into()));
        verifier.insert("env".into(), Table::from_iter(passed).into());
    }
    Ok(toml::to_string(&manifest)?)
}

impl Task {
    /// Every file of the folder, with a manifest that names a built image.
    pub fn folder_on_image(&self, image: &str) -> Result<Tree> {
        let mut manifest = self.manifest()?;
        let mut files = self.folder()?;
        section(&mut manifest, "environment")
            .map_err(damaged)?
            .insert("docker_image".into(), image.into());
        files.put(MANIFEST, toml::to_string(&manifest)?);
        Ok(files)
    }

    pub(super) fn set_agent_network(&mut self, network: AgentNetwork) -> Result<()> {
        let mut manifest = self.manifest()?;
        set_network(&mut manifest, network, &[]).map_err(damaged)?;
        // Closing the network takes the hook that stops the agent's processes, which older tasks
        // lack.
        set_collect_hook(&mut manifest).map_err(damaged)?;
        self.files.put(MANIFEST, toml::to_string(&manifest)?);
        self.evidence.agent_network = network;
        Ok(())
    }

    /// The time that a harness gives the `agent` or the `verifier`.
    pub fn seconds_for(&self, phase: &str) -> Result<u32> {
        let manifest = self.manifest()?;
        let limit = manifest
            .get(phase)
            .and_then(|phase| phase.get("timeout_sec"));
        let seconds = limit.and_then(|limit| {
            limit
                .as_float()
                .or(limit.as_integer().map(|whole| whole as f64))
        });
        let seconds = seconds
            .with_context(|| format!("{MANIFEST} has no [{phase}] timeout_sec"))
            .map_err(damaged)?;
        Ok(seconds.ceil() as u32)
    }

    fn manifest(&self) -> Result<Table> {
        let parsed = super::decode(MANIFEST, self.file(MANIFEST)?)?.parse::<Table>();
        parsed.map_err(|error| damaged(anyhow::anyhow!("{MANIFEST}: {}", error.message())))
    }
}

fn set_collect_hook(manifest: &mut Table) -> Result<()> {
    let command = format!("{FREEZE}; {COLLECT}");
    let hook = toml::toml! { command = command };
    section(manifest, "verifier")?.insert("collect".into(), Value::Array(vec![hook.into()]));
    Ok(())
}

/// Replaces every policy that the manifest has.
fn set_network(
    manifest: &mut Table,
    network: AgentNetwork,
    allowed_hosts: &[String],
) -> Result<()> {
    const NONE: Option<&str> = Some("no-network");
    // The verifier is closed with the agent, or the submitted code could download the original
    // while it is graded.
    let (environment, agent, verifier) = match network {
        // Any policy, even the verifier's, would tie the task to engines that can run Harbor's
        // egress filter.
        AgentNetwork::Open => (None, None, None),
        // Harbor installs most agents over the network of `[environment]`.
        AgentNetwork::Closed => (None, NONE, NONE),
        AgentNetwork::Allowlist => (None, Some("allowlist"), NONE),
        AgentNetwork::Offline => (NONE, NONE, NONE),
    };
    for (name, mode) in [
        ("environment", environment),
        ("agent", agent),
        ("verifier", verifier),
    ] {
        let phase = section(manifest, name)?;
        phase.remove("allowed_hosts");
        phase.remove("network_mode");
        if let Some(mode) = mode {
            phase.insert("network_mode".into(), mode.into());
        }
    }
    if network == AgentNetwork::Allowlist {
        section(manifest, "agent")?.insert("allowed_hosts".into(), allowed_hosts.to_vec().into());
    }
    Ok(())
}

fn section<'a>(manifest: &'a mut Table, name: &str) -> Result<&'a mut Table> {
    manifest
        .get_mut(name)
        .and_then(Value::as_table_mut)
        .with_context(|| format!("{MANIFEST} has no [{name}]"))
}
