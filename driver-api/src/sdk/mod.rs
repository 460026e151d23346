//! Write a driver in safe Rust: implement [`Driver`], and call [`export_driver!`](crate::export_driver).
//!
//! The SDK keeps each object that a driver makes in an [`Arc`](std::sync::Arc), and drops its own
//! reference when the host releases the handle. It stops panics, passes the message of each error to
//! the host, and sees to it that each command ends exactly once.

mod abilities;
mod command;
pub mod compiler;
mod driver;
#[doc(hidden)]
pub mod export;
mod host;
mod value;
mod work;

pub use crate::{Compilation, Error, Input, KernelInfo, Output, Parameter, Result, Target};
pub use abilities::{
    DeviceQueues, Image, Images, Pipes, ProgramVariables, SharedMemory, SubDevices,
};
pub use command::{Batch, Command, Completion};
pub use driver::{Allocation, Driver, Listed};
pub use host::Host;
pub use value::Value;
pub use work::{Argument, Fill, HostRow, Launch, Native, Place, Row, Transfer, Work};
