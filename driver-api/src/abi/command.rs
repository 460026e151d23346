//! Commands, and the streams that run them.

use super::{Bytes, KernelHandle, MemoryHandle, ObjectHandle, Slice, StreamHandle};
use abi_stable::StableAbi;
use std::ffi::c_void;

/// The host's name for a command. A driver only hands it back.
pub type Token = u64;

/// A driver's name for a batch. Tickets do not decrease along a stream, and need no release. They
/// matter only to `wait` and to waits. A driver that takes waits gives each batch its own, and
/// remembers those that failed as long as their stream.
pub type Ticket = u64;

/// Commands on this stream may have `COMMAND_TIMED`.
pub const STREAM_TIMED: u32 = 1;

/// How to make a stream.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct StreamRequest {
    /// The size of this struct.
    pub size: usize,
    /// `STREAM_` flags.
    pub flags: u32,
    /// A hint: `CL_QUEUE_PRIORITY_KHR`, or 0.
    pub priority: u32,
    /// A hint: `CL_QUEUE_THROTTLE_KHR`, or 0.
    pub throttle: u32,
}

/// A submitted batch that another depends on.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, StableAbi)]
pub struct Wait {
    /// A stream of the same context and memory domain. It outlives the batch that waits.
    pub stream: StreamHandle,
    /// What `submit` gave.
    pub ticket: Ticket,
}

/// A hint: this thread will wait for the batch at once, so the driver may as well run it here.
pub const BATCH_BLOCKING: u32 = 1;
/// A hint: someone holds the batch's event, and may wait for it after later batches have come.
pub const BATCH_WATCHED: u32 = 2;

/// Commands that are submitted together, and run in order after the stream's earlier ones.
///
/// When a command fails, the rest of its batch and the batches that wait for it do not run, and end
/// with `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`. The stream's other batches run as usual.
///
/// The batch, its commands, their bodies, arguments and patterns are valid only during `submit`.
/// The handles, and the host memory that is copied or filled, are valid until the command ends.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch {
    /// The size of this struct.
    pub size: usize,
    /// `BATCH_` flags.
    pub flags: u32,
    /// At least one command.
    pub commands: Slice<Command>,
    /// What must end first. Empty unless the device has `DEVICE_WAITS`.
    pub waits: Slice<Wait>,
}

/// Does nothing, and has no body.
pub const COMMAND_MARKER: u32 = 1;
/// The body is a `Transfer`.
pub const COMMAND_COPY: u32 = 2;
/// The body is a `Fill`.
pub const COMMAND_FILL: u32 = 3;
/// The body is a `Launch`.
pub const COMMAND_LAUNCH: u32 = 4;
/// The body is a `Native`. Only for devices with `CL_EXEC_NATIVE_KERNEL`.
pub const COMMAND_NATIVE: u32 = 5;

/// A flag of a command: its end must be reported with times.
pub const COMMAND_TIMED: u32 = 1;

/// One piece of work.
#[repr(C)]
#[derive(Clone, Copy, Debug, StableAbi)]
pub struct Command {
    /// Which type `body` has.
    pub kind: u32,
    /// `COMMAND_TIMED`, or 0.
    pub flags: u32,
    /// What to report progress with.
    pub token: Token,
    /// A struct that starts with its size.
    pub body: *const c_void,
}

/// One side of a copy: byte (x, y, z) is at `offset + x + y * row_pitch + z * slice_pitch`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, StableAbi)]
pub struct Place {
    /// Memory in the domain of the stream's device, or null.
    pub memory: MemoryHandle,
    /// Where in `memory`; without it, an address in host or shared memory.
    pub offset: u64,
    /// Meaningless if there is one row.
    pub row_pitch: u64,
    /// Meaningless if there is one slice.
    pub slice_pitch: u64,
}

/// A read, a write or a copy. The bytes of the two sides do not overlap.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Transfer {
    /// The size of this struct.
    pub size: usize,
    /// What is read.
    pub source: Place,
    /// What is written.
    pub target: Place,
    /// Bytes in a row, rows and slices; none is 0.
    pub extent: [u64; 3],
}

/// Repeats a pattern along each row.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Fill {
    /// The size of this struct.
    pub size: usize,
    /// What is written.
    pub target: Place,
    /// Bytes in a row (a multiple of the pattern's length), rows and slices; none is 0.
    pub extent: [u64; 3],
    /// 1 to 128 bytes.
    pub pattern: Bytes,
}

/// `data` points to `length` bytes, which need not be aligned.
pub const ARGUMENT_VALUE: u32 = 1;
/// `data` is a `MemoryHandle`, of which the kernel sees `length` bytes from `offset`.
pub const ARGUMENT_MEMORY: u32 = 2;
/// `data` is itself the pointer: null, or an address in shared memory.
pub const ARGUMENT_POINTER: u32 = 3;
/// `length` bytes of local memory.
pub const ARGUMENT_LOCAL: u32 = 4;
/// `data` is an `ObjectHandle`: an image, sampler, pipe or on-device queue.
pub const ARGUMENT_OBJECT: u32 = 5;

/// One argument of a launch. Its kind suits the parameter.
#[repr(C)]
#[derive(Clone, Copy, Debug, StableAbi)]
pub struct Argument {
    /// An `ARGUMENT_` kind, which gives the other fields their meaning.
    pub kind: u32,
    /// For memory, the `ACCESS_` that the application's flags allow to kernels.
    pub access: u32,
    /// A pointer or a handle.
    pub data: *const c_void,
    /// In bytes.
    pub offset: u64,
    /// In bytes.
    pub length: u64,
}

/// The work-items of a launch. Unused dimensions have offset 0 and size 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, StableAbi)]
pub struct Range {
    /// 1 to 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// Never 0: the host turns an empty launch into a marker.
    pub global: [u64; 3],
    /// All 0 if the driver is to choose. It divides `global` unless `KERNEL_NON_UNIFORM` is set.
    pub local: [u64; 3],
}

/// Runs a kernel. It ends after the kernels that it enqueues.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// The size of this struct.
    pub size: usize,
    /// A kernel that was built for the stream's device, or for one that it is a sub-device of.
    pub kernel: KernelHandle,
    /// The work-items.
    pub range: Range,
    /// One for each parameter.
    pub arguments: Slice<Argument>,
    /// The default on-device queue, or null.
    pub default_queue: ObjectHandle,
}

/// Calls a function on the host's processor.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Native {
    /// The size of this struct.
    pub size: usize,
    /// The application's function.
    pub function: unsafe extern "C" fn(argument: *mut c_void),
    /// Its argument, with buffers already replaced by addresses. Valid until the command ends.
    pub argument: *mut c_void,
}
