//! The stable ABI between Clutch and its drivers, and safe Rust for both sides of it.
//!
//! | To | Use |
//! |---|---|
//! | write a driver in Rust | [`sdk`]: implement [`sdk::Driver`] and call [`export_driver!`] |
//! | write a driver in C | `include/clutch_driver.h`, which is generated from [`abi`] |
//! | load and call a driver | [`host`] |
//!
//! The host checks all that the OpenCL specification lets it, once, for every driver. A driver sees
//! only valid work whose dependencies are met, and reports only what no caller could foresee.

#![warn(missing_docs)]

pub mod abi;
mod compilation;
mod error;
pub mod host;
mod kernel;
mod layout;
#[doc(hidden)]
pub mod raw;
pub mod sdk;

pub use compilation::{Compilation, Header, Input, Output, Target};
pub use error::{Error, Result};
pub use kernel::{KernelInfo, Parameter};

/// The ABI's clock: `CLOCK_MONOTONIC`, in nanoseconds.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
