//! The pool of workers as one source uses it: what its jobs count is told as that source's
//! progress.

use std::sync::mpsc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use super::Event;
use crate::base::meter::Meter;

/// The time between two reports of progress. It also bounds the messages that a node of a cluster
/// sends.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Workers<'a> {
    pool: &'a rayon::ThreadPool,
    meter: Meter,
}

impl<'a> Workers<'a> {
    pub fn new(pool: &'a rayon::ThreadPool) -> Self {
        Self {
            pool,
            meter: Meter::default(),
        }
    }

    /// Runs `work` in the pool.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(|| self.meter.during(work))
    }

    /// Tells each change of the count for as long as `work` takes.
    pub fn telling_counts<T>(&self, tell: &(dyn Fn(Event) + Sync), work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let mut told = None;
                while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                    let count = self.meter.count();
                    if count != told {
                        tell(Event::Counted(count.clone()));
                        told = count;
                    }
                }
            });
            work()
        })
    }
}
