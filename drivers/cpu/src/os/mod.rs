//! Thin, safe wrappers over the operating system and the processor.

pub mod float_mode;
pub mod futex;
pub mod mapping;
pub mod per_process;
pub mod thread;
pub mod valgrind;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use clutch_driver_api::now;

/// Locks a mutex. A panic elsewhere has already failed its own command and must not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
