//! What the host offers to drivers.

use super::{Bytes, CompileRequest, DeviceHandle, Sink, Status, Token};
use abi_stable::StableAbi;
use std::ffi::c_void;

/// Something failed.
pub const LOG_ERROR: u32 = 1;
/// Something works, but worse than the user would expect.
pub const LOG_WARN: u32 = 2;
/// A decision that a user may want to know of.
pub const LOG_INFO: u32 = 3;
/// Detail for the driver's developer.
pub const LOG_DEBUG: u32 = 4;
/// Detail about each command.
pub const LOG_TRACE: u32 = 5;

/// The command has ended well (`CL_COMPLETE`).
pub const PROGRESS_COMPLETE: Status = 0;
/// The command has started (`CL_RUNNING`). A driver need not report this.
pub const PROGRESS_RUNNING: Status = 1;

/// The host compiles to a SPIR-V module.
pub const TARGET_SPIRV: u32 = 1;
/// The host compiles to LLVM bitcode for `spir64`.
pub const TARGET_LLVM_BITCODE: u32 = 2;

/// The driver made a kernel's machine code.
pub const TRACE_COMPILE: u32 = 1;
/// A launch waited for that.
pub const TRACE_WAIT: u32 = 2;

/// When a command ran. All zero if it was not measured.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, StableAbi)]
pub struct Times {
    /// It began.
    pub start: u64,
    /// It ended, apart from the kernels that it enqueued.
    pub end: u64,
    /// Those ended too.
    pub complete: u64,
}

/// News of one command.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The size of this struct.
    pub size: usize,
    /// The command's token.
    pub token: Token,
    /// `PROGRESS_RUNNING`; or the end: `PROGRESS_COMPLETE` or an error code.
    pub status: Status,
    /// Needed with `PROGRESS_COMPLETE`, for a command that has `COMMAND_TIMED`.
    pub times: Times,
    /// Why the command failed. For a launch that ends well it may say how it ran, for the trace.
    pub message: Bytes,
}

/// The host's services. The table lives as long as the process, any thread may call it, and no entry
/// within `size` is null.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HostTable {
    /// The size of this struct.
    pub size: usize,
    /// The first argument of each entry.
    pub state: *mut c_void,
    /// The most detailed `LOG_` level that is recorded, or 0 for none.
    pub log_level: u32,
    /// Records a line at a `LOG_` level.
    pub log: unsafe extern "C" fn(state: *mut c_void, level: u32, message: Bytes),
    /// Says why the entry that this thread is in is about to return an error.
    pub explain: unsafe extern "C" fn(state: *mut c_void, message: Bytes),
    /// Writes a setting such as `cpu.threads` as text, or returns false if it is not set. Sizes are
    /// in bytes, switches are `true` or `false`, and lists are separated by colons. The key
    /// `compiler.dir` gives the directory that holds `clutch-compiler`.
    pub setting: unsafe extern "C" fn(state: *mut c_void, key: Bytes, value: Sink) -> bool,
    /// Reports on a command. Each accepted command ends exactly once, from any thread, even inside
    /// `submit`. Reports that different threads make may overtake one another.
    ///
    /// From inside this call the host may call `submit`, `flush`, `poll`, `allocate`, the queries, the
    /// makers of images and samplers, and the release of anything but streams, contexts and devices.
    /// So hold no lock that those take. It never waits there, and runs no code of the application.
    pub progress: unsafe extern "C" fn(state: *mut c_void, progress: *const Progress),
    /// Delivers the output of `printf` in a command that has not ended yet.
    pub print: unsafe extern "C" fn(state: *mut c_void, token: Token, text: Bytes),
    /// Says that a device will do no more work. Its commands must still end, with an error.
    pub device_lost: unsafe extern "C" fn(state: *mut c_void, device: DeviceHandle, why: Bytes),
    /// Compiles OpenCL C to a `TARGET_` form, for the features that `device` reports.
    pub compile: unsafe extern "C" fn(
        state: *mut c_void,
        device: DeviceHandle,
        request: *const CompileRequest,
        target: u32,
        output: Sink,
        log: Sink,
    ) -> Status,
    /// Returns the table of a service, which lives as long as the process, or null. There is one:
    /// `compiler`, version 1, a `CompilerTable`. The first release's table ends before this entry.
    pub service:
        unsafe extern "C" fn(state: *mut c_void, name: Bytes, version: u32) -> *const c_void,
    /// Adds to the user's timeline and profile a `TRACE_` activity of this thread, from `start` until
    /// now. `kernel` is a name, and `plan` is empty or says how it runs. It does nothing unless the
    /// setting `trace` is set.
    pub trace:
        unsafe extern "C" fn(state: *mut c_void, kind: u32, kernel: Bytes, plan: Bytes, start: u64),
}

// SAFETY: the table never changes, and the ABI lets any thread call it.
unsafe impl Send for HostTable {}
// SAFETY: as above.
unsafe impl Sync for HostTable {}
