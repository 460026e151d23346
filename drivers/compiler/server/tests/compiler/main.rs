//! The client and the real compiler together, below any driver.

mod bench;
mod linking;
mod source;
