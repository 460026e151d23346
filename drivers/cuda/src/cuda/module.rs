//! Loaded code.

use super::api::{Handle, api, call, output};
use super::{Context, Stream};
use clutch_driver_api::{Error, Result};
use std::ffi::{CStr, CString};

/// A module with one entry point.
pub struct Function {
    context: Context,
    module: Handle,
    function: Handle,
}

impl Function {
    /// Has NVIDIA's driver assemble `ptx`.
    pub fn load(context: Context, ptx: &str, name: &str) -> Result<Self> {
        const ERROR_LOG_AND_ITS_SIZE: [u32; 2] = [5, 6];
        let [ptx, name] = [ptx, name].map(|text| CString::new(text).unwrap_or_default());
        let mut log = [0u8; 4096];
        let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
        let _entered = context.enter();
        // SAFETY: the strings end in NUL, there are two options, and the log has the stated room.
        unsafe {
            let (options, values) = (ERROR_LOG_AND_ITS_SIZE.as_ptr(), values.as_mut_ptr());
            let module = output(|module| {
                call!(cuModuleLoadDataEx(module, ptx.as_ptr(), 2, options, values))
            })
            .map_err(|error| {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
                let message = format!("{}\n{}", error.message, log.to_string_lossy());
                Error::new(error.code, message.trim_end())
            })?;
            let mut loaded = Self { context, module, function: Handle::default() };
            call!(cuModuleGetFunction(&mut loaded.function, module, name.as_ptr()))?;
            Ok(loaded)
        }
    }

    /// Beyond 48 KiB, a launch needs leave to have its shared memory.
    pub fn allow_shared_memory(&self, wanted: u32, most: u32) -> Result<()> {
        const MOST_DYNAMIC_SHARED_MEMORY: u32 = 8;
        if wanted <= 48 << 10 {
            return Ok(());
        }
        // SAFETY: the function is live.
        unsafe { call!(cuFuncSetAttribute(self.function, MOST_DYNAMIC_SHARED_MEMORY, most as i32)) }
    }

    /// # Safety
    /// `parameters` point to what the entry point takes, and the function lives until it has run.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        grid: [u64; 3],
        block: [u64; 3],
        shared_memory: u32,
        parameters: &[*const u8],
    ) -> Result<()> {
        let ([x, y, z], [u, v, w]) = (grid.map(|n| n as u32), block.map(|n| n as u32));
        let (stream, parameters) = (stream.handle, parameters.as_ptr());
        // SAFETY: the caller's promise.
        unsafe {
            call!(cuLaunchKernel(
                self.function,
                x,
                y,
                z,
                u,
                v,
                w,
                shared_memory,
                stream,
                parameters,
                0
            ))
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        // SAFETY: the module is ours, and no command uses it any more.
        unsafe { (api().cuModuleUnload)(self.module) };
    }
}
