//! The host's service `compiler`: all that lies between a program's source and a callable kernel.

use super::*;
use std::ffi::c_void;

/// The host loads the code into this process, and `CompilerTable::run` runs it.
pub const FORM_LOADED: u32 = 1;
/// A relocatable, position-independent ELF object for the host's architecture.
pub const FORM_OBJECT: u32 = 2;
/// Bitcode of LLVM 22 for `spir64`, for a back end of the driver's own. Its address spaces must all
/// be one flat, little-endian space of 64 bits.
pub const FORM_BITCODE: u32 = 3;

/// The alignment of a launch's arguments, local memory and scratch memory.
pub const WORKER_ALIGNMENT: u64 = 128;
/// Local memory needs so many readable bytes before and after it.
pub const WORKER_PADDING: u64 = 1024;

/// What a compiler is to compile for.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct CompilerRequest {
    /// The size of this struct.
    pub size: usize,
    /// The `FORM_` of kernels' code.
    pub form: u32,
    /// The work-groups that run at once. It is `CL_DEVICE_MAX_COMPUTE_UNITS`; 0 means 1.
    pub compute_units: u32,
    /// Words, separated by spaces. Each extension and feature of OpenCL C whose name holds one is
    /// left out, so `fp64 subgroup` leaves out all of double precision and of sub-groups. Images,
    /// pipes, enqueueing and clocks are always left out.
    pub without: Bytes,
    /// For `FORM_OBJECT`, the instructions to use, as LLVM spells them: `+avx2,+fma`. Empty means
    /// those of the processor that this runs on.
    pub features: Bytes,
}

/// Work-groups of one size. A launch is one box, or up to eight if its work-groups are not uniform.
/// A driver needs only `group_count`, and passes the rest on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupBox {
    /// 1 to 3.
    pub dimensions: u64,
    /// The launch's first global id.
    pub global_offset: [u64; 3],
    /// The launch's size.
    pub global_size: [u64; 3],
    /// The size of the launch's whole work-groups.
    pub enqueued_local_size: [u64; 3],
    /// The work-groups of the launch.
    pub launch_groups: [u64; 3],
    /// The size of this box's work-groups.
    pub local_size: [u64; 3],
    /// The id of this box's first work-group.
    pub first_group: [u64; 3],
    /// The work-groups of this box.
    pub group_count: [u64; 3],
}

/// The functions by which a kernel's code calls the driver.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Imports {
    /// Zero.
    pub reserved: [usize; 4],
    /// Takes one call of `printf`, for `CompilerTable::format`. `worker` is the `Worker` that the
    /// code was given. Returns 0, or -1 on failure.
    pub print:
        Option<unsafe extern "C" fn(worker: *const c_void, record: *const u64, words: u64) -> i32>,
}

/// What one thread needs to run a kernel's code. All its addresses are the device's.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Worker {
    /// The bytes of `Dispatch::arguments`, aligned to `WORKER_ALIGNMENT`.
    pub arguments: *const c_void,
    /// One of `Dispatch::boxes`.
    pub group_box: *const GroupBox,
    /// `local_size` bytes of this thread's own, aligned, with `WORKER_PADDING` on both sides.
    pub local: *mut c_void,
    /// `Dispatch::local_size`.
    pub local_size: u64,
    /// `Dispatch::scratch_size` bytes of this thread's own, aligned.
    pub scratch: *mut c_void,
    /// The program's block of variables, or null if `Code::variables_size` is 0.
    pub variables: *mut c_void,
    /// For `printf`.
    pub imports: *const Imports,
    /// Zero.
    pub reserved: [u64; 2],
    /// The driver's own.
    pub driver: *mut c_void,
}

/// The type of `__clutch_entry`, the one global symbol of a kernel's code. It runs the work-groups
/// from `first` up to `end` of the worker's box, with their barriers. The floating-point unit must
/// round to nearest, keep denormals and not trap.
pub type GroupsFunction = unsafe extern "C" fn(worker: *const Worker, first: u64, end: u64);

/// A kernel's code, for any launch, with OpenCL's built-in functions linked in. Its undefined symbols
/// are the helpers that LLVM calls: `memcpy` and its kin, and those of libm and libgcc.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Code {
    /// The size of this struct.
    pub size: usize,
    /// The object or the bitcode.
    pub bytes: Bytes,
    /// The stack that a call of an object needs, apart from `Imports::print`.
    pub stack_size: u64,
    /// The size of the block of variables at program scope, or 0 if this kernel uses none. All
    /// kernels of a program share one block.
    pub variables_size: u64,
    /// Its alignment.
    pub variables_alignment: u64,
}

/// A launch that is ready to run. It holds a copy of the arguments, and does not need its kernel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    /// The size of this struct.
    pub size: usize,
    /// The work-groups of all boxes.
    pub groups: u64,
    /// Where those are.
    pub boxes: Slice<GroupBox>,
    /// The packed arguments, aligned to `WORKER_ALIGNMENT`.
    pub arguments: Bytes,
    /// The local memory of one work-group.
    pub local_size: u64,
    /// The scratch memory of one thread, where private values wait at barriers.
    pub scratch_size: u64,
}

/// The service `compiler`, version 1.
///
/// The entries from `device_query` to `kernel_release` have the types and the contracts of those in
/// `DriverTable`, with the compiler as `driver`. They do not look at a context or a device. So a driver
/// either passes its own calls on, or puts them in its table in `clutch_driver_entry` and gives the
/// compiler as its own handle in `start`.
///
/// An entry that fails has called `explain`. Any thread may call any entry at any time.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CompilerTable {
    /// The size of this struct.
    pub size: usize,
    /// Makes a compiler, which lives as long as the process. This starts nothing, and is quick.
    pub create: unsafe extern "C" fn(
        host: *const HostTable,
        request: *const CompilerRequest,
        compiler: *mut DriverHandle,
    ) -> Status,
    /// Writes why this thread's last call failed, as for the message of a `Progress`.
    pub reason: unsafe extern "C" fn(reason: Sink),
    /// Answers the queries about the language, the extensions, work-groups and sub-groups. Ask it
    /// what the driver has no answer to.
    pub device_query: unsafe extern "C" fn(
        compiler: DriverHandle,
        device: DeviceHandle,
        key: u32,
        value: Sink,
    ) -> Status,
    /// Takes OpenCL C and SPIR-V.
    pub compile: unsafe extern "C" fn(
        compiler: DriverHandle,
        context: ContextHandle,
        device: DeviceHandle,
        request: *const CompileRequest,
        log: Sink,
        program: *mut ProgramHandle,
    ) -> Status,
    /// Links programs of this compiler.
    pub link: unsafe extern "C" fn(
        compiler: DriverHandle,
        context: ContextHandle,
        device: DeviceHandle,
        inputs: Slice<ProgramHandle>,
        options: Bytes,
        log: Sink,
        program: *mut ProgramHandle,
    ) -> Status,
    /// Opens a binary of this or an earlier release.
    pub load: unsafe extern "C" fn(
        compiler: DriverHandle,
        context: ContextHandle,
        device: DeviceHandle,
        binary: Bytes,
        program: *mut ProgramHandle,
    ) -> Status,
    /// Writes a binary.
    pub serialise: unsafe extern "C" fn(
        compiler: DriverHandle,
        program: ProgramHandle,
        binary: Sink,
    ) -> Status,
    /// Answers for a program.
    pub program_query: unsafe extern "C" fn(
        compiler: DriverHandle,
        program: ProgramHandle,
        key: u32,
        value: Sink,
    ) -> Status,
    /// Frees a program.
    pub program_release: unsafe extern "C" fn(compiler: DriverHandle, program: ProgramHandle),
    /// Finds a kernel, and describes its parameters.
    pub kernel_create: unsafe extern "C" fn(
        compiler: DriverHandle,
        program: ProgramHandle,
        name: Bytes,
        kernel: *mut KernelHandle,
        info: *mut *const KernelInfo,
    ) -> Status,
    /// Answers for a kernel.
    pub kernel_query: unsafe extern "C" fn(
        compiler: DriverHandle,
        kernel: KernelHandle,
        device: DeviceHandle,
        key: u32,
        input: Bytes,
        value: Sink,
    ) -> Status,
    /// Frees a kernel.
    pub kernel_release: unsafe extern "C" fn(compiler: DriverHandle, kernel: KernelHandle),
    /// Copies and packs a launch's arguments, chooses a local size if it has none, and cuts it into
    /// boxes. A kernel's first launch makes its code, or takes that from the cache.
    ///
    /// The launch's kernel is this compiler's. In place of each `ARGUMENT_MEMORY` the driver gives an
    /// `ARGUMENT_POINTER`: `data` is the address on the device, with the offset added, and the other
    /// fields are not read.
    pub dispatch: unsafe extern "C" fn(
        compiler: DriverHandle,
        launch: *const Launch,
        dispatch: *mut *const Dispatch,
    ) -> Status,
    /// Frees a dispatch.
    pub dispatch_release: unsafe extern "C" fn(compiler: DriverHandle, dispatch: *const Dispatch),
    /// For `FORM_LOADED`: runs the work-groups from `first` up to `end`, of `Dispatch::groups`, on this
    /// thread. It provides the stack, local memory and program variables. Threads may run different
    /// spans at once. What `printf` prints goes to `output`, for the host's `print`.
    pub run: unsafe extern "C" fn(
        compiler: DriverHandle,
        dispatch: *const Dispatch,
        first: u64,
        end: u64,
        output: Sink,
    ) -> Status,
    /// For the other forms: a kernel's code, which is valid until the kernel is released. The driver
    /// loads it, and calls its `GroupsFunction` for each box of a dispatch.
    pub code: unsafe extern "C" fn(
        compiler: DriverHandle,
        kernel: KernelHandle,
        code: *mut *const Code,
    ) -> Status,
    /// Writes the first contents of the block of variables, for a block at this address on the device.
    pub variables: unsafe extern "C" fn(
        compiler: DriverHandle,
        kernel: KernelHandle,
        address: u64,
        contents: Sink,
    ) -> Status,
    /// Writes the text of a record from `Imports::print`. Its strings are constants of the code:
    /// `image` is a copy of the device's memory from `image_address` on that holds them. With an empty
    /// image they are read in this process.
    pub format: unsafe extern "C" fn(
        compiler: DriverHandle,
        record: Slice<u64>,
        image: Bytes,
        image_address: u64,
        text: Sink,
    ) -> Status,
}
