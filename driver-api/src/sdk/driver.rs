//! The trait that every driver implements.

use super::{Batch, Host, Value};
use crate::abi::{self, MemoryRequest, StreamRequest, Ticket};
use crate::{Compilation, Error, KernelInfo, Result};
use std::ffi::CStr;
use std::sync::Arc;

/// A device, as a driver lists it.
#[derive(Debug)]
pub struct Listed<Device> {
    pub(crate) device: Device,
    pub(crate) memory_domain: u32,
    pub(crate) flags: u32,
}

impl<Device> Listed<Device> {
    /// A device in [`abi::DOMAIN_HOST`] or in a memory domain of the driver's own. Devices of one
    /// domain share their allocations; the host copies between domains.
    pub fn new(device: Device, memory_domain: u32) -> Self {
        Self { device, memory_domain, flags: 0 }
    }

    /// The device orders work by [`Batch::waits`], so the host need not hold batches back.
    pub fn taking_waits(mut self) -> Self {
        self.flags |= abi::DEVICE_WAITS;
        self
    }

    /// The device shares nothing with the driver's others: see [`abi::DEVICE_APART`].
    pub fn apart(mut self) -> Self {
        self.flags |= abi::DEVICE_APART;
        self
    }
}

/// Memory that a driver has allocated.
#[derive(Debug)]
pub struct Allocation<Memory> {
    pub(crate) memory: Memory,
    pub(crate) host_address: *mut u8,
    pub(crate) device_address: u64,
}

impl<Memory> Allocation<Memory> {
    /// Memory that only commands touch.
    pub fn new(memory: Memory) -> Self {
        Self { memory, host_address: std::ptr::null_mut(), device_address: 0 }
    }

    /// Memory that the host also reads and writes itself, as it must in [`abi::DOMAIN_HOST`] and in
    /// shared memory.
    ///
    /// # Safety
    /// The requested bytes at `address` are writable, and stay there until `memory` is dropped.
    pub unsafe fn at_host_address(memory: Memory, address: *mut u8) -> Self {
        Self { memory, host_address: address, device_address: 0 }
    }

    /// Adds the address at which kernels always see the memory.
    pub fn with_device_address(self, device_address: u64) -> Self {
        Self { device_address, ..self }
    }
}

/// A driver. Its methods are the entries of [`abi::DriverTable`], where each contract is written in
/// full. Any of them may be called from any thread; use `()` for a kind of object that is never made.
#[allow(unused_variables)]
pub trait Driver: Sized + Send + Sync + 'static {
    /// A short name. It is also the section of the driver's settings.
    const NAME: &'static CStr;
    /// A hint: the `cl_device_type`s that its devices can have, or 0 for any.
    const DEVICE_TYPES: u64 = 0;

    /// A device or a sub-device.
    type Device: Send + Sync + 'static;
    /// Some of the driver's devices, opened together.
    type Context: Send + Sync + 'static;
    /// A run of bytes.
    type Memory: Send + Sync + 'static;
    /// An in-order timeline of commands on one device.
    type Stream: Send + Sync + 'static;
    /// A compiled object, library or executable for one device.
    type Program: Send + Sync + 'static;
    /// A kernel of an executable. It holds no arguments.
    type Kernel: Send + Sync + 'static;
    /// An image, sampler, pipe or on-device queue.
    type Object: Send + Sync + 'static;

    /// Starts the driver, once. It is never dropped.
    fn start(host: Host) -> Result<Self>;

    /// Lists the devices, once, in a stable order. Having none is no error.
    fn devices(&self) -> Result<Vec<Listed<Self::Device>>>;

    /// For devices that are slow to start: lists those not yet listed that may have one of these
    /// `cl_device_type`s. Calls never overlap, and come after [`Driver::devices`].
    fn more_devices(&self, types: u64) -> Result<Vec<Listed<Self::Device>>> {
        Ok(Vec::new())
    }

    /// Answers a `cl_device_info`. With `None` the host gives the least that OpenCL allows, but a
    /// device must answer `CL_DEVICE_NAME`, `CL_DEVICE_TYPE`, `CL_DEVICE_GLOBAL_MEM_SIZE` and
    /// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
    fn device_query(&self, device: &Arc<Self::Device>, key: u32) -> Option<Value>;

    /// Opens one or more different devices for an OpenCL context.
    fn open(&self, devices: &[Arc<Self::Device>]) -> Result<Self::Context>;

    /// Allocates in the memory domain of `device`.
    fn allocate(
        &self,
        context: &Arc<Self::Context>,
        device: &Arc<Self::Device>,
        request: &MemoryRequest,
    ) -> Result<Allocation<Self::Memory>>;

    /// Makes a stream.
    fn stream(
        &self,
        context: &Arc<Self::Context>,
        device: &Arc<Self::Device>,
        request: &StreamRequest,
    ) -> Result<Self::Stream>;

    /// Takes a batch, and may run it at once with [`Batch::run`]. The ticket, which must not decrease
    /// along the stream, names the batch in [`Driver::wait`] and [`Batch::waits`].
    ///
    /// Calls on one stream never overlap. The host may call the driver again from inside the end of
    /// a command, so hold no lock while ending one.
    fn submit(&self, stream: &Arc<Self::Stream>, batch: Batch<Self>) -> Ticket;

    /// Sees to it that all batches so far end with no further call from the host.
    fn flush(&self, stream: &Arc<Self::Stream>) {}

    /// Flushes, and reports what has ended, without blocking.
    fn poll(&self, stream: &Arc<Self::Stream>) {
        self.flush(stream);
    }

    /// Flushes, and may use the calling thread until the batch has ended. If it returns sooner, the
    /// host sleeps.
    fn wait(&self, stream: &Arc<Self::Stream>, ticket: Ticket) {
        self.flush(stream);
    }

    /// Makes a program from an input that the device reports it can take. Bad input gives
    /// `CL_BUILD_PROGRAM_FAILURE` and bad options `CL_INVALID_BUILD_OPTIONS`.
    fn compile(
        &self,
        context: &Arc<Self::Context>,
        device: &Arc<Self::Device>,
        request: &Compilation,
        log: &mut String,
    ) -> Result<Self::Program> {
        Err(Error::unsupported("programs"))
    }

    /// Links to a library if the options have `-create-library`, else to an executable.
    fn link(
        &self,
        context: &Arc<Self::Context>,
        device: &Arc<Self::Device>,
        inputs: &[Arc<Self::Program>],
        options: &[u8],
        log: &mut String,
    ) -> Result<Self::Program> {
        Err(Error::unsupported("linking"))
    }

    /// Makes a program from what [`Driver::serialise`] gave. The bytes come from the application,
    /// unchecked: the answer to bad ones is `CL_INVALID_BINARY`.
    fn load(
        &self,
        context: &Arc<Self::Context>,
        device: &Arc<Self::Device>,
        binary: &[u8],
    ) -> Result<Self::Program> {
        Err(Error::new(opencl_sys::CL_INVALID_BINARY, "the driver has no program binaries"))
    }

    /// A program's binary, which is empty if it has none.
    fn serialise(&self, program: &Arc<Self::Program>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Answers `CL_PROGRAM_BINARY_TYPE`, for an executable `CL_PROGRAM_KERNEL_NAMES`, and optionally
    /// `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE`.
    fn program_query(&self, program: &Arc<Self::Program>, key: u32) -> Option<Value> {
        None
    }

    /// Finds a kernel of an executable, or gives `CL_INVALID_KERNEL_NAME`.
    fn kernel(
        &self,
        program: &Arc<Self::Program>,
        name: &str,
    ) -> Result<(Self::Kernel, KernelInfo)> {
        Err(Error::unsupported("kernels"))
    }

    /// The local size that a launch of `range` on `device` would get.
    fn local_size(
        &self,
        kernel: &Arc<Self::Kernel>,
        device: &Arc<Self::Device>,
        range: &abi::Range,
    ) -> Option<[u64; 3]> {
        None
    }

    /// Answers a `cl_kernel_work_group_info` or `cl_kernel_sub_group_info` that [`KernelInfo`] does
    /// not.
    fn kernel_query(
        &self,
        kernel: &Arc<Self::Kernel>,
        device: &Arc<Self::Device>,
        key: u32,
        input: &[u8],
    ) -> Option<Value> {
        None
    }
}
