//! One variant of a kernel, assembled for the GPU.

use crate::cuda::{Function, Tuning};
use crate::engine::Engine;
use crate::program::Module;
use clutch_driver_api::{Error, Result};
use clutch_driver_support::index_space::volume;
use clutch_protocol::launch::nvptx::CompiledKernel;
use clutch_protocol::launch::{ENTRY_SYMBOL, MAX_WORK_GROUP_SIZE, Specialisation};
use opencl_sys::CL_OUT_OF_RESOURCES;
use std::sync::OnceLock;

pub struct Code {
    /// Its PTX is kept only if `cramped` may be needed.
    pub compiled: CompiledKernel,
    /// With the registers that the assembler likes.
    pub function: Function,
    /// With few enough for any work-group, at the price of spills.
    cramped: OnceLock<Result<Function>>,
    pub variables: u64,
}

impl Code {
    pub fn new(
        module: &Module,
        engine: &Engine,
        kernel: usize,
        assumes: &Specialisation,
    ) -> Result<Self> {
        let Module { device, program, .. } = module;
        let (kernel, start) = (&program.kernels()[kernel], clutch_driver_api::now());
        let mut compiled = device
            .frontend
            .compiler
            .code(program, &kernel.name, &device.variant(assumes.clone()))
            .map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error))?;
        let mut tuning = module.options.tuning;
        if let Some(size) = assumes.local_size.or(kernel.required_work_group_size) {
            let fitting = device.registers_per_item(volume(size.map(u64::from)));
            tuning.most_registers = tuning.most_registers.map(|most| most.min(fitting));
        }
        let function = Function::load(engine.context, &compiled.ptx, ENTRY_SYMBOL, tuning)?;
        if assumes.local_size.is_some() || function.most_threads >= MAX_WORK_GROUP_SIZE {
            compiled.ptx = String::new();
        }
        let variables = compiled.variables.take().map(|it| module.variables(engine, &it));
        let variables = variables.transpose()?.unwrap_or(0);
        device.host.trace(clutch_driver_api::abi::TRACE_COMPILE, &kernel.name, "", start);
        Ok(Self { compiled, function, cramped: OnceLock::new(), variables })
    }

    /// The function that runs work-groups of so many work-items.
    pub fn function_for(&self, items: u64, module: &Module, engine: &Engine) -> Result<&Function> {
        if items <= self.function.most_threads.into() || self.compiled.ptx.is_empty() {
            return Ok(&self.function);
        }
        let cramped = self.cramped.get_or_init(|| {
            let most_registers = Some(module.device.registers_per_item(MAX_WORK_GROUP_SIZE.into()));
            let tuning = Tuning { most_registers, ..module.options.tuning };
            Function::load(engine.context, &self.compiled.ptx, ENTRY_SYMBOL, tuning)
        });
        cramped.as_ref().map_err(Error::clone)
    }
}
