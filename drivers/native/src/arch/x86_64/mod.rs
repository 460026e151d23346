//! The parts of the CPU driver that are written for x86-64.

pub mod float_mode;
pub mod linking;
pub mod streaming;
pub mod valgrind;
