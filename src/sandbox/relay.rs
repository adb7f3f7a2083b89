//! Answers a job's questions from outside, over a socket in its `/tests`, which submitted code
//! cannot see.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::os::fd::AsRawFd as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

const SOCKET: &str = "model.sock";
const MAX_BYTES: u64 = 8 << 20;

pub type Relay = Box<dyn Fn(Value) -> Value + Send + Sync>;

/// Runs `work` while `relay` answers each connection's line of JSON.
pub fn during<T>(
    relay: Option<&Relay>,
    tests: &Path,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(relay) = relay else { return work() };
    // A socket's path has about a hundred bytes at most, and the cache's can be longer.
    let folder = std::fs::File::open(tests)?;
    let short = Some(PathBuf::from(format!(
        "/proc/self/fd/{}",
        folder.as_raw_fd()
    )))
    .filter(|path| path.exists());
    let listener = UnixListener::bind(short.as_deref().unwrap_or(tests).join(SOCKET))?;
    listener.set_nonblocking(true)?;
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                match listener.accept() {
                    // The job notices an answer that is missing.
                    Ok((stream, _)) => drop(answer(relay, &stream)),
                    Err(_) => std::thread::sleep(Duration::from_millis(2)),
                }
            }
        });
        let result = work();
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

fn answer(relay: &Relay, mut stream: &UnixStream) -> Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.set_write_timeout(Some(Duration::from_secs(10)))?;
    let mut line = String::new();
    BufReader::new(stream.take(MAX_BYTES)).read_line(&mut line)?;
    Ok(stream.write_all(relay(serde_json::from_str(&line)?).to_string().as_bytes())?)
}
