//! Runs compiled kernels over their index spaces.
//!
//! A [`Launch`] is the host's command. [`run`] makes an [`execution`] of its kernel, and one of each
//! child that this enqueues. Compiled code calls back into [`imports`].

pub mod arguments;
mod child;
mod children;
mod context;
mod diagnostics;
mod execution;
mod fibers;
mod imports;
mod launch;
mod run;
mod slices;

pub use children::MOST_EVENTS;
pub use diagnostics::Diagnostics;
pub use fibers::coordinates;
pub use launch::Launch;
