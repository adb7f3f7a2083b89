//! Finds the engine that the user's `docker` command talks to, since that is the one which a
//! harness uses.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::{process, text};

const USUAL_SOCKET: &str = "/var/run/docker.sock";
const CONTEXT_SECONDS: u32 = 20;

pub fn find() -> Result<String> {
    if let Some(host) = variable("DOCKER_HOST") {
        return Ok(host);
    }
    if let Some(host) = of_context()? {
        return Ok(host);
    }
    let socket = known_sockets(variable)
        .into_iter()
        .find(|socket| Path::new(socket).exists());
    Ok(format!(
        "unix://{}",
        socket.as_deref().unwrap_or(USUAL_SOCKET)
    ))
}

/// The address of Docker's current context, unless that is the default one.
fn of_context() -> Result<Option<String>> {
    let Some(program) = process::find("docker") else {
        return Ok(None);
    };
    let mut command = Command::new(program);
    command.args([
        "context",
        "inspect",
        "--format",
        "context {{.Name}} {{.Endpoints.docker.Host}}",
    ]);
    let ran = process::run(command, CONTEXT_SECONDS)?;
    // Podman can stand in for the command, and has no contexts.
    if !ran.ending.is_success() && variable("DOCKER_CONTEXT").is_some() {
        let cause = text::last_lines(&ran.output, 1);
        fail!(
            Machine,
            "DOCKER_CONTEXT cannot be used ({cause}); correct it, or set DOCKER_HOST"
        );
    }
    let context = pattern!(r"(?m)^context (\S+) (\w+://.+)$").captures(&ran.output);
    Ok(context
        .filter(|found| &found[1] != "default")
        .map(|found| found[2].to_owned()))
}

/// The system's, a rootless engine's, Docker Desktop's and Podman's.
fn known_sockets(variable: fn(&str) -> Option<String>) -> Vec<String> {
    let below = |name: &str, path: &str| variable(name).map(|folder| format!("{folder}/{path}"));
    let sockets = [
        Some(USUAL_SOCKET.to_owned()),
        below("XDG_RUNTIME_DIR", "docker.sock"),
        below("HOME", ".docker/run/docker.sock"),
        below("XDG_RUNTIME_DIR", "podman/podman.sock"),
    ];
    sockets.into_iter().flatten().collect()
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[test]
fn podmans_socket_is_tried_after_dockers() {
    let sockets =
        known_sockets(|name| (name == "XDG_RUNTIME_DIR").then(|| "/run/user/7".to_owned()));
    assert_eq!(
        sockets,
        [
            USUAL_SOCKET,
            "/run/user/7/docker.sock",
            "/run/user/7/podman/podman.sock"
        ]
    );
}
