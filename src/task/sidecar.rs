//! The container that a harness starts beside the builder of an `agent` task, with the client and
//! the practice API.

use anyhow::Result;
use serde_json::json;

use crate::base::tree::Tree;

pub const FOLDER: &str = "environment/office/";
const PORT: u16 = 8700;
/// The variables by which a harness names the model server.
pub const MODEL_VARIABLES: [&str; 3] = [
    "TASKMINE_MODEL_URL",
    "TASKMINE_MODEL_KEY",
    "TASKMINE_MODEL_NAME",
];

/// The files that a task's folder needs for its sidecar.
pub fn files(sidecar: &Tree, base_image: &str, uses_models: bool) -> Result<Tree> {
    let mut files = Tree::default();
    files.graft(FOLDER, sidecar);
    let dockerfile = format!(
        "ARG BASE_IMAGE={base_image}\nFROM ${{BASE_IMAGE}}\nCOPY . /office\nWORKDIR /office\n\
         USER 65534\nCMD [\"python3\", \"-B\", \"-m\", \"taskmine_business\", \"{PORT}\"]\n"
    );
    files.put(format!("{FOLDER}Dockerfile"), dockerfile);
    let passed: Vec<_> = MODEL_VARIABLES
        .iter()
        .filter(|_| uses_models)
        .map(|name| format!("{name}=${{{name}:-}}"))
        .collect();
    let probe = format!("import socket; socket.create_connection(('127.0.0.1', {PORT}))");
    let compose = json!({"services": {
        "main": {"environment": {"BUSINESS_URL": format!("http://127.0.0.1:{PORT}")}},
        // The sidecar shares the builder's loopback, so it is in reach under any network policy.
        "office": {
            "build": "./office", "network_mode": "service:main", "environment": passed, "stop_grace_period": "0s",
            "healthcheck": {"test": ["CMD", "python3", "-c", probe], "interval": "2s", "retries": 60},
        },
    }});
    files.put(
        "environment/docker-compose.yaml",
        serde_norway::to_string(&compose)?,
    );
    Ok(files)
}
