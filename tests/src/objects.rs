//! Owners of OpenCL handles, which release them when dropped.

use std::ffi::{CString, c_void};
use std::ptr::null;

use crate::cl::*;
use crate::{Plain, check, create, info};

macro_rules! owner {
    ($($name:ident($handle:ty, $release:ident);)*) => {$(
        #[doc = concat!("One reference to a `", stringify!($handle), "`.")]
        #[derive(Debug)]
        pub struct $name($handle);

        impl $name {
            /// Takes over one reference.
            ///
            /// # Safety
            /// The handle is live and of this kind, and the caller does not release it.
            pub unsafe fn from_raw(handle: $handle) -> Self {
                Self(handle)
            }

            pub fn raw(&self) -> $handle {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this is the reference that `from_raw` took over.
                let code = unsafe { $release(self.0) };
                if !std::thread::panicking() {
                    check(code);
                }
            }
        }

        // SAFETY: the API is thread-safe. Tests do not set one kernel's arguments from two threads.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}
    )*};
}

owner! {
    Context(cl_context, clReleaseContext);
    Queue(cl_command_queue, clReleaseCommandQueue);
    Memory(cl_mem, clReleaseMemObject);
    Sampler(cl_sampler, clReleaseSampler);
    Program(cl_program, clReleaseProgram);
    Kernel(cl_kernel, clReleaseKernel);
    Event(cl_event, clReleaseEvent);
}

impl Program {
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let name = CString::new(name).unwrap();
        // SAFETY: the program is live and the name ends in NUL.
        Kernel(create(|code| unsafe { clCreateKernel(self.0, name.as_ptr(), code) }))
    }

    /// The build log for `device`.
    #[allow(clippy::not_unsafe_ptr_arg_deref)]
    pub fn log(&self, device: cl_device_id) -> String {
        info!(String, clGetProgramBuildInfo(self.0, device, CL_PROGRAM_BUILD_LOG))
    }

    /// The binary for each of the program's devices.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        let sizes = info!([usize], clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES));
        let mut binaries: Vec<_> = sizes.iter().map(|&size| vec![0u8; size]).collect();
        let mut pointers: Vec<_> = binaries.iter_mut().map(|bytes| bytes.as_mut_ptr()).collect();
        let (size, value) = (size_of_val(&pointers[..]), pointers.as_mut_ptr().cast());
        // SAFETY: each pointer has room for its binary.
        check(unsafe { clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size, value, &mut 0) });
        binaries
    }
}

impl Kernel {
    /// Sets the arguments from the first on.
    #[track_caller]
    pub fn set_arguments(&self, arguments: &[&dyn Argument]) {
        for (index, argument) in (0..).zip(arguments) {
            self.set_argument(index, *argument);
        }
    }

    #[track_caller]
    pub fn set_argument(&self, index: cl_uint, argument: &dyn Argument) {
        let (size, value) = argument.size_and_value();
        // SAFETY: an `Argument` points to as many bytes as it says, or is null.
        let code = unsafe { clSetKernelArg(self.0, index, size, value) };
        assert_eq!(code, CL_SUCCESS, "setting argument {index}");
    }
}

impl Event {
    /// Waits for the command, and gives `CL_COMPLETE` or its negative status.
    pub fn wait(&self) -> cl_int {
        // SAFETY: the list is this one live event.
        let code = unsafe { clWaitForEvents(1, &self.0) };
        let status = self.status();
        assert_eq!(code == CL_SUCCESS, status == CL_COMPLETE, "waiting gave {code} for {status}");
        status
    }

    pub fn status(&self) -> cl_int {
        info!(cl_int, clGetEventInfo(self.0, CL_EVENT_COMMAND_EXECUTION_STATUS))
    }
}

/// A `local` argument of this many bytes.
pub struct Local(pub usize);

/// What `clSetKernelArg` takes: a number, an array (for a vector), [`Memory`], a [`Sampler`] or
/// [`Local`].
pub trait Argument {
    fn size_and_value(&self) -> (usize, *const c_void);
}

impl<T: Plain> Argument for T {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of::<T>(), std::ptr::from_ref(self).cast())
    }
}

impl Argument for Memory {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.0.size_and_value()
    }
}

impl Argument for Sampler {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.0.size_and_value()
    }
}

impl Argument for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}
