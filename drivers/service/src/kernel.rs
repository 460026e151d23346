//! Programs, their kernels, and each kernel's code once it is asked for.

use std::sync::Arc;

use clutch_compiler_client::{Kernel as Reflection, Program as Compiled};
use clutch_driver_api::abi;
use clutch_driver_api::sdk::{Error, KernelInfo, Result};
use clutch_driver_support::{kernel_info, local_size};
use clutch_native::loader::{Loaded, runtime};
use clutch_native::mapping::{Mapping, PAGE};
use clutch_protocol::launch::{CompiledKernel, DEFAULT_SUB_GROUP_SIZE, ENTRY_SYMBOL, Variables};
use once_cell::sync::OnceCell;
use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::compiler::Compiler;

pub type Program = clutch_driver_support::program::Program<Module, Kernel>;

pub fn failure(message: impl std::fmt::Display) -> Error {
    Error::new(CL_OUT_OF_RESOURCES, message)
}

/// What a program's kernels share.
pub struct Module {
    pub compiler: &'static Compiler,
    pub compiled: Compiled,
    variables: OnceCell<Mapping>,
}

impl Module {
    pub fn new(compiler: &'static Compiler, compiled: Compiled) -> Self {
        Self { compiler, compiled, variables: OnceCell::new() }
    }

    /// The block of variables for code that runs in this process.
    pub fn variables(&self, variables: &Variables) -> Result<*mut u8> {
        let make = || -> Result<_> {
            let (size, alignment) = (variables.size as usize, variables.alignment as usize);
            let block = Mapping::aligned(size, alignment.max(*PAGE)).map_err(failure)?;
            // SAFETY: the mapping is new, zeroed and at least this large.
            let bytes = unsafe { std::slice::from_raw_parts_mut(block.start(), size) };
            variables.initialise(bytes, block.start() as u64);
            Ok(block)
        };
        self.variables.get_or_try_init(make).map(Mapping::start)
    }
}

impl AsRef<Compiled> for Module {
    fn as_ref(&self) -> &Compiled {
        &self.compiled
    }
}

pub struct Kernel {
    pub program: Arc<Module>,
    index: usize,
    code: OnceCell<Code>,
}

pub struct Code {
    pub compiled: CompiledKernel,
    /// What a driver is shown. It points into `compiled`.
    pub lent: abi::Code,
    /// With the address of its entry point, in the form that is loaded.
    pub loaded: Option<(Loaded, usize)>,
}

// SAFETY: the pointer in `lent` is to bytes of its own, which never change.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Kernel {
    pub fn new(program: Arc<Module>, index: usize) -> Self {
        Self { program, index, code: OnceCell::new() }
    }

    pub fn reflection(&self) -> &Reflection {
        &self.program.compiled.kernels()[self.index]
    }

    pub fn info(&self) -> KernelInfo {
        let kernel = self.reflection();
        kernel_info(kernel, local_size::largest_group(kernel), DEFAULT_SUB_GROUP_SIZE)
    }

    pub fn local_size(&self, global: [u64; 3]) -> [u64; 3] {
        let units = self.program.compiler.compute_units.into();
        local_size::for_kernel(self.reflection(), global.map(|size| size.max(1)), units)
    }

    pub fn code(&self) -> Result<&Code> {
        self.code.get_or_try_init(|| {
            let name = &self.reflection().name;
            self.generate().map_err(|why| failure(format!("no code for kernel '{name}': {why}")))
        })
    }

    fn generate(&self) -> std::result::Result<Code, Box<dyn std::error::Error>> {
        let (Module { compiler, compiled: program, .. }, kernel) =
            (&*self.program, self.reflection());
        // A binary may be from a device that has more.
        if kernel.uses_device_enqueue {
            return Err("it enqueues kernels, which this device cannot".into());
        }
        let start = clutch_driver_api::now();
        let compiled = compiler.frontend.compiler.code(program, &kernel.name, &compiler.variant)?;
        compiler.host.trace(abi::TRACE_COMPILE, &kernel.name, "", start);
        let mut loaded = None;
        if compiler.form == abi::FORM_LOADED {
            let object = Loaded::new(&compiled.object, runtime::address_of)?;
            let entry = object.function(ENTRY_SYMBOL)?;
            loaded = Some((object, entry));
        }
        let variables = compiled.variables.as_ref();
        let lent = abi::Code {
            size: size_of::<abi::Code>(),
            bytes: compiled.object[..].into(),
            stack_size: compiled.stack_size,
            variables_size: variables.map_or(0, |block| block.size.max(1)),
            variables_alignment: variables.map_or(1, |block| block.alignment),
        };
        Ok(Code { compiled, lent, loaded })
    }
}
