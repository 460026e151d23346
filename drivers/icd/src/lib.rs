//! The bridge: other vendors' OpenCL devices, shown as Clutch's.
//!
//! It is off unless `icd.libraries` or `icd.enabled` is set, so that no device is listed twice. Each
//! device has a vendor's context of its own: OpenCL leaves it undefined when two devices write parts
//! of one buffer, and the host allows that.

#[macro_use]
mod vendor;
#[macro_use]
mod steps;

mod binary;
mod bridge;
mod device;
mod image;
mod in_place;
mod kernel;
mod memory;
mod parameters;
mod program;
mod reporter;
mod shared;
mod sources;
mod stream;
mod transfer;

use bridge::Bridge;
use clutch_driver_api::abi::{
    self, MemoryRequest, SamplerRequest, SharedRequest, StreamRequest, Ticket,
};
use clutch_driver_api::sdk::{self, *};
use device::{Contexts, Device};
use image::Object;
use kernel::Kernel;
use memory::Memory;
use opencl_sys::*;
use program::Program;
use std::ffi::CStr;
use std::sync::Arc;
use stream::Stream;
use vendor::{Queue, Sampler};

clutch_driver_api::export_driver!(Bridge: Images, SharedMemory);

impl Driver for Bridge {
    const NAME: &'static CStr = c"icd";

    type Device = Device;
    type Context = Contexts;
    type Memory = Memory;
    type Stream = Stream;
    type Program = Program;
    type Kernel = Kernel;
    type Object = Object;

    fn start(host: Host) -> Result<Self> {
        Ok(Self { sources: sources::Sources::new(host).into() })
    }

    fn devices(&self) -> Result<Vec<Listed<Device>>> {
        Ok(Vec::new())
    }

    fn more_devices(&self, types: u64) -> Result<Vec<Listed<Device>>> {
        Ok(clutch_process::lock(&self.sources).load(types))
    }

    fn device_query(&self, device: &Arc<Device>, key: u32) -> Option<Value> {
        device.report(key)
    }

    fn open(&self, devices: &[Arc<Device>]) -> Result<Contexts> {
        Contexts::open(devices)
    }

    fn allocate(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &MemoryRequest,
    ) -> Result<Allocation<Memory>> {
        Memory::allocate(context.opened(device)?, request)
    }

    fn stream(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &StreamRequest,
    ) -> Result<Stream> {
        let properties =
            if request.flags & abi::STREAM_TIMED != 0 { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let raw = context.of(device)?.raw();
        // SAFETY: the handles are alive.
        let queue = unsafe {
            create!(Queue, device.platform, clCreateCommandQueue(raw, device.id, properties))
        };
        Ok(Stream::new(queue?, context.opened(device)?))
    }

    fn submit(&self, stream: &Arc<Stream>, batch: Batch<Self>) -> Ticket {
        stream.submit(batch)
    }

    fn flush(&self, stream: &Arc<Stream>) {
        stream.flush();
    }

    fn poll(&self, stream: &Arc<Stream>) {
        stream.report();
        stream.flush();
    }

    fn wait(&self, stream: &Arc<Stream>, ticket: Ticket) {
        stream.wait(ticket);
    }

    fn compile(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &Compilation,
        log: &mut String,
    ) -> Result<Program> {
        Program::compile(context.of(device)?, device, request, log)
    }

    fn link(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        inputs: &[Arc<Program>],
        options: &[u8],
        log: &mut String,
    ) -> Result<Program> {
        Program::link(context.of(device)?, device, inputs, options, log)
    }

    fn load(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        binary: &[u8],
    ) -> Result<Program> {
        Program::load(context.of(device)?, device, binary)
    }

    fn serialise(&self, program: &Arc<Program>) -> Result<Vec<u8>> {
        program.serialise()
    }

    fn program_query(&self, program: &Arc<Program>, key: u32) -> Option<Value> {
        match key {
            CL_PROGRAM_BINARY_TYPE => Some(program.binary_type.into()),
            CL_PROGRAM_KERNEL_NAMES => program.kernel_names().map(Value::from),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                program.ask_of_build(key).ok().map(|answer| Value(answer.0))
            }
            _ => None,
        }
    }

    fn kernel(&self, program: &Arc<Program>, name: &str) -> Result<(Kernel, KernelInfo)> {
        Kernel::new(program, name)
    }

    fn local_size(
        &self,
        kernel: &Arc<Kernel>,
        _: &Arc<Device>,
        range: &abi::Range,
    ) -> Option<[u64; 3]> {
        kernel.local_size(range)
    }

    fn kernel_query(
        &self,
        kernel: &Arc<Kernel>,
        _: &Arc<Device>,
        key: u32,
        input: &[u8],
    ) -> Option<Value> {
        let answer = match key {
            CL_KERNEL_WORK_GROUP_SIZE..=CL_KERNEL_GLOBAL_WORK_SIZE
            | CL_KERNEL_SPILL_MEM_SIZE_INTEL => kernel.ask_of_groups(key),
            _ => kernel.ask_of_sub_groups(key, input),
        };
        answer.ok().map(|answer| Value(answer.0))
    }
}

impl SharedMemory for Bridge {
    fn allocate_shared(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &SharedRequest,
    ) -> Result<Allocation<Memory>> {
        Ok(Memory::shared(shared::Shared::new(context.opened(device)?, request)?, request.length))
    }
}

impl Images for Bridge {
    fn formats(&self, device: &Arc<Device>, image_type: u32, flags: u64) -> Result<Vec<[u32; 2]>> {
        device.formats(image_type, flags)
    }

    fn image(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &sdk::Image<Self>,
    ) -> Result<Object> {
        image::Image::new(context.opened(device)?, request.memory, &request.layout)
            .map(Object::Image)
    }

    fn sampler(
        &self,
        context: &Arc<Contexts>,
        device: &Arc<Device>,
        request: &SamplerRequest,
    ) -> Result<Object> {
        let (platform, raw) = (device.platform, context.of(device)?.raw());
        let SamplerRequest { normalised, addressing, filter, .. } = *request;
        // SAFETY: the context is alive.
        unsafe { create!(Sampler, platform, clCreateSampler(raw, normalised, addressing, filter)) }
            .map(Object::Sampler)
    }
}
