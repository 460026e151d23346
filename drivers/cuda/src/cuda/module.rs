//! Loaded code.

use super::Context;
use super::api::{Handle, LIBRARY_API, call, output};
use super::context::Garbage;
use super::exit::unless_exiting;
use clutch_driver_api::{Error, Result};
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, Ordering};

static LOADED: AtomicU64 = AtomicU64::new(0);

/// A module with one entry point.
pub struct Function {
    context: Context,
    /// The module, or the library that has it.
    owner: Garbage,
    pub(super) handle: Handle,
    /// Unlike a handle, it is never used again.
    pub(super) serial_number: u64,
    /// The most threads of a block, given the registers that each takes.
    pub most_threads: u32,
    pub registers: u32,
    /// Each thread's private arrays and spilled registers.
    pub stack_bytes: u32,
}

/// Limits for the assembler.
#[derive(Clone, Copy, Default)]
pub struct Tuning {
    pub most_registers: Option<u32>,
    pub optimisation_level: Option<u32>,
}

impl Tuning {
    pub const HIGHEST_LEVEL: u32 = 4;

    /// The assembler's option for registers yields to a required block size, but this directive
    /// does not.
    fn limit_registers(self, ptx: &str, entry: &str) -> String {
        let mut ptx = ptx.to_owned();
        if let Some(most) = self.most_registers
            && let Some(start) = ptx.find(&format!(".entry {entry}("))
            && let Some(length) = ptx[start..].find('{')
        {
            ptx.insert_str(start + length, &format!(".maxnreg {most}\n"));
        }
        ptx
    }
}

/// Gives the module of a library, and the library. While CUDA assembles a plain module it holds up
/// every launch and wait in the context, but not while it assembles a library.
fn load_library(context: Context, ptx: &CStr) -> Option<(Handle, Garbage)> {
    let (api, [mut library, mut module]) = (LIBRARY_API.get()?, [Handle::default(); 2]);
    // SAFETY: each pointer is to one value, there are no options, and CUDA copies the text.
    unsafe {
        if (api.cuLibraryLoadData)(&mut library, ptx.as_ptr(), 0, 0, 0, 0, 0, 0) != 0 {
            return None;
        }
        if (api.cuLibraryGetModule)(&mut module, library) != 0 {
            context.discard(Garbage::Library(library, api), 0);
            return None;
        }
    }
    Some((module, Garbage::Library(library, api)))
}

/// The error has the assembler's log.
fn load_module(ptx: &CStr, level: u32) -> Result<(Handle, Garbage)> {
    const ERROR_LOG_ITS_SIZE_AND_LEVEL: [u32; 3] = [5, 6, 7];
    let mut log = [0u8; 4096];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1, level as usize];
    let (options, values) = (ERROR_LOG_ITS_SIZE_AND_LEVEL.as_ptr(), values.as_mut_ptr());
    // SAFETY: there are three options, and the log has the stated room.
    output(|module| unsafe { call!(cuModuleLoadDataEx(module, ptx.as_ptr(), 3, options, values)) })
        .map(|module| (module, Garbage::Module(module)))
        .map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            let message = format!("{}\n{}", error.message, log.to_string_lossy());
            Error::new(error.code, message.trim_end())
        })
}

impl Function {
    /// Has NVIDIA's driver assemble `ptx`.
    pub fn load(context: Context, ptx: &str, name: &str, tuning: Tuning) -> Result<Self> {
        const MOST_THREADS: u32 = 0;
        const STACK_BYTES: u32 = 3;
        const REGISTERS: u32 = 4;
        let ptx = tuning.limit_registers(ptx, name);
        let [ptx, name] = [&ptx, name].map(|text: &str| CString::new(text).unwrap_or_default());
        let _entered = context.enter();
        // A library gets no options, since it may be assembled again for any later context.
        let (module, owner) = unless_exiting(|| match tuning.optimisation_level {
            Some(level) => load_module(&ptx, level),
            None => load_library(context, &ptx)
                .map_or_else(|| load_module(&ptx, Tuning::HIGHEST_LEVEL), Ok),
        })?;
        // SAFETY: the module is live, and each pointer is to one value.
        let describe = || unsafe {
            let function =
                output(|function| call!(cuModuleGetFunction(function, module, name.as_ptr())))?;
            let attribute = |which| {
                output(|value| call!(cuFuncGetAttribute(value, which, function)))
                    .map(i32::cast_unsigned)
            };
            let (most_threads, registers, stack_bytes) =
                (attribute(MOST_THREADS)?, attribute(REGISTERS)?, attribute(STACK_BYTES)?);
            let serial_number = LOADED.fetch_add(1, Ordering::Relaxed);
            Ok(Self {
                context,
                owner,
                handle: function,
                serial_number,
                most_threads,
                registers,
                stack_bytes,
            })
        };
        describe().inspect_err(|_| context.discard(owner, 0))
    }

    /// Beyond 48 KiB, a launch needs leave to have its shared memory.
    pub fn allow_shared_memory(&self, wanted: u32, most: u32) -> Result<()> {
        const MOST_DYNAMIC_SHARED_MEMORY: u32 = 8;
        if wanted <= 48 << 10 {
            return Ok(());
        }
        // SAFETY: the function is live.
        unsafe { call!(cuFuncSetAttribute(self.handle, MOST_DYNAMIC_SHARED_MEMORY, most as i32)) }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // A guess, so that modules too cannot pile up without end.
        const MODULE_BYTES: u64 = 1 << 20;
        self.context.discard(self.owner, MODULE_BYTES);
    }
}
