//! The process that is joined to Ray, and the jobs that are under way through it.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::wire::{Job, Message};
use crate::base::cache::{Cache, Scratch};
use crate::base::fault::{Blame, fail};
use crate::base::process::POLL;
use crate::base::sync::Hold as _;
use crate::base::{interrupt, process, text};

const DRIVER: &str = include_str!("driver.py");
const JOIN_TIME: Duration = Duration::from_secs(120);
const LEAVE_TIME: Duration = Duration::from_secs(5);
/// The number of the driver's first line, which belongs to no job.
const GREETING: u64 = 0;

/// Who waits for the lines of each job. `None` once the driver has ended.
type Listeners = Mutex<Option<HashMap<u64, Sender<String>>>>;

pub struct Link {
    driver: Child,
    input: Mutex<Option<ChildStdin>>,
    listeners: Arc<Listeners>,
    jobs: AtomicU64,
    cache: Arc<Cache>,
    folder: Scratch,
    /// The cores of each node.
    pub nodes: Vec<usize>,
}

impl Link {
    /// Every job gets the line `common`.
    pub fn open(address: &str, common: &str, cache: &Arc<Cache>) -> Result<Self> {
        let python = python_with_ray()?;
        let folder = cache.scratch()?;
        let script = folder.path().join("driver.py");
        let log = fs_err::File::create(folder.path().join("log"))?;
        fs_err::write(&script, DRIVER)?;
        let mut command = Command::new(python);
        command
            .arg(script)
            .arg(address)
            .arg(std::env::current_exe()?)
            .env("RAY_USAGE_STATS_ENABLED", "0");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.into_file())
            .process_group(0);
        let mut driver = command.spawn().context("cannot start Ray's Python")?;
        let input = Mutex::new(driver.stdin.take());
        let output = driver.stdout.take().context("it has no output")?;
        let (greet, greeting) = mpsc::channel();
        let listeners = Arc::new(Mutex::new(Some(HashMap::from([(GREETING, greet)]))));
        let shared = Arc::clone(&listeners);
        std::thread::spawn(move || deliver(output, &shared));

        let jobs = AtomicU64::new(GREETING + 1);
        let cache = Arc::clone(cache);
        let mut link = Self {
            driver,
            input,
            listeners,
            jobs,
            cache,
            folder,
            nodes: Vec::new(),
        };
        link.send(common);
        let Some(line) = receive(&greeting, Some(Instant::now() + JOIN_TIME))? else {
            let advice = "check the address with `ray status`, and that this machine is a node of \
                          the cluster";
            return Err(link.failure(&format!("cannot join the Ray cluster at {address}"), advice));
        };
        link.nodes = serde_json::from_str(&line)?;
        Ok(link)
    }

    /// Returns when Ray is done with the job. Any number of threads may call at once.
    pub fn call(
        &self,
        job: &Job,
        cores: u32,
        mut hear: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let number = self.jobs.fetch_add(1, Ordering::Relaxed);
        let (sender, lines) = mpsc::channel();
        self.listeners
            .hold()
            .as_mut()
            .map(|all| all.insert(number, sender));
        self.send(&format!("{number} {cores} {}", serde_json::to_string(job)?));
        let mut follow = || {
            while let Some(line) = receive(&lines, None)? {
                match serde_json::from_str(&line).context("a node's answer cannot be read")? {
                    Message::End(None) => return Ok(()),
                    Message::End(Some(reason)) => {
                        fail!(
                            Machine,
                            "it failed on the cluster: {:.600}",
                            reason.trim_start_matches("error: ")
                        )
                    }
                    message => hear(message)?,
                }
            }
            Err(self.failure(
                "the Ray cluster was lost",
                "check it with `ray status`, and run the same command again",
            ))
        };
        let outcome = follow();
        self.listeners
            .hold()
            .as_mut()
            .map(|all| all.remove(&number));
        outcome
    }

    /// A driver that has ended shows in the answers.
    fn send(&self, line: &str) {
        self.input
            .hold()
            .as_mut()
            .map(|input| writeln!(input, "{line}"));
    }

    fn failure(&self, what: &str, advice: &str) -> anyhow::Error {
        let log = text::lossy(&std::fs::read(self.folder.path().join("log")).unwrap_or_default());
        let cause = text::last_lines(&log, 1);
        let log = self.cache.log("ray", &log);
        Blame::Machine.error(format!("{what} ({cause:.300}); {advice} ({log})"))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.input.hold().take();
        let deadline = Instant::now()
            + if self.nodes.is_empty() {
                Duration::ZERO
            } else {
                LEAVE_TIME
            };
        while Instant::now() < deadline && self.listeners.hold().is_some() {
            std::thread::sleep(POLL / 10);
        }
        let _ = (self.driver.kill(), self.driver.wait());
    }
}

fn deliver(output: ChildStdout, listeners: &Listeners) {
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        let (number, rest) = line.split_once(' ').unwrap_or_default();
        listeners
            .hold()
            .as_ref()
            .and_then(|all| all.get(&number.parse().ok()?))
            .map(|waiting| waiting.send(rest.to_owned()));
    }
    listeners.hold().take();
}

/// The driver's next line, or `None` when it has ended or the time is up.
fn receive(lines: &Receiver<String>, deadline: Option<Instant>) -> Result<Option<String>> {
    loop {
        interrupt::check()?;
        match lines.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if deadline.is_none_or(|end| Instant::now() < end) => {}
            outcome => return Ok(outcome.ok()),
        }
    }
}

/// The Python of the `ray` command, since a driver must have the cluster's versions of Python and
/// Ray.
fn python_with_ray() -> Result<PathBuf> {
    let ray = process::find("ray").and_then(|program| program.canonicalize().ok());
    let named = ray.as_ref().and_then(|ray| {
        let mut first = String::new();
        BufReader::new(std::fs::File::open(ray).ok()?.take(4096))
            .read_line(&mut first)
            .ok()?;
        Some(PathBuf::from(first.strip_prefix("#!")?.trim()))
    });
    let has_ray = |python: &PathBuf| {
        let mut command = Command::new(python);
        command
            .args([
                "-c",
                "import importlib.util as u; assert u.find_spec('ray').origin",
            ])
            .current_dir("/");
        process::run(command, 60).is_ok_and(|ran| ran.ending.is_success())
    };
    match [
        named,
        ray.map(|program| program.with_file_name("python3")),
        process::find("python3"),
    ]
    .into_iter()
    .flatten()
    .find(has_ray)
    {
        Some(python) => Ok(python),
        None => fail!(
            Machine,
            "Ray is not installed here; `pip install` the cluster's version, and put `ray` on PATH"
        ),
    }
}
