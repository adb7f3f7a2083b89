//! Talks to `runtime/scripts/shell.py`, which runs an episode's actions in its sandbox.

use std::io::{BufRead as _, BufReader, PipeReader, PipeWriter, Read as _, Write as _};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::base::fault::{Blame, fail};
use crate::base::size_limits::Limits;
use crate::base::sync::Hold as _;
use crate::base::tree::Tree;
use crate::sandbox::{Job, runtime};
use crate::source;

/// How long the shell gets to end by itself.
pub const GRACE: Duration = Duration::from_secs(1);
const WORKSPACE_LIMITS: Limits = Limits {
    max_bytes: 256 << 20,
    max_files: 200_000,
};
const MAX_REPLY_BYTES: u64 = 1 << 30;
/// The files are read inside, where a link that a process swaps in leads to nothing of the host's.
const PACK: &str = "find . '(' -name .git -o -name __pycache__ -o -name .pytest_cache ')' -prune -o \
     '(' -type f -o -type l ')' -print0 | tar -c --hard-dereference --ignore-failed-read --null -T -";
const PACK_SECONDS: u32 = 600;

pub struct Shell {
    input: Arc<Input>,
    output: BufReader<PipeReader>,
}

pub struct Input(Mutex<Option<PipeWriter>>);

/// The words that start the shell.
pub fn command() -> [String; 4] {
    let start = r#"exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -I -S -B -c "$0""#;
    ["/bin/sh", "-c", start, runtime::SHELL].map(String::from)
}

impl Shell {
    /// Gives the job its ends of the pipes.
    pub fn of(job: &mut Job) -> Result<Self> {
        let (requests, input) = std::io::pipe()?;
        let (output, replies) = std::io::pipe()?;
        job.pipes = Some((requests, replies));
        Ok(Self {
            input: Input(Some(input).into()).into(),
            output: BufReader::new(output),
        })
    }

    pub fn input(&self) -> Arc<Input> {
        Arc::clone(&self.input)
    }

    pub fn wait_for_start(&mut self) -> Result<()> {
        self.read().map(drop)
    }

    pub fn run(&mut self, action: &Value) -> Result<Value> {
        self.input.send(action)?;
        self.read()
    }

    /// The files as they are now, or why the actions have left none that could be taken.
    pub fn workspace(&mut self) -> Result<Result<Tree, String>> {
        let ran = self.run(&json!({
            "number": 0,
            "command": BASE64_STANDARD.encode(PACK),
            "input": "",
            "is_plain": true,
            "seconds": PACK_SECONDS,
            "limit": WORKSPACE_LIMITS.max_bytes,
        }))?;
        let stream = &ran["streams"][0];
        if stream["left_out"] != 0 {
            return Ok(Err("the workspace holds more than 256 MiB".into()));
        }
        // With 1, a file has changed while it was read.
        if !matches!(ran["code"].as_u64(), Some(0 | 1)) {
            fail!(
                Machine,
                "the workspace cannot be packed: tar ended with {}",
                ran["code"]
            );
        }
        let mut archive = Vec::new();
        for part in ["start", "end"] {
            BASE64_STANDARD.decode_vec(stream[part].as_str().unwrap_or_default(), &mut archive)?;
        }
        match source::unpack(&archive, WORKSPACE_LIMITS) {
            Err(error) if Blame::of(&error) != Blame::Interrupted => {
                Ok(Err(format!("the workspace cannot be read: {error:#}")))
            }
            files => files.map(Ok),
        }
    }

    pub fn close(&self) {
        self.input.close();
    }

    fn read(&mut self) -> Result<Value> {
        let mut line = Vec::new();
        (&mut self.output)
            .take(MAX_REPLY_BYTES)
            .read_until(b'\n', &mut line)?;
        match serde_json::from_slice(&line) {
            Ok(reply) => Ok(reply),
            Err(_) => fail!(
                Machine,
                "the episode's sandbox has ended; if memory ran out, play fewer episodes at once"
            ),
        }
    }
}

impl Input {
    /// If the shell is gone, the next read says so.
    pub fn send(&self, request: &Value) -> Result<()> {
        let line = serde_json::to_string(request)? + "\n";
        if let Some(pipe) = &mut *self.0.hold() {
            let _ = pipe.write_all(line.as_bytes());
        }
        Ok(())
    }

    pub fn close(&self) {
        self.0.hold().take();
    }
}
