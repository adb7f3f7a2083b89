//! Terminal-Bench task folders, which build their own images.

use anyhow::Result;

use super::{Limits, Target, Writer, quote, relay};
use crate::base::fault::fail;
use crate::base::tree::{Mode, Tree};
use crate::config::AgentNetwork;
use crate::task::{Evidence, Task};

pub struct TerminalBench;

const TMUX: &str = r"
# Terminal-Bench drives the agent and the tests through tmux.
RUN command -v tmux \
 || (apt-get update && apt-get install -y --no-install-recommends tmux && rm -rf /var/lib/apt/lists/*)
";
const COMPOSE: &str = r#"services:
  client:
    build:
      context: .
      network: ${TASKMINE_BUILD_NETWORK:-default}
    image: ${T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME}
    container_name: ${T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME}
    command: ["sleep", "infinity"]
    init: true
    environment:
      - TEST_DIR=${T_BENCH_TEST_DIR}
    volumes:
      - ${T_BENCH_TASK_LOGS_PATH}:${T_BENCH_CONTAINER_LOGS_PATH}
      - ${T_BENCH_TASK_AGENT_LOGS_PATH}:${T_BENCH_CONTAINER_AGENT_LOGS_PATH}
"#;

impl Writer for TerminalBench {
    type Entry = Tree;

    fn prepare(&self, task: &Task, _: &Target) -> Result<Self::Entry> {
        relay::refuse_unfit(task)?;
        let network = match task.evidence.agent_network {
            AgentNetwork::Open => "bridge",
            AgentNetwork::Closed | AgentNetwork::Offline => "none",
            AgentNetwork::Allowlist => {
                fail!(
                    Unsuitable,
                    "Terminal-Bench has no allow-list for the network; add --agent-network closed"
                )
            }
        };
        let manifest = serde_norway::to_string(&serde_json::json!({
            "instruction": task.statement()?,
            "difficulty": "unknown",
            "tags": [task.evidence.kind, task.evidence.language],
            "parser_name": "pytest",
            "max_agent_timeout_sec": task.seconds_for("agent")?,
            "max_test_timeout_sec": task.seconds_for("verifier")?,
            "disable_asciinema": true,
        }))?;
        let apply = quote::piped(
            task.solution()?,
            "git -C /testbed apply --whitespace=nowarn -",
        );
        let mut files = task.blueprint(None)?.context;
        files.put(
            "Dockerfile",
            files.text("Dockerfile").unwrap_or_default() + TMUX,
        );
        files.put(
            "docker-compose.yaml",
            format!("{COMPOSE}    network_mode: {network}\n"),
        );
        files.put("task.yaml", manifest);
        files.put("NOTICE", task.notice()?);
        files.insert(
            "solution.sh",
            Mode::Executable,
            format!("#!/bin/bash\n{apply}"),
        );
        files.insert(
            "run-tests.sh",
            Mode::Executable,
            format!("#!/bin/bash\nexec {}\n", relay::COMMAND),
        );
        // The parser drops a test's file name and reads a wrapped screen, so it gets one line for
        // the whole task.
        files.graft("tests/", &relay::files(task, &[]));
        Ok(files)
    }

    fn add(&mut self, task: &Evidence, files: Self::Entry, target: &Target) -> Result<()> {
        files.write(&target.root.join("tasks").join(&task.id))
    }

    fn finish(self, _: &Target) -> Result<String> {
        Ok(
            "# Tasks for Terminal-Bench\n\nIn this folder, with terminal-bench 0.2:\n\n```sh\n\
             tb run --dataset-path tasks --agent oracle --no-upload-results\n```\n\n\
             A trial reports one result. Its `sessions/verifier/verdict.json` names the tests \
             that failed.\nWhere only the host's network reaches the package index, set \
             `TASKMINE_BUILD_NETWORK=host`.\n"
                .into(),
        )
    }

    fn limits(&self) -> Limits {
        Limits {
            always: &[
                "Terminal-Bench grades inside the agent's container, where an agent can change \
                 Python or the grader.",
            ],
            restricted_network: Some(
                "A closed container has no network at all, so only agents that run outside it \
                 work, such as Terminus and the oracle. \
                 Those that are installed in it need `--agent-network open`.",
            ),
            lacks_partial_reward: true,
        }
    }
}
