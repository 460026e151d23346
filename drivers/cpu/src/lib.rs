//! Clutch's driver for the host processor.
//!
//! [`driver`] puts the host's commands on a [`stream`]. Threads of the [`pool`] run them:
//! transfers in [`memory`], and launches in [`execute`], on code that [`kernel`] picks and the
//! crate `clutch-native` loads.

mod check;
mod device;
mod driver;
mod error;
mod execute;
mod kernel;
mod memory;
mod object;
mod os;
mod pool;
mod program;
mod stream;
mod topology;

use driver::Cpu;

clutch_driver_api::export_driver!(Cpu: Images, SharedMemory, SubDevices, Pipes, DeviceQueues, ProgramVariables);
