//! The host's services, for a driver.

use crate::abi::{self, DeviceHandle, HostTable};
use crate::{Compilation, Error, Result, Target, raw};
use std::fmt::Display;
use std::sync::Arc;

/// What a driver may ask of Clutch, from any thread.
#[derive(Clone, Copy, Debug)]
pub struct Host(pub(crate) &'static HostTable);

impl Host {
    /// Whether lines at this `abi::LOG_` level are recorded.
    pub fn logs(self, level: u32) -> bool {
        level <= self.0.log_level
    }

    /// Records a line at an `abi::LOG_` level. It is formatted only if it is recorded.
    pub fn log(self, level: u32, message: impl Display) {
        if self.logs(level) {
            // SAFETY: the table is the host's, and the text outlives the call.
            unsafe { (self.0.log)(self.0.state, level, message.to_string().as_str().into()) }
        }
    }

    /// A setting such as `cpu.threads`. Sizes are in bytes, switches are `true` or `false`, and lists
    /// are separated by colons.
    pub fn setting(self, key: &str) -> Option<String> {
        let mut value = Vec::new();
        // SAFETY: the table is the host's, and the key and the sink outlive the call.
        let is_set = unsafe { (self.0.setting)(self.0.state, key.into(), raw::sink(&mut value)) };
        is_set.then(|| String::from_utf8_lossy(&value).into_owned())
    }

    /// Adds an `abi::TRACE_` activity of this thread, from `start` until now, to the user's timeline.
    pub fn trace(self, kind: u32, kernel: &str, plan: &str, start: u64) {
        if self.0.size > std::mem::offset_of!(HostTable, trace) {
            // SAFETY: the entry is within the host's table, and the text outlives the call.
            unsafe { (self.0.trace)(self.0.state, kind, kernel.into(), plan.into(), start) }
        }
    }

    /// Says that one of the driver's devices will do no more work. Its commands must still end.
    pub fn device_lost<Device>(self, device: &Arc<Device>, why: &str) {
        // SAFETY: the table is the host's, and the text outlives the call.
        unsafe { (self.0.device_lost)(self.0.state, handle(device), why.into()) }
    }

    /// Has Clutch's compiler turn OpenCL C into `target`, for the features that `device` reports.
    /// The compiler's messages are added to `log`.
    pub fn compile<Device>(
        self,
        device: &Arc<Device>,
        request: &Compilation,
        target: Target,
        log: &mut String,
    ) -> Result<Vec<u8>> {
        let (mut output, mut messages) = (Vec::new(), Vec::new());
        let status = request.with_raw(|request| {
            let (output, messages) = (raw::sink(&mut output), raw::sink(&mut messages));
            // SAFETY: the table is the host's, and the request and the sinks outlive the call.
            unsafe {
                (self.0.compile)(
                    self.0.state,
                    handle(device),
                    request,
                    target as u32,
                    output,
                    messages,
                )
            }
        });
        log.push_str(&String::from_utf8_lossy(&messages));
        match status {
            0 => Ok(output),
            _ => Err(Error::new(status, "the program does not compile; see the build log")),
        }
    }

    /// The status for an entry to return, after telling the host the reason for an error.
    pub(crate) fn status(self, result: Result<()>) -> abi::Status {
        let Err(error) = result else { return 0 };
        // SAFETY: the table is the host's, and the text outlives the call.
        unsafe { (self.0.explain)(self.0.state, error.message.as_str().into()) };
        error.status()
    }
}

fn handle<Device>(device: &Arc<Device>) -> DeviceHandle {
    DeviceHandle(Arc::as_ptr(device).cast_mut().cast())
}
