//! The C ABI between Clutch (the *host*) and a driver. `clutch_driver.h` is generated from the Rust
//! form, in the crate `clutch-driver-api`.
//!
//! - **Trust.** The host validates all that the OpenCL specification lets it. A driver reports only
//!   what no caller could foresee, such as a build error or a lack of memory.
//! - **Errors.** A [`Status`] is 0 or an OpenCL error code. Before it returns an error, a driver
//!   gives the reason to [`HostTable::explain`]. Nothing unwinds across the boundary.
//! - **Ownership.** Who allocates, frees. Pointers are borrowed for the length of the call unless
//!   stated otherwise, and results of unknown length go to a [`Sink`]. The host releases each handle
//!   once, after all that was made from it and all commands that name it have ended.
//! - **Threads.** Any entry may be called from any thread, at the same time as any other, except
//!   that calls of `submit` on one stream never overlap or nest.
//! - **Growth.** A struct whose first field is `size` grows only at its end, and what lies beyond
//!   `size` reads as zero. A null entry means "unsupported". Other structs never change. Unknown
//!   flags are ignored; an unknown kind is answered with `CL_INVALID_OPERATION`.
//! - **Time** is `CLOCK_MONOTONIC` in nanoseconds, on every device.

mod ability;
mod base;
mod command;
mod compiler;
mod driver;
mod host;
mod program;

pub use ability::*;
pub use base::*;
pub use command::*;
pub use compiler::*;
pub use driver::*;
pub use host::*;
pub use program::*;
