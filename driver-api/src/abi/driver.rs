//! What a driver offers to the host.

use super::*;
use abi_stable::StableAbi;
use std::ffi::{c_char, c_void};

/// The type of `clutch_driver_entry`, the one function that a driver exports. It returns a table
/// that lives as long as the process, for an ABI version from `oldest` to `newest` if it can, and
/// else for its own, so that the host can say why it refuses. It starts nothing, but may ask for a
/// `service`. The host copies the table at once, so entries that are set later are not seen.
pub type Entry =
    unsafe extern "C" fn(host: *const HostTable, oldest: u32, newest: u32) -> *const DriverTable;

/// The memory domain of devices that work directly on the host's memory.
pub const DOMAIN_HOST: u32 = 0;

/// The device takes `Batch::waits`. Otherwise the host holds a batch back until what it depends on
/// has ended or is earlier in the same stream.
pub const DEVICE_WAITS: u32 = 1;

/// The device shares no handle and no shared memory with the driver's other devices, even in
/// `DOMAIN_HOST`. Unless it has system SVM, it reaches only shared memory that was allocated for it.
pub const DEVICE_APART: u32 = 2;

/// A key for `device_query`. The answer is a `uint64_t`: the local memory up to which the host passes
/// launches on, if that is more than `CL_DEVICE_LOCAL_MEM_SIZE`.
pub const DEVICE_QUERY_MOST_LOCAL_MEMORY: u32 = 0x7000_0002;

/// A device, as it is listed.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, StableAbi)]
pub struct DeviceEntry {
    /// Valid as long as the process.
    pub handle: DeviceHandle,
    /// `DOMAIN_HOST`, which all drivers share, or a number of this driver's own. Devices of one
    /// driver and one domain share their allocations; the host copies between domains.
    pub memory_domain: u32,
    /// `DEVICE_` flags.
    pub flags: u32,
}

/// What to allocate.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryRequest {
    /// The size of this struct.
    pub size: usize,
    /// In bytes; not 0.
    pub length: u64,
    /// A hint: the application's `cl_mem_flags`.
    pub flags: u64,
    /// Null, or in `DOMAIN_HOST` the bytes to use in place. They may have any alignment, and outlive
    /// the handle.
    pub host_address: *mut c_void,
}

/// What was allocated. Its contents are undefined.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, StableAbi)]
pub struct Allocation {
    /// What commands call it.
    pub handle: MemoryHandle,
    /// In `DOMAIN_HOST` its address, where the host reads and writes it between commands; else null.
    pub host_address: *mut c_void,
    /// Its address as kernels see it, or 0 if that is not fixed.
    pub device_address: u64,
}

/// A driver's entries. Those up to `submit` are required.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct DriverTable {
    /// The size of this struct.
    pub size: usize,
    /// `ABI_VERSION`. This field and `size` are the same in every version.
    pub abi_version: u32,
    /// A short name such as `cpu`, with a NUL. Of two drivers with one name, the first is used.
    pub name: *const c_char,
    /// Starts the driver, once, before any other entry. A driver is never stopped or unloaded.
    pub start:
        Option<unsafe extern "C" fn(host: *const HostTable, driver: *mut DriverHandle) -> Status>,
    /// Writes a `DeviceEntry` for each device, in a stable order. Having none is no error.
    pub devices: Option<unsafe extern "C" fn(driver: DriverHandle, devices: Sink) -> Status>,
    /// Writes the value of a `cl_device_info` as `clGetDeviceInfo` would, but text needs no NUL.
    /// On `CL_INVALID_VALUE` the host gives the least that OpenCL allows. A device must answer
    /// `CL_DEVICE_NAME`, `CL_DEVICE_TYPE`, `CL_DEVICE_GLOBAL_MEM_SIZE` and
    /// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
    pub device_query: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            device: DeviceHandle,
            key: u32,
            value: Sink,
        ) -> Status,
    >,
    /// Opens one or more different devices for an OpenCL context. A driver with no state for a
    /// context may give the same handle each time.
    pub context_open: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            devices: Slice<DeviceHandle>,
            context: *mut ContextHandle,
        ) -> Status,
    >,
    /// Closes a context.
    pub context_close: Option<unsafe extern "C" fn(driver: DriverHandle, context: ContextHandle)>,
    /// Allocates in the memory domain of `device`, aligned to `CL_DEVICE_MEM_BASE_ADDR_ALIGN`. That
    /// is in bits; for a driver that does not answer it, it is 128 bytes.
    pub allocate: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            context: ContextHandle,
            device: DeviceHandle,
            request: *const MemoryRequest,
            allocation: *mut Allocation,
        ) -> Status,
    >,
    /// Frees memory.
    pub memory_release: Option<unsafe extern "C" fn(driver: DriverHandle, memory: MemoryHandle)>,
    /// Makes a stream.
    pub stream_create: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            context: ContextHandle,
            device: DeviceHandle,
            request: *const StreamRequest,
            stream: *mut StreamHandle,
        ) -> Status,
    >,
    /// Frees a stream whose commands have all been reported as ended. The thread that reported the
    /// last may still be on its way out of `progress`. This is never called from inside `progress`,
    /// so it may join that thread.
    pub stream_release: Option<unsafe extern "C" fn(driver: DriverHandle, stream: StreamHandle)>,
    /// Accepts a batch, and may run it before it returns. On an error it has accepted and reported
    /// nothing. Work may be held back until `flush`, `poll` or `wait`.
    pub submit: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            stream: StreamHandle,
            batch: *const Batch,
            ticket: *mut Ticket,
        ) -> Status,
    >,
    /// Sees to it that all batches so far, and those that they wait for, end and are reported with no
    /// further call from the host. Null if `submit` does that.
    pub flush: Option<unsafe extern "C" fn(driver: DriverHandle, stream: StreamHandle)>,
    /// Flushes, and reports what has ended, without blocking. The host also calls it when a callback or
    /// a command waits for a report, so the rest should be prompt. Null if reports are never late.
    pub poll: Option<unsafe extern "C" fn(driver: DriverHandle, stream: StreamHandle)>,
    /// Lends this thread to the driver, which flushes and may run commands on it. It returns when the
    /// batch has ended, or sooner if it has no use for the thread: the host goes by `progress` alone,
    /// and sleeps until then. If this is null the host flushes and sleeps.
    pub wait:
        Option<unsafe extern "C" fn(driver: DriverHandle, stream: StreamHandle, ticket: Ticket)>,
    /// Makes a program from source, SPIR-V or built-in kernels. Bad input gives
    /// `CL_BUILD_PROGRAM_FAILURE` and bad options `CL_INVALID_BUILD_OPTIONS`, here and in `link`;
    /// the host turns them into the codes of the call that the application made.
    pub compile: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            context: ContextHandle,
            device: DeviceHandle,
            request: *const CompileRequest,
            log: Sink,
            program: *mut ProgramHandle,
        ) -> Status,
    >,
    /// Links objects and libraries: to a library if the options have `-create-library`, else to an
    /// executable. The result does not depend on the inputs staying alive.
    pub link: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            context: ContextHandle,
            device: DeviceHandle,
            inputs: Slice<ProgramHandle>,
            options: Bytes,
            log: Sink,
            program: *mut ProgramHandle,
        ) -> Status,
    >,
    /// Makes a program from what `serialise` wrote. The bytes come from the application, unchecked:
    /// the answer to bad ones is `CL_INVALID_BINARY`.
    pub load: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            context: ContextHandle,
            device: DeviceHandle,
            binary: Bytes,
            program: *mut ProgramHandle,
        ) -> Status,
    >,
    /// Writes a program's binary.
    pub serialise: Option<
        unsafe extern "C" fn(driver: DriverHandle, program: ProgramHandle, binary: Sink) -> Status,
    >,
    /// Like `device_query`. A program must answer `CL_PROGRAM_BINARY_TYPE`, and an executable
    /// `CL_PROGRAM_KERNEL_NAMES`; `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE` is optional.
    pub program_query: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            program: ProgramHandle,
            key: u32,
            value: Sink,
        ) -> Status,
    >,
    /// Frees a program.
    pub program_release: Option<unsafe extern "C" fn(driver: DriverHandle, program: ProgramHandle)>,
    /// Finds a kernel of an executable, or returns `CL_INVALID_KERNEL_NAME`. `info`, and all that it
    /// points to, is the driver's and stays valid until the kernel is released.
    pub kernel_create: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            program: ProgramHandle,
            name: Bytes,
            kernel: *mut KernelHandle,
            info: *mut *const KernelInfo,
        ) -> Status,
    >,
    /// Answers `KERNEL_QUERY_LOCAL_SIZE`, and any `cl_kernel_work_group_info` or
    /// `cl_kernel_sub_group_info` that `KernelInfo` does not, or returns `CL_INVALID_VALUE`. For
    /// `CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT` it gives three sizes, of which only the first may
    /// exceed 1. An answer to `CL_KERNEL_WORK_GROUP_SIZE` lowers what the application is told, but
    /// not what a launch may have. `device` is where the kernel would run.
    pub kernel_query: Option<
        unsafe extern "C" fn(
            driver: DriverHandle,
            kernel: KernelHandle,
            device: DeviceHandle,
            key: u32,
            input: Bytes,
            value: Sink,
        ) -> Status,
    >,
    /// Frees a kernel.
    pub kernel_release: Option<unsafe extern "C" fn(driver: DriverHandle, kernel: KernelHandle)>,
    /// Returns the table of an optional ability, which lives as long as the process, or null.
    pub ability: Option<
        unsafe extern "C" fn(driver: DriverHandle, name: Bytes, version: u32) -> *const c_void,
    >,
    /// Frees an image, sampler, pipe or on-device queue. Required if an ability makes them.
    pub object_release: Option<unsafe extern "C" fn(driver: DriverHandle, object: ObjectHandle)>,
    /// A hint: the `cl_device_type`s that its devices can have, or 0 for any. The host need not start
    /// the driver until an application asks for one of them.
    pub device_types: u64,
    /// Like `devices`, but it may leave out those that have none of these `cl_device_type`s, and so
    /// need not start them. A device has the same handle in every list.
    pub devices_of_type:
        Option<unsafe extern "C" fn(driver: DriverHandle, types: u64, devices: Sink) -> Status>,
}

// SAFETY: the table and its name never change, and the ABI lets any thread call it.
unsafe impl Send for DriverTable {}
// SAFETY: as above.
unsafe impl Sync for DriverTable {}
