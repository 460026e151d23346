//! All that depends on an instruction set. Code outside this directory asks, and never tests for an
//! architecture.
//!
//! The CPU back end is written against [`Isa`]. Each architecture implements that in a directory of
//! its own, which one line here selects. A GPU shares less, so [`nvptx`] is a whole back end.

mod isa;
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;
pub mod nvptx;

pub use isa::Isa;
pub use native::host;
