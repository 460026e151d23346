//! A sample driver: `CL_DEVICE_TYPE_CUSTOM` devices with memory of their own and built-in kernels.
//!
//! The setting `sample_rust.devices` says how many there are.

#![forbid(unsafe_code)]

mod kernels;
mod memory;

use clutch_driver_api::abi::{MemoryRequest, StreamRequest, Ticket};
use clutch_driver_api::export_driver;
use clutch_driver_api::sdk::*;
use kernels::BuiltIn;
use memory::Bank;
use opencl_sys::*;
use std::ffi::CStr;
use std::sync::Arc;

const MEMORY_SIZE: u64 = 256 << 20;
const GROUP_SIZE: usize = 256;

struct Sample {
    device_count: u32,
}

export_driver!(Sample);

impl Driver for Sample {
    const NAME: &'static CStr = c"sample_rust";

    type Device = u32;
    type Context = ();
    type Memory = Bank;
    type Stream = ();
    type Program = Vec<BuiltIn>;
    type Kernel = BuiltIn;
    type Object = ();

    fn start(host: Host) -> Result<Self> {
        let count = host.setting("sample_rust.devices").unwrap_or("1".into());
        match count.parse() {
            Ok(device_count @ 0..=16) => Ok(Self { device_count }),
            _ => Err(Error::new(CL_INVALID_VALUE, "sample_rust.devices is not from 0 to 16")),
        }
    }

    fn devices(&self) -> Result<Vec<Listed<u32>>> {
        // Domain 0 is the host's memory. Each device here has a domain of its own.
        Ok((1..=self.device_count).map(|number| Listed::new(number, number)).collect())
    }

    fn device_query(&self, number: &Arc<u32>, key: u32) -> Option<Value> {
        Some(match key {
            CL_DEVICE_NAME => format!("Rust sample {number}").into(),
            CL_DEVICE_VENDOR => "Clutch".into(),
            CL_DEVICE_TYPE => CL_DEVICE_TYPE_CUSTOM.into(),
            CL_DEVICE_GLOBAL_MEM_SIZE | CL_DEVICE_MAX_MEM_ALLOC_SIZE => MEMORY_SIZE.into(),
            CL_DEVICE_MAX_WORK_GROUP_SIZE => GROUP_SIZE.into(),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => [GROUP_SIZE, 1, 1].into(),
            CL_DEVICE_BUILT_IN_KERNELS => kernels::names(&BuiltIn::ALL).into(),
            _ => return None,
        })
    }

    fn open(&self, _: &[Arc<u32>]) -> Result<()> {
        Ok(())
    }

    fn allocate(
        &self,
        _: &Arc<()>,
        _: &Arc<u32>,
        request: &MemoryRequest,
    ) -> Result<Allocation<Bank>> {
        Bank::new(request.length as usize).map(Allocation::new)
    }

    fn stream(&self, _: &Arc<()>, _: &Arc<u32>, _: &StreamRequest) -> Result<()> {
        Ok(())
    }

    fn submit(&self, _: &Arc<()>, batch: Batch<Self>) -> Ticket {
        batch.run(|work, _| match work {
            Work::Marker => Ok(()),
            Work::Copy(transfer) => memory::copy(&transfer),
            Work::Fill(fill) => memory::fill(&fill),
            Work::Launch(launch) => kernels::launch(&launch),
            _ => Err(Error::unsupported("this command")),
        });
        // The batch has ended already, so nothing will ever wait for its ticket.
        0
    }

    fn compile(
        &self,
        _: &Arc<()>,
        _: &Arc<u32>,
        request: &Compilation,
        _: &mut String,
    ) -> Result<Vec<BuiltIn>> {
        match request.input {
            Input::BuiltIn(names) => {
                names.split(';').map(|name| BuiltIn::named(name.trim())).collect()
            }
            _ => Err(Error::unsupported("compiling")),
        }
    }

    fn program_query(&self, program: &Arc<Vec<BuiltIn>>, key: u32) -> Option<Value> {
        match key {
            CL_PROGRAM_BINARY_TYPE => Some(CL_PROGRAM_BINARY_TYPE_EXECUTABLE.into()),
            CL_PROGRAM_KERNEL_NAMES => Some(kernels::names(program).into()),
            _ => None,
        }
    }

    fn kernel(&self, program: &Arc<Vec<BuiltIn>>, name: &str) -> Result<(BuiltIn, KernelInfo)> {
        let kernel = BuiltIn::named(name)?;
        if !program.contains(&kernel) {
            return Err(Error::new(
                CL_INVALID_KERNEL_NAME,
                format!("{name} is not in the program"),
            ));
        }
        let info = KernelInfo {
            parameters: kernel.parameters(),
            max_work_group_size: GROUP_SIZE as u64,
            preferred_multiple: 1,
            ..Default::default()
        };
        Ok((kernel, info))
    }
}
