//! Ctrl-C and SIGTERM. They set a flag that every long step polls, so work unwinds and cleans up
//! after itself.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::base::fault::fail;

pub const EXIT_CODE: u8 = 130;
const POLL: Duration = Duration::from_millis(100);

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn listen() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // A second signal ends the process at once, for a step that is stuck in a library call.
        signal_hook::flag::register_conditional_shutdown(
            signal,
            EXIT_CODE.into(),
            Arc::clone(&RAISED),
        )?;
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
}

pub fn raise() {
    RAISED.store(true, Ordering::Relaxed);
}

pub fn raised() -> bool {
    RAISED.load(Ordering::Relaxed)
}

pub fn check() -> Result<()> {
    if raised() {
        fail!(Interrupted, "interrupted");
    }
    Ok(())
}

pub fn sleep(time: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = time.checked_sub(start.elapsed()) {
        check()?;
        std::thread::sleep(left.min(POLL));
    }
    Ok(())
}

/// Waits for a future, but not beyond a signal.
pub fn block_on<T>(
    runtime: &tokio::runtime::Runtime,
    future: impl Future<Output = T>,
) -> Result<T> {
    let mut future = std::pin::pin!(future);
    runtime.block_on(async {
        loop {
            check()?;
            if let Ok(value) = tokio::time::timeout(POLL, &mut future).await {
                return Ok(value);
            }
        }
    })
}
