//! The CPU's implementation of the SDK's `Driver` trait and of its optional abilities.

use std::ffi::CStr;
use std::sync::Arc;

use clutch_compiler_client::Program as Compiled;
use clutch_driver_api::abi::{
    self, MemoryRequest, SamplerRequest, SharedRequest, StreamRequest, Ticket,
};
use clutch_driver_api::sdk::{
    Allocation, Batch, Compilation, DeviceQueues, Driver, Host, Image, Images, KernelInfo, Listed,
    Pipes, ProgramVariables, SharedMemory, SubDevices, Value,
};
use clutch_driver_support::processor::Processor;
use clutch_driver_support::{images, sub_groups};

use crate::device::Device;
use crate::error::Result;
use crate::kernel::{Kernel, SUB_GROUP_SIZES};
use crate::memory::Memory;
use crate::object::{self, Object};
use crate::pool::Hints;
use crate::program::{Module, Toolchain};
use crate::stream::Stream;
use crate::stream::snapshot::Objects;

type Program = clutch_driver_support::program::Program<Module, Kernel>;

pub struct Cpu {
    processor: Arc<Processor>,
    toolchain: Arc<Toolchain>,
}

fn in_host_memory(memory: Memory) -> Allocation<Memory> {
    let address = memory.address();
    // SAFETY: the bytes stay in place as long as `memory` lives.
    unsafe { Allocation::at_host_address(memory, address) }.with_device_address(address as u64)
}

impl Cpu {
    /// Fails the build of a program that demands what the device does not have.
    fn admit(&self, compiled: Compiled, log: &mut String) -> Result<Program> {
        sub_groups::check_required(&compiled, &SUB_GROUP_SIZES, log)?;
        Ok(Program::new(Module::new(&self.toolchain, compiled)))
    }
}

impl Objects for Cpu {}

impl Driver for Cpu {
    const NAME: &'static CStr = c"cpu";

    type Device = Device;
    type Context = ();
    type Memory = Memory;
    type Stream = Stream;
    type Program = Program;
    type Kernel = Arc<Kernel>;
    type Object = Object;

    fn start(host: Host) -> Result<Self> {
        let processor = Processor::identify(host.setting("cpu.isa").as_deref());
        let toolchain =
            Toolchain::new(host, processor.target.clone(), crate::check::calls::address_of);
        Ok(Self { processor: Arc::new(processor), toolchain: Arc::new(toolchain) })
    }

    fn devices(&self) -> Result<Vec<Listed<Device>>> {
        let device = Device::whole(self.toolchain.host, Arc::clone(&self.processor));
        Ok(vec![Listed::new(device, abi::DOMAIN_HOST)])
    }

    fn device_query(&self, device: &Arc<Device>, key: u32) -> Option<Value> {
        device.query(key).or_else(|| self.toolchain.frontend.device_query(key))
    }

    fn open(&self, _: &[Arc<Device>]) -> Result<()> {
        Ok(())
    }

    fn allocate(
        &self,
        _: &Arc<()>,
        _: &Arc<Device>,
        request: &MemoryRequest,
    ) -> Result<Allocation<Memory>> {
        if request.host_address.is_null() {
            let mut memory = Memory::allocate(request.length, 1)?;
            let is_blank = request.flags & opencl_sys::CL_MEM_COPY_HOST_PTR == 0;
            if is_blank && self.toolchain.checks().is_some_and(|checks| checks.uninitialised) {
                // SAFETY: it has just been allocated.
                unsafe { memory.record_as_fresh(request.length) };
            }
            return Ok(in_host_memory(memory));
        }
        Ok(in_host_memory(Memory::borrowed(request.host_address.cast())))
    }

    fn stream(&self, _: &Arc<()>, device: &Arc<Device>, request: &StreamRequest) -> Result<Stream> {
        Ok(Stream::new(Arc::clone(device), Hints::of(request)))
    }

    fn submit(&self, stream: &Arc<Stream>, batch: Batch<Self>) -> Ticket {
        stream.state().submit(batch)
    }

    fn wait(&self, stream: &Arc<Stream>, ticket: Ticket) {
        stream.state().wait(ticket);
    }

    fn compile(
        &self,
        _: &Arc<()>,
        _: &Arc<Device>,
        request: &Compilation,
        log: &mut String,
    ) -> Result<Program> {
        self.admit(self.toolchain.frontend.compile(request, log)?, log)
    }

    fn link(
        &self,
        _: &Arc<()>,
        _: &Arc<Device>,
        inputs: &[Arc<Program>],
        options: &[u8],
        log: &mut String,
    ) -> Result<Program> {
        let inputs: Vec<_> = inputs.iter().map(|input| &input.module.compiled).collect();
        self.admit(self.toolchain.frontend.link(&inputs, options, log)?, log)
    }

    fn load(&self, _: &Arc<()>, _: &Arc<Device>, binary: &[u8]) -> Result<Program> {
        Ok(Program::new(Module::new(&self.toolchain, self.toolchain.frontend.load(binary)?)))
    }

    fn serialise(&self, program: &Arc<Program>) -> Result<Vec<u8>> {
        Ok(program.module.binary())
    }

    fn program_query(&self, program: &Arc<Program>, key: u32) -> Option<Value> {
        clutch_driver_support::program_query(&program.module.compiled, key)
    }

    fn kernel(&self, program: &Arc<Program>, name: &str) -> Result<(Arc<Kernel>, KernelInfo)> {
        let kernel = program.kernel(name, Kernel::new)?;
        let info = kernel.info();
        Ok((kernel, info))
    }

    fn kernel_query(
        &self,
        kernel: &Arc<Arc<Kernel>>,
        _: &Arc<Device>,
        key: u32,
        input: &[u8],
    ) -> Option<Value> {
        if key != opencl_sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE {
            return clutch_driver_support::kernel_query(kernel.reflection(), key);
        }
        let local = sub_groups::queried_local_size(input);
        kernel.narrowed_sub_groups(local).map(|size| (size as usize).into())
    }

    fn local_size(
        &self,
        kernel: &Arc<Arc<Kernel>>,
        device: &Arc<Device>,
        range: &abi::Range,
    ) -> Option<[u64; 3]> {
        Some(kernel.local_size(range.global.map(|size| size.max(1)), device.compute_units()))
    }
}

impl Images for Cpu {
    fn formats(&self, _: &Arc<Device>, image_type: u32, _: u64) -> Result<Vec<[u32; 2]>> {
        Ok(images::formats(image_type))
    }

    fn image(&self, _: &Arc<()>, _: &Arc<Device>, request: &Image<Self>) -> Result<Object> {
        let (descriptor, length) = images::descriptor(request.memory.address(), &request.layout)?;
        Ok(Object::Image(object::Image { descriptor, length }))
    }

    fn sampler(&self, _: &Arc<()>, _: &Arc<Device>, request: &SamplerRequest) -> Result<Object> {
        Ok(Object::Sampler(images::sampler_bits(request)))
    }
}

impl SharedMemory for Cpu {
    fn allocate_shared(
        &self,
        _: &Arc<()>,
        _: &Arc<Device>,
        request: &SharedRequest,
    ) -> Result<Allocation<Memory>> {
        let mut memory = Memory::allocate(request.length, request.alignment)?;
        memory.record_bounds(request.length);
        Ok(in_host_memory(memory))
    }
}

impl SubDevices for Cpu {
    fn partition(&self, device: &Arc<Device>, properties: &[isize]) -> Result<Vec<Device>> {
        device.partition(properties)
    }
}

impl Pipes for Cpu {
    fn pipe(&self, _: &Arc<()>, _: &Arc<Device>, packet_size: u32, packets: u32) -> Result<Object> {
        Object::pipe(packet_size, packets)
    }
}

impl DeviceQueues for Cpu {
    fn device_queue(&self, _: &Arc<()>, _: &Arc<Device>, _: u64, _: u32) -> Result<Object> {
        Ok(Object::Queue)
    }
}

impl ProgramVariables for Cpu {
    fn variable(&self, program: &Arc<Program>, name: &str) -> Result<std::ops::Range<u64>> {
        let module = &program.module;
        let (block, bytes) = module.toolchain.frontend.variable(&module.compiled, name)?;
        let start = module.variables(&block)?.address() as u64;
        Ok(start + bytes.start..start + bytes.end)
    }
}
