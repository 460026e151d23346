//! What a library must get right in someone else's process: threads, children, fork and exit.
//!
//! Each shared library that links this crate has its own copy of its state, and must never be
//! unloaded.

pub mod exit;
pub mod fork;
pub mod service;
pub mod spawn;
pub mod thread;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, poisoned or not. A panic has already failed its own call and must not spread.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the process is set-uid or set-gid or has gained capabilities. If so, its environment is
/// not to be trusted.
pub fn is_privileged() -> bool {
    // SAFETY: `getauxval` only reads the process's auxiliary vector.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}
