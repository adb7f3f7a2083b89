//! A container that waits for commands: no network, a read-only image, and its writable folders in
//! memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error;
use bollard::exec::{StartExecOptions, StartExecResults};
use bollard::models::{ContainerCreateBody, ExecConfig, HostConfig};
use bollard::query_parameters::AttachContainerOptions;
use futures_util::future::{Either, select};
use futures_util::{Stream, StreamExt as _};
use tokio::io::AsyncWriteExt as _;

use super::engine::{Engine, OWNER_LABEL, RUN_LABEL};
use crate::base::process::{Ending, Tail};
use crate::sandbox::host::FOLDERS;

/// What the grader needs to hand the workspace to another user, and to end that user's processes.
const CAPABILITIES: [&str; 6] = [
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "KILL",
    "SETGID",
    "SETUID",
];
/// The engine's socket lies in a folder that only root can enter, since submitted code runs in the
/// same container.
const ENGINE_SOCKET: &str = "/root/docker.sock";
const MAX_PROCESSES: i64 = 2048;
const MAX_RESULT_BYTES: usize = 1 << 30;

pub struct Container {
    engine: Arc<Engine>,
    id: String,
    /// The container ends and is removed when this closes, which it does even if taskmine is
    /// killed.
    lifeline: Option<AttachContainerResults>,
}

#[derive(Clone, PartialEq)]
pub struct Shape {
    pub image: String,
    pub megabytes: u32,
    pub hosts: Vec<String>,
    pub has_engine: bool,
}

pub struct Captured {
    pub ending: Ending,
    pub result: Vec<u8>,
    pub output: String,
}

impl Container {
    pub fn start(engine: &Arc<Engine>, shape: &Shape, run: &str) -> Result<Self> {
        let image = &shape.image;
        let megabytes = shape.megabytes;
        let socket = shape.has_engine.then(|| engine.socket()).transpose()?;
        let words = |words: &[&str]| Some(words.iter().map(ToString::to_string).collect());
        let in_memory = |folder| {
            (
                format!("/{folder}"),
                format!("exec,mode=755,size={megabytes}m"),
            )
        };
        let host_config = HostConfig {
            auto_remove: Some(true),
            network_mode: Some("none".into()),
            extra_hosts: Some(
                shape
                    .hosts
                    .iter()
                    .map(|name| format!("{name}:127.0.0.1"))
                    .collect(),
            ),
            binds: socket.map(|socket| vec![format!("{socket}:{ENGINE_SOCKET}")]),
            readonly_rootfs: Some(true),
            tmpfs: Some(FOLDERS.into_iter().map(in_memory).collect()),
            cap_drop: words(&["ALL"]),
            cap_add: words(&CAPABILITIES),
            security_opt: words(&["no-new-privileges"]),
            // Each process has the memory limit itself. The container gets twice that, for all
            // processes and their files.
            memory: Some(i64::from(megabytes) << 21),
            pids_limit: Some(MAX_PROCESSES),
            ..Default::default()
        };
        let body = ContainerCreateBody {
            image: Some(image.to_owned()),
            hostname: Some("sandbox".into()),
            user: Some("0:0".into()),
            env: shape
                .has_engine
                .then(|| vec![format!("DOCKER_HOST=unix://{ENGINE_SOCKET}")]),
            entrypoint: words(&["/bin/sh", "-c", "read -r line"]),
            attach_stdin: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            labels: Some(HashMap::from([
                (OWNER_LABEL.into(), engine.owner.clone()),
                (RUN_LABEL.into(), run.into()),
            ])),
            host_config: Some(host_config),
            ..Default::default()
        };
        // This call must not be interrupted: the container would be made, and its id lost.
        let created = engine
            .runtime
            .block_on(engine.api.create_container(None, body))
            .map_err(|error| engine.failure(&error))?;
        let mut container = Self {
            engine: Arc::clone(engine),
            id: created.id,
            lifeline: None,
        };
        let options = AttachContainerOptions {
            stdin: true,
            stdout: true,
            stream: true,
            ..Default::default()
        };
        container.lifeline =
            Some(engine.call(engine.api.attach_container(&container.id, Some(options)))?);
        engine.call(engine.api.start_container(&container.id, None))?;
        Ok(container)
    }

    /// Runs a command as root on `input`. Its standard output is the result, and its standard error
    /// the output.
    pub fn capture(
        &self,
        command: &[&str],
        variables: Vec<String>,
        input: Vec<u8>,
        seconds: u32,
    ) -> Result<Captured> {
        let cmd = Some(command.iter().map(ToString::to_string).collect());
        let mut result = Vec::new();
        let mut output = Tail::default();
        let take = |part: LogOutput| match part {
            LogOutput::StdErr { message } => output.push(&message),
            other if result.len() < MAX_RESULT_BYTES => result.extend(other.into_bytes()),
            _ => {}
        };
        let config = ExecConfig {
            cmd,
            env: Some(variables),
            ..Default::default()
        };
        let ending = self.exec(config, futures_util::stream::iter([input]), take, seconds)?;
        Ok(Captured {
            ending,
            result,
            output: output.text(),
        })
    }

    /// After a time-out the command still runs, until the container is dropped.
    pub fn exec(
        &self,
        config: ExecConfig,
        feed: impl Stream<Item = Vec<u8>>,
        mut take: impl FnMut(LogOutput),
        seconds: u32,
    ) -> Result<Ending> {
        let api = &self.engine.api;
        let attached = Some(true);
        let options = StartExecOptions {
            tty: config.tty == Some(true),
            ..Default::default()
        };
        let config = ExecConfig {
            attach_stdin: attached,
            attach_stdout: attached,
            attach_stderr: attached,
            ..config
        };
        let lost = || Error::DockerStreamError {
            error: "it lost a running command".into(),
        };
        let work = async {
            let id = api.create_exec(&self.id, config).await?.id;
            let StartExecResults::Attached {
                mut output,
                mut input,
            } = api.start_exec(&id, Some(options)).await?
            else {
                return Err(lost());
            };
            let write = async {
                let mut feed = std::pin::pin!(feed);
                // A command need not read all of its input.
                while let Some(block) = feed.next().await {
                    input.write_all(&block).await.ok()?;
                }
                input.shutdown().await.ok()
            };
            let read = async {
                while let Some(part) = output.next().await {
                    take(part?);
                }
                Ok::<_, Error>(())
            };
            match select(std::pin::pin!(read), std::pin::pin!(write)).await {
                Either::Left((done, _)) => done?,
                Either::Right((_, read)) => read.await?,
            }
            loop {
                let state = api.inspect_exec(&id).await?;
                if state.running != Some(true) {
                    return state
                        .exit_code
                        .and_then(|code| code.try_into().ok())
                        .ok_or_else(lost);
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        match self.engine.wait(work, seconds)? {
            Some(ended) => ended
                .map(Ending::Exited)
                .map_err(|error| self.engine.failure(&error)),
            None => Ok(Ending::TimedOut),
        }
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.engine.remove_container(&self.id);
    }
}
