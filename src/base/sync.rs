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
