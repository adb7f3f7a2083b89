//! How far a job in a sandbox has come. The job prints its counts, since its output is all that
//! every sandbox passes on while it runs. `taskmine_progress` writes those lines.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex};

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::base::sync::Hold as _;

/// A repository's code can print such a line too, so it admits only a few plain words.
static COUNT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let line = r"taskmine-progress: ([a-z ]{1,40}): ([0-9]{1,9})/([0-9]{1,9}) ([a-z ]{1,20})\n";
    Regex::new(line).expect("a valid pattern")
});

thread_local! {
    static CURRENT: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub activity: String,
    pub done: u64,
    pub total: u64,
    /// What is counted, in the plural.
    pub unit: String,
}

/// The latest count of the jobs that run under it.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<Option<Count>>>);

/// Feeds the counts in one job's output to the meter of the thread that started the job.
pub struct Tap(Option<Meter>);

impl Meter {
    /// Jobs that `work` starts on this thread report here.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = work();
        CURRENT.set(outer);
        result
    }

    pub fn count(&self) -> Option<Count> {
        self.0.hold().clone()
    }
}

impl Default for Tap {
    fn default() -> Self {
        Self(CURRENT.with_borrow(Clone::clone))
    }
}

impl Tap {
    /// A line that is split between two blocks is missed, and the next one makes up for it.
    pub fn read(&self, block: &[u8]) {
        let Some(Meter(latest)) = &self.0 else { return };
        let Some(line) = COUNT_LINE.captures_iter(block).last() else {
            return;
        };
        let text = |group: usize| String::from_utf8_lossy(&line[group]).into_owned();
        let number = |group| text(group).parse().unwrap_or_default();
        *latest.hold() = Some(Count {
            activity: text(1),
            done: number(2),
            total: number(3),
            unit: text(4),
        });
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        if let Some(Meter(latest)) = &self.0 {
            *latest.hold() = None;
        }
    }
}

/// A job's output as logs and error messages show it.
pub fn without_counts(output: &[u8]) -> Cow<'_, [u8]> {
    COUNT_LINE.replace_all(output, &b""[..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::Tail;

    #[test]
    fn counts_reach_the_meter_and_stay_out_of_the_output() {
        let meter = Meter::default();
        let mut tail = meter.during(Tail::default);
        tail.push(b"taskmine-progress: tracing its tests: 1/9 tests\nthe cause\n");
        tail.push(b"taskmine-progress: tracing its tests: 4/9 tests\n");
        let expected = Count {
            activity: "tracing its tests".into(),
            done: 4,
            total: 9,
            unit: "tests".into(),
        };
        assert_eq!(meter.count(), Some(expected));
        assert_eq!(tail.text(), "the cause\n");
        drop(tail);
        assert_eq!(meter.count(), None);
    }

    #[test]
    fn other_jobs_and_odd_lines_leave_a_meter_alone() {
        let meter = Meter::default();
        let mut own = meter.during(Tail::default);
        let mut other = Tail::default();
        other.push(b"taskmine-progress: tracing its tests: 1/9 tests\n");
        own.push(b"taskmine-progress: \x1b[2J: 1/9 tests\n");
        assert_eq!(meter.count(), None);
    }
}
