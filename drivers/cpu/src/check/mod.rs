//! The driver's side of checked mode.
//!
//! Compiled code reports to a thread's [`watch`], through the functions in [`calls`]. That keeps the
//! [`history`] of each run of shared memory, judges it by the [`clock`], and knows which bytes of
//! [`fresh`] buffers are initialised. What it finds is a [`finding`].

pub mod calls;
mod clock;
pub mod finding;
pub mod fresh;
mod history;
pub mod watch;
