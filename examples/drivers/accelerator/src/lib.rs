//! A sample driver that takes OpenCL C and SPIR-V: a simulated accelerator with memory of its own
//! and an asynchronous queue. Clutch's compiler does all the work on programs.

mod memory;
mod queue;

use clutch_driver_api::abi::{MemoryRequest, Range, StreamRequest, Ticket};
use clutch_driver_api::export_driver;
use clutch_driver_api::sdk::compiler::{Compiler, Kernel, Options, Program};
use clutch_driver_api::sdk::*;
use memory::Bank;
use opencl_sys::*;
use queue::Queue;
use std::ffi::CStr;
use std::sync::Arc;

const MEMORY_SIZE: u64 = 1 << 30;
/// The work-groups that run at once.
const CORES: u32 = 2;

struct Accelerator {
    compiler: Compiler,
}

export_driver!(Accelerator);

impl Driver for Accelerator {
    const NAME: &'static CStr = c"accelerator";
    const DEVICE_TYPES: u64 = CL_DEVICE_TYPE_ACCELERATOR;

    type Device = ();
    type Context = ();
    type Memory = Bank;
    type Stream = Queue;
    type Program = Program;
    type Kernel = Kernel;
    type Object = ();

    fn start(host: Host) -> Result<Self> {
        let options = Options { compute_units: CORES, ..Options::default() };
        Ok(Self { compiler: Compiler::new(host, &options)? })
    }

    fn devices(&self) -> Result<Vec<Listed<()>>> {
        // Domain 0 is the host's memory. Any other is the driver's own.
        Ok(vec![Listed::new((), 1)])
    }

    fn device_query(&self, _: &Arc<()>, key: u32) -> Option<Value> {
        Some(match key {
            CL_DEVICE_NAME => "Simulated accelerator".into(),
            CL_DEVICE_VENDOR => "Clutch".into(),
            CL_DEVICE_TYPE => CL_DEVICE_TYPE_ACCELERATOR.into(),
            CL_DEVICE_GLOBAL_MEM_SIZE => MEMORY_SIZE.into(),
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => (MEMORY_SIZE / 4).into(),
            CL_DEVICE_LOCAL_MEM_SIZE => (64u64 << 10).into(),
            _ => return self.compiler.device_query(key),
        })
    }

    fn open(&self, _: &[Arc<()>]) -> Result<()> {
        Ok(())
    }

    fn allocate(
        &self,
        _: &Arc<()>,
        _: &Arc<()>,
        request: &MemoryRequest,
    ) -> Result<Allocation<Bank>> {
        Bank::new(request.length as usize).map(Allocation::new)
    }

    fn stream(&self, _: &Arc<()>, _: &Arc<()>, _: &StreamRequest) -> Result<Queue> {
        Queue::start()
    }

    fn submit(&self, queue: &Arc<Queue>, batch: Batch<Self>) -> Ticket {
        queue.push(batch);
        // A ticket is for `wait` and for waits on the device. This driver has neither.
        0
    }

    fn compile(
        &self,
        _: &Arc<()>,
        _: &Arc<()>,
        request: &Compilation,
        log: &mut String,
    ) -> Result<Program> {
        self.compiler.compile(request, log)
    }

    fn link(
        &self,
        _: &Arc<()>,
        _: &Arc<()>,
        inputs: &[Arc<Program>],
        options: &[u8],
        log: &mut String,
    ) -> Result<Program> {
        self.compiler.link(inputs, options, log)
    }

    fn load(&self, _: &Arc<()>, _: &Arc<()>, binary: &[u8]) -> Result<Program> {
        self.compiler.load(binary)
    }

    fn serialise(&self, program: &Arc<Program>) -> Result<Vec<u8>> {
        program.serialise()
    }

    fn program_query(&self, program: &Arc<Program>, key: u32) -> Option<Value> {
        program.query(key)
    }

    fn kernel(&self, program: &Arc<Program>, name: &str) -> Result<(Kernel, KernelInfo)> {
        program.kernel(name)
    }

    fn local_size(&self, kernel: &Arc<Kernel>, _: &Arc<()>, range: &Range) -> Option<[u64; 3]> {
        kernel.local_size(range)
    }

    fn kernel_query(
        &self,
        kernel: &Arc<Kernel>,
        _: &Arc<()>,
        key: u32,
        input: &[u8],
    ) -> Option<Value> {
        kernel.query(key, input)
    }
}
