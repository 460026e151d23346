//! Runs compiled kernels over their index spaces.
//!
//! A [`Launch`] is the host's command. [`run`] makes an [`execution`] of its kernel, and one of each
//! child that this enqueues. Compiled code calls back into [`imports`] and [`checks`].

pub mod arguments;
mod checks;
mod child;
mod children;
mod context;
mod diagnostics;
mod execution;
mod fault;
mod fibers;
mod imports;
mod launch;
mod run;
mod shadow;
mod slices;

pub use checks::address_of;
pub use children::MOST_EVENTS;
pub use launch::Launch;
