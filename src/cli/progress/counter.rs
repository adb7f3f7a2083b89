//! Counts and estimates the work of a command that goes through a set. A short one stays silent.

use std::sync::Mutex;

use super::Progress;
use crate::base::meter::Count;
use crate::base::sync::Hold as _;
use crate::cli::Global;
use crate::pipeline::Event;

pub struct Counter {
    progress: Progress,
    count: Mutex<Count>,
}

impl Counter {
    /// A counter prints plain lines on a terminal too, since the command may print its own between
    /// them.
    pub fn new(global: &Global, command: &str, activity: &str, unit: &str) -> Self {
        let count = Count {
            activity: activity.into(),
            done: 0,
            total: 0,
            unit: unit.into(),
        };
        Self {
            progress: Progress::on(None, global, vec![command.into()]),
            count: Mutex::new(count),
        }
    }

    /// Says that so many more of `total` are done. With none, it only starts the clock.
    pub fn add(&self, more: usize, total: usize) {
        let mut count = self.count.hold();
        count.done += more as u64;
        count.total = total as u64;
        self.progress.show(0, &Event::Counted(Some(count.clone())));
    }
}
