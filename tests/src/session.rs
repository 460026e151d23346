//! A device with a context and a queue, and the calls that most tests make.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use crate::call::zeroed;
use crate::cl::*;
use crate::{Argument, Context, Event, Kernel, Memory, Plain, Program, Queue};
use crate::{check, create, icd_library, info, try_create};

/// The platform under test, which is the only one that the loader is shown.
pub fn platform() -> cl_platform_id {
    // A thread checker cannot see how the loader guards its own start.
    static LOADER: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let (library, _turn) = (icd_library(), LOADER.lock());
    let mut platform = null_mut();
    // SAFETY: there is room for one platform.
    let code = unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) };
    assert_eq!(code, CL_SUCCESS, "the ICD loader did not accept {}", library.display());
    platform
}

/// The platform's devices of a type; there may be none.
pub fn devices(kind: cl_device_type) -> Vec<cl_device_id> {
    let (mut devices, mut count) = (vec![null_mut(); 256], 0);
    // SAFETY: there is room for as many devices as stated.
    let code = unsafe { clGetDeviceIDs(platform(), kind, 256, devices.as_mut_ptr(), &mut count) };
    if code == CL_DEVICE_NOT_FOUND {
        return Vec::new();
    }
    check(code);
    devices.truncate(count as usize);
    devices
}

/// One device, a context of its own, and an in-order queue with profiling.
pub struct Session {
    pub queue: Queue,
    pub context: Context,
    pub device: cl_device_id,
}

// SAFETY: a root device's handle is always valid, and the API is thread-safe.
unsafe impl Send for Session {}
// SAFETY: as for `Send`.
unsafe impl Sync for Session {}

impl Session {
    /// On the first CPU device.
    pub fn cpu() -> Self {
        Self::on(*devices(CL_DEVICE_TYPE_CPU).first().expect("the platform has no CPU device"))
    }

    #[allow(clippy::not_unsafe_ptr_arg_deref)]
    pub fn on(device: cl_device_id) -> Self {
        let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
        // SAFETY: both lists are as stated, and each new handle gets one owner.
        unsafe {
            let context =
                create(|code| clCreateContext(null(), 1, &device, None, null_mut(), code));
            let queue = create(|code| {
                clCreateCommandQueueWithProperties(context, device, properties.as_ptr(), code)
            });
            Self { queue: Queue::from_raw(queue), context: Context::from_raw(context), device }
        }
    }

    /// A read-write buffer that holds a copy of `values`.
    #[track_caller]
    pub fn buffer<T: Plain>(&self, values: &[T]) -> Memory {
        let (size, data) = (size_of_val(values), values.as_ptr().cast_mut().cast());
        let context = self.context.raw();
        // SAFETY: `values` is only read, during the call.
        unsafe {
            Memory::from_raw(create(|e| {
                clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, e)
            }))
        }
    }

    /// A read-write buffer of `count` zeros.
    #[track_caller]
    pub fn zeros<T: Plain>(&self, count: usize) -> Memory {
        self.buffer(&zeroed::<T>(count))
    }

    /// Waits for the queue and reads a whole buffer.
    #[track_caller]
    pub fn read<T: Plain>(&self, buffer: &Memory) -> Vec<T> {
        let size = info!(usize, clGetMemObjectInfo(buffer.raw(), CL_MEM_SIZE));
        let mut values = zeroed::<T>(size / size_of::<T>());
        let (size, data) = (size_of_val(&values[..]), values.as_mut_ptr().cast());
        let (queue, buffer) = (self.queue.raw(), buffer.raw());
        // SAFETY: the read blocks, and `values` has `size` bytes.
        check(unsafe {
            clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, data, 0, null(), null_mut())
        });
        values
    }

    /// Writes to the start of a buffer, and waits.
    #[track_caller]
    pub fn write<T: Plain>(&self, buffer: &Memory, values: &[T]) {
        let (size, data) = (size_of_val(values), values.as_ptr().cast());
        let (queue, buffer) = (self.queue.raw(), buffer.raw());
        // SAFETY: the write blocks, and `values` has `size` bytes.
        check(unsafe {
            clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, data, 0, null(), null_mut())
        });
    }

    /// A program that is not built yet.
    #[track_caller]
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let (text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        let context = self.context.raw();
        // SAFETY: there is one string, of the stated length.
        unsafe {
            Program::from_raw(create(|e| clCreateProgramWithSource(context, 1, &text, &length, e)))
        }
    }

    /// A program from a binary, not built yet.
    pub fn from_binary(&self, binary: &[u8]) -> Result<Program, cl_int> {
        let (context, length, bytes) = (self.context.raw(), binary.len(), binary.as_ptr());
        // SAFETY: there is one device and one binary, of the stated length.
        unsafe {
            try_create(|code| {
                clCreateProgramWithBinary(context, 1, &self.device, &length, &bytes, &mut 0, code)
            })
            .map(|program| Program::from_raw(program))
        }
    }

    /// Builds a program for the device, or gives the error code and the log.
    pub fn build_program(&self, program: &Program, options: &str) -> Result<(), (cl_int, String)> {
        let options = CString::new(options).unwrap();
        // SAFETY: there is one device, and the options end in NUL.
        let code = unsafe {
            clBuildProgram(program.raw(), 1, &self.device, options.as_ptr(), None, null_mut())
        };
        if code == CL_SUCCESS { Ok(()) } else { Err((code, program.log(self.device))) }
    }

    /// Builds source, or gives the error code and the log.
    pub fn try_build(&self, source: &str, options: &str) -> Result<Program, (cl_int, String)> {
        let program = self.source(source);
        self.build_program(&program, options).map(|()| program)
    }

    #[track_caller]
    pub fn build(&self, source: &str, options: &str) -> Program {
        match self.try_build(source, options) {
            Ok(program) => program,
            Err((code, log)) => panic!("the build failed with {code}:\n{log}"),
        }
    }

    /// Builds source without options, and gives one of its kernels.
    #[track_caller]
    pub fn kernel(&self, source: &str, name: &str) -> Kernel {
        self.build(source, "").kernel(name)
    }

    /// Enqueues a kernel whose arguments are set. Giving the kernel enough memory is the test's job.
    pub fn enqueue(
        &self,
        kernel: &Kernel,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<Event, cl_int> {
        let [offset, local] = [offset, local].map(|sizes| {
            assert!(sizes.is_none_or(|sizes| sizes.len() == global.len()));
            sizes.map_or(null(), <[usize]>::as_ptr)
        });
        let (queue, kernel, mut event) = (self.queue.raw(), kernel.raw(), null_mut());
        let (count, global) = (global.len() as cl_uint, global.as_ptr());
        // SAFETY: the three arrays have `count` elements or are null, and the event gets one owner.
        unsafe {
            match clEnqueueNDRangeKernel(
                queue,
                kernel,
                count,
                offset,
                global,
                local,
                0,
                null(),
                &mut event,
            ) {
                CL_SUCCESS => Ok(Event::from_raw(event)),
                code => Err(code),
            }
        }
    }

    /// Sets the arguments, runs the kernel, and checks that it completed.
    #[track_caller]
    pub fn run(
        &self,
        kernel: &Kernel,
        arguments: &[&dyn Argument],
        global: &[usize],
        local: Option<&[usize]>,
    ) {
        kernel.set_arguments(arguments);
        let event = self.enqueue(kernel, None, global, local).expect("the launch was refused");
        assert_eq!(event.wait(), CL_COMPLETE, "the kernel failed; CLUTCH_LOG=warn says why");
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the queue is live.
        check(unsafe { clFinish(self.queue.raw()) });
    }
}
