//! Thin, safe wrappers over the system calls that the driver makes.

pub mod affinity;
pub mod futex;
