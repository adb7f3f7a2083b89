//! Ctrl-C and SIGTERM. They set a flag that every long step polls, so work unwinds and cleans up after itself.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::fault::fail;

pub const EXIT_CODE: u8 = 130;

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn listen() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // A second signal ends the process at once, for a step that is stuck in a library call.
        signal_hook::flag::register_conditional_shutdown(signal, EXIT_CODE.into(), Arc::clone(&RAISED))?;
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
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
