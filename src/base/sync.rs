//! Locks that outlive a panic, since one bad source must not stop the others.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub trait Hold<T> {
    fn hold(&self) -> MutexGuard<'_, T>;
}

impl<T> Hold<T> for Mutex<T> {
    fn hold(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A value that is worked out when it is first needed, by work that can fail.
pub trait Once<T> {
    /// A failure is not kept, so the next call tries again.
    fn get_or_try<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E>;
}

impl<T> Once<T> for std::sync::OnceLock<T> {
    fn get_or_try<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        match self.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.get_or_init(|| value)),
        }
    }
}
