//! Keeps a stall or a kill during mining out of the cache.
//!
//! A test that hangs looks like one that the machine has stalled. So a result that was worked out
//! while any run was cut short is stored only when another process has had to work it out again,
//! and fared no better.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::Result;
use serde::Serialize;

use super::Cache;

/// Holds, for each doubted result, the folder of the process that doubted it.
const BUCKET: &str = "doubted";

/// A moment in the life of a process. Two differ if a run was cut short between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Doubts(u64);

impl Cache {
    /// Says that a run was killed or out of time.
    pub fn note_doubt(&self) {
        self.doubts.fetch_add(1, Ordering::Relaxed);
    }

    pub fn doubts(&self) -> Doubts {
        Doubts(self.doubts.load(Ordering::Relaxed))
    }

    /// How many results this process has left for another to work out again.
    pub fn unconfirmed(&self) -> u64 {
        self.unconfirmed.load(Ordering::Relaxed)
    }

    /// `since` is the moment at which the work on `value` began.
    pub fn store_unless_doubted(
        &self,
        bucket: &str,
        key: &str,
        value: &impl Serialize,
        since: Doubts,
    ) -> Result<()> {
        let name = format!("{bucket}-{key}");
        let is_confirmed = || {
            self.stored::<PathBuf>(BUCKET, &name)
                .is_some_and(|process_folder| process_folder != self.process_folder())
        };
        if self.doubts() == since || is_confirmed() {
            self.store(bucket, key, value)
        } else {
            self.unconfirmed.fetch_add(1, Ordering::Relaxed);
            self.store(BUCKET, &name, &self.process_folder())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubted_value_is_kept_only_when_another_process_doubts_it_too() {
        let folder = tempfile::tempdir().unwrap();
        let doubted = |cache: &Cache, number: u32| {
            let compute = || {
                cache.note_doubt();
                Ok(number)
            };
            cache.value("numbers", "key", compute).unwrap()
        };
        let first = Cache::at(folder.path()).unwrap();
        assert_eq!([doubted(&first, 1), doubted(&first, 2)], [1, 2]);
        let second = Cache::at(folder.path()).unwrap();
        assert_eq!([doubted(&second, 3), doubted(&second, 4)], [3, 3]);
        assert_eq!((first.unconfirmed(), second.unconfirmed()), (2, 0));
    }
}
