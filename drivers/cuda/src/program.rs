//! Programs.

use crate::cuda::Block;
use crate::device::Device;
use crate::kernel::Kernel;
use clutch_compiler_client::Program as Compiled;
use clutch_driver_api::Result;
use clutch_launch::Specialisation;
use std::sync::{Arc, Mutex};

/// What a program's kernels share.
pub struct Module {
    pub device: Arc<Device>,
    pub program: Compiled,
    pub variables: Mutex<Option<Block>>,
}

pub struct Program {
    pub module: Arc<Module>,
    kernels: Vec<Arc<Kernel>>,
}

impl Program {
    pub fn new(device: &Arc<Device>, program: Compiled) -> Self {
        let indices = 0..program.kernels().len();
        let module =
            Arc::new(Module { device: device.clone(), program, variables: Mutex::default() });
        let kernels = indices.map(|index| Arc::new(Kernel::new(module.clone(), index))).collect();
        Self { module, kernels }
    }

    pub fn kernel(&self, name: &str) -> Result<Arc<Kernel>> {
        let index = clutch_compiler_sdk::kernel_index(&self.module.program, name)?;
        Ok(self.kernels[index].clone())
    }

    /// The binary has PTX for each kernel at any launch.
    pub fn binary(&self) -> Vec<u8> {
        let Module { device, program, .. } = &*self.module;
        device.frontend.compiler.save(program, &device.variant(Specialisation::default()))
    }
}
