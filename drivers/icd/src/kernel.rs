//! A vendor's kernel: its queries, its arguments and its launches.

use crate::bridge::Bridge;
use crate::image::Object;
use crate::program::Program;
use crate::steps::Steps;
use crate::transfer::sizes;
use crate::vendor::{self, InfoValue};
use clutch_driver_api::abi::{self, ACCESS_WRITE, Range};
use clutch_driver_api::sdk::{Argument, Error, KernelInfo, Launch, Result};
use clutch_process::lock;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

pub struct Kernel {
    /// A vendor's kernel holds its arguments, so it is locked from the first of them to the launch.
    made: Mutex<vendor::Kernel>,
    program: Arc<Program>,
    /// The `ACCESS_` of each parameter.
    accesses: Vec<u32>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<(Self, KernelInfo)> {
        let (made, signature) = (program.kernel(name)?, program.signature(name)?);
        let parameters: Vec<_> = signature.iter().map(|declared| declared.parameter()).collect();
        // SAFETY: the kernel is alive.
        let attributes =
            unsafe { query!(made.platform, clGetKernelInfo(made.raw(), CL_KERNEL_ATTRIBUTES)) };
        let are_named = parameters.iter().all(|parameter| !parameter.name.is_empty());
        let accesses = parameters.iter().map(|parameter| parameter.access).collect();
        let kernel = Self { made: Mutex::new(made), program: program.clone(), accesses };
        let ask = |key| kernel.ask_of_groups(key).unwrap_or_default();
        let flag = |is_set: bool, flag| if is_set { flag } else { 0 };
        // Mesa's CPU device runs larger groups than its kernels report, and programs count on that.
        let is_cpu = program.device.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0;
        let runnable =
            if is_cpu { program.device.number(CL_DEVICE_MAX_WORK_GROUP_SIZE) } else { 0 };
        let info = KernelInfo {
            flags: flag(program.is_non_uniform, abi::KERNEL_NON_UNIFORM)
                | flag(program.is_from_source && are_named, abi::KERNEL_ARGUMENT_INFO),
            parameters,
            attributes: attributes.unwrap_or_default().text(),
            max_work_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE).number().max(runnable),
            required_work_group_size: ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).sizes(),
            preferred_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).number(),
            local_memory: ask(CL_KERNEL_LOCAL_MEM_SIZE).number(),
            private_memory: ask(CL_KERNEL_PRIVATE_MEM_SIZE).number(),
            sub_group_size: 0,
            required_sub_group_size: kernel
                .ask_of_sub_groups(CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[])
                .unwrap_or_default()
                .number() as u32,
        };
        Ok((kernel, info))
    }

    pub fn ask_of_groups(&self, key: u32) -> Result<InfoValue> {
        let made = lock(&self.made);
        // SAFETY: the handles are alive.
        unsafe {
            query!(made.platform, clGetKernelWorkGroupInfo(made.raw(), self.program.device.id, key))
        }
    }

    pub fn ask_of_sub_groups(&self, key: u32, input: &[u8]) -> Result<InfoValue> {
        // A vendor without sub-groups need not have a working function for them.
        if !self.program.device.has(CL_DEVICE_MAX_NUM_SUB_GROUPS) {
            return Err(Error::unsupported("sub-groups"));
        }
        // The vendor reads `size_t`s, which must be aligned.
        let words: Vec<_> = input.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect();
        let (length, input) = (
            size_of_val(&words[..]),
            if words.is_empty() { null() } else { words.as_ptr().cast() },
        );
        let mut sizes = [0usize; 3];
        let answer =
            &mut sizes[..if key == CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT { 3 } else { 1 }];
        let (made, device, size) = (lock(&self.made), self.program.device.id, size_of_val(answer));
        // SAFETY: the handles are alive, and both arrays have the stated size.
        unsafe {
            call!(
                made.platform,
                clGetKernelSubGroupInfo(
                    made.raw(),
                    device,
                    key,
                    length,
                    input,
                    size,
                    answer.as_mut_ptr().cast(),
                    null_mut()
                )
            )
        }?;
        Ok(InfoValue(answer.iter().flat_map(|size| size.to_ne_bytes()).collect()))
    }

    /// The vendor's choice, if it will tell without knowing the arguments.
    pub fn local_size(&self, range: &Range) -> Option<[u64; 3]> {
        let (made, queue) = (lock(&self.made), self.program.queue().ok()?);
        let (offset, global, mut local) = (sizes(range.offset), sizes(range.global), [1; 3]);
        // SAFETY: the handles are alive, and the arrays are long enough.
        let code = unsafe {
            made.platform.suggest_local_size?(
                queue.raw(),
                made.raw(),
                range.dimensions,
                offset.as_ptr(),
                global.as_ptr(),
                local.as_mut_ptr(),
            )
        };
        (code == CL_SUCCESS).then(|| local.map(|size| size as u64))
    }
}

pub fn launch(steps: &mut Steps, launch: &Launch<Bridge>) -> Result<()> {
    let (kernel, range) = (launch.kernel(), launch.range());
    let made = lock(&kernel.made);
    // The vendor keeps sub-buffers only from the launch on.
    let mut parts = Vec::new();
    for (index, argument) in (0..).zip(launch.arguments()) {
        let set = |size, value: *const c_void| {
            // SAFETY: the kernel is alive, and `value` is null or has `size` bytes.
            let outcome =
                unsafe { call!(made.platform, clSetKernelArg(made.raw(), index, size, value)) };
            outcome.map_err(|error| {
                Error::new(error.code, format!("{} for argument {index}", error.message))
            })
        };
        let set_handle =
            |handle: *mut c_void| set(size_of_val(&handle), (&raw const handle).cast());
        match argument {
            Argument::Value(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
            Argument::Local(length) => set(length.max(1) as usize, null()),
            Argument::Pointer(0) => set_handle(null_mut()),
            Argument::Pointer(address) => steps.opened.set_pointer(&made, index, address),
            Argument::Memory { memory, offset, length, .. } => {
                memory.upload(steps, offset as usize..(offset + length) as usize)?;
                set_handle(parts.push_mut(memory.part(offset, length)?).raw())
            }
            Argument::Object(object) => match &**object {
                Object::Sampler(sampler) => set_handle(sampler.raw()),
                Object::Image(image) => {
                    image.refresh(steps).and_then(|()| set_handle(image.pixels.raw()))
                }
            },
            _ => Err(Error::unsupported("this kind of argument")),
        }?;
    }
    steps.opened.allow_indirect_access(&made)?;
    let [offset, global, local] = [range.offset, range.global, range.local].map(sizes);
    let [offset, global, local] = [&offset, &global, &local]
        .map(|sizes| if *sizes == [0; 3] { null() } else { sizes.as_ptr() });
    // SAFETY: the kernel is alive with all its arguments set, and the arrays are long enough.
    unsafe {
        enqueue!(steps, clEnqueueNDRangeKernel(made.raw(), range.dimensions, offset, global, local))
    }?;
    drop(made);
    let written =
        launch.arguments().zip(&kernel.accesses).filter(|(_, access)| *access & ACCESS_WRITE != 0);
    for (argument, _) in written {
        match argument {
            Argument::Memory { memory, offset, length, access } if access & ACCESS_WRITE != 0 => {
                memory.note_write();
                memory.download(steps, offset as usize..(offset + length) as usize)?
            }
            Argument::Object(object) if let Object::Image(image) = &**object => {
                image.write_back(steps)?
            }
            _ => {}
        }
    }
    Ok(())
}
