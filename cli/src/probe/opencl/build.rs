//! Contexts and programs.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use clutch_compiler_client::Input;
use opencl_sys::*;

use super::{Loader, Owned, check, number, remember, text};
use crate::probe::protocol::Built;

impl Loader {
    pub(super) fn open_device(&self, number: usize) -> Result<(cl_device_id, Owned)> {
        let platform = *self.platform_ids().first().context("there is no platform")?;
        let device = self.device_ids(platform).get(number).copied();
        let device = device.with_context(|| format!("there is no device {number}"))?;
        let context = create!(
            self.clCreateContext(null(), 1, &device, Some(remember), null_mut()),
            clReleaseContext
        )?;
        Ok((device, context))
    }

    pub(super) fn source(&self, context: &Owned, text: &[u8]) -> Result<Owned> {
        // A length of zero would ask for a terminator to be looked for.
        let text = [text, b"\n"].concat();
        create!(
            self.clCreateProgramWithSource(context.raw, 1, &mut text.as_ptr().cast(), &text.len()),
            clReleaseProgram
        )
    }

    /// Gives the log: as the inner error if the build failed and the log says why.
    pub(super) fn build(
        &self,
        program: cl_program,
        device: cl_device_id,
        options: &str,
    ) -> Result<Result<String, String>> {
        let options = CString::new(options)?;
        let built =
            call!(self.clBuildProgram(program, 1, &device, options.as_ptr(), None, null_mut()));
        let log = text(info!(self.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG))?);
        match built {
            Ok(()) => Ok(Ok(log)),
            Err(error) if log.is_empty() => Err(error),
            Err(_) => Ok(Err(log)),
        }
    }

    pub fn binary(&self, device: usize, input: &Input, options: &str) -> Result<Built> {
        let (device, context) = self.open_device(device)?;
        let owned = match input {
            Input::Source { text, .. } => self.source(&context, text)?,
            Input::SpirV { module, .. } => create!(
                self.clCreateProgramWithIL(context.raw, module.as_ptr().cast(), module.len()),
                clReleaseProgram
            )?,
        };
        let program = owned.raw;
        let log = match self.build(program, device, options)? {
            Ok(log) => log,
            Err(log) => return Ok(Err(log)),
        };
        let size = number(info!(self.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))?);
        let mut binary = vec![0u8; size as usize];
        let mut start = binary.as_mut_ptr();
        call!(self.clGetProgramInfo(
            program,
            CL_PROGRAM_BINARIES,
            size_of_val(&start),
            (&raw mut start).cast(),
            null_mut()
        ))?;
        Ok(Ok((binary, log)))
    }
}
