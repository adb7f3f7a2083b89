//! Runs a child process within limits of time and output, and ends its whole group afterwards.

use std::io::{IsTerminal as _, Read as _};
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::base::meter::Tap;
use crate::base::{interrupt, meter};

pub const POLL: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(2);
const KEPT_OUTPUT_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The exit code as a shell reports it, so 128 plus the number of a fatal signal.
    Exited(i32),
    TimedOut,
}

pub struct Ran {
    pub ending: Ending,
    /// The end of what it printed, on both streams.
    pub output: String,
}

/// Keeps the end of a stream of any length. Its lines of progress go to the meter instead.
#[derive(Default)]
pub struct Tail {
    bytes: Vec<u8>,
    tap: Tap,
}

pub fn run(mut command: Command, seconds: u32) -> Result<Ran> {
    interrupt::check()?;
    let (mut reader, writer) = std::io::pipe()?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    // The command holds the pipe's writing end, which must close for the reader to see the end.
    drop(command);
    let group = Pid::from_raw(child.id().cast_signed());

    let tail = Arc::new(Mutex::new(Tail::default()));
    let filling = Arc::clone(&tail);
    let (reading, read_all) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let mut block = [0; 16 << 10];
        while let (Ok(length @ 1..), Ok(mut tail)) = (reader.read(&mut block), filling.lock()) {
            tail.push(&block[..length]);
        }
        drop(reading);
    });
    let (report, exit) = mpsc::channel();
    std::thread::spawn(move || report.send(child.wait()));

    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let ending = loop {
        match exit.recv_timeout(POLL) {
            Ok(status) => break Ending::Exited(exit_code(status?)),
            Err(RecvTimeoutError::Timeout) if Instant::now() < deadline && !interrupt::raised() => {
            }
            Err(_) => {
                let _ = killpg(group, Signal::SIGTERM);
                let _ = exit.recv_timeout(GRACE);
                break Ending::TimedOut;
            }
        }
    };
    let _ = killpg(group, Signal::SIGKILL);
    // A process that left the group may hold the pipe open for ever.
    let _ = read_all.recv_timeout(GRACE);
    interrupt::check()?;
    let output = tail.lock().map(|tail| tail.text()).unwrap_or_default();
    Ok(Ran { ending, output })
}

/// Runs a command on the user's own terminal.
pub fn attach(mut command: Command, seconds: u32) -> Result<Ending> {
    // A group of its own can be ended whole, but could not read from the terminal.
    let has_group = seconds != u32::MAX && !std::io::stdin().is_terminal();
    if has_group {
        command.process_group(0);
    }
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    while Instant::now() < deadline && !interrupt::raised() {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending::Exited(exit_code(status)));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let id = Pid::from_raw(child.id().cast_signed());
    let _ = if has_group {
        killpg(id, Signal::SIGKILL)
    } else {
        kill(id, Signal::SIGKILL)
    };
    child.wait()?;
    interrupt::check()?;
    Ok(Ending::TimedOut)
}

/// The first program of this name on `PATH`.
pub fn find(program: &str) -> Option<PathBuf> {
    search_path()
        .into_iter()
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

/// The absolute entries of `PATH`. A relative one could point into a repository.
pub fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|path| path.is_absolute())
        .collect()
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.tap.read(bytes);
        self.bytes.extend(bytes);
        if self.bytes.len() > 2 * KEPT_OUTPUT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_OUTPUT_BYTES);
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&meter::without_counts(&self.bytes)).into_owned()
    }
}

fn exit_code(status: std::process::ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, seconds: u32) -> Ran {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, seconds).unwrap()
    }

    #[test]
    fn both_streams_and_the_exit_code_are_kept() {
        let ran = shell("echo out; echo err >&2; exit 4", 60);
        assert_eq!(
            (ran.ending, ran.output.as_str()),
            (Ending::Exited(4), "out\nerr\n")
        );
    }

    #[test]
    fn endless_output_is_capped_and_times_out() {
        let ran = shell("trap '' TERM; yes", 1);
        assert_eq!(ran.ending, Ending::TimedOut);
        assert!(ran.output.len() <= 2 * KEPT_OUTPUT_BYTES);
    }
}
