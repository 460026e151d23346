//! The few OpenCL calls that a probe makes. The loader is opened at run time, so that the command
//! works, and can say so, where there is none. Objects live until the probe's process ends.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use anyhow::{Context as _, Result, bail};
use clutch_compiler_client::Input;
use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use super::protocol::{Argument, Built, Device, Job, Launch, Platform};

pub const LOADER: &str = "libOpenCL.so.1";
const CL_PLATFORM_REPORT_CLUTCH: cl_platform_info = 0x10C00;
const CL_DEVICE_DRIVER_CLUTCH: cl_device_info = 0x10C01;

macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        #[allow(non_snake_case)]
        pub struct Loader {
            $($name: $type,)*
            _library: Library,
        }

        impl Loader {
            pub fn open() -> Result<Self> {
                // SAFETY: this is the system's loader, whose functions have the Khronos types.
                unsafe {
                    let library = Library::new(LOADER).context("there is no ICD loader")?;
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateContext: clCreateContext_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clCreateKernel: clCreateKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clFinish: clFinish_t,
    clWaitForEvents: clWaitForEvents_t,
    clReleaseEvent: clReleaseEvent_t,
}

/// Calls a function that returns an error code. Handles come from the loader and are live,
/// and each pointer is passed with the size of what it points to.
macro_rules! call {
    ($loader:ident.$name:ident($($argument:expr),*)) => {{
        let function = $loader.$name.expect("a symbol is not null");
        // SAFETY: see above.
        check(stringify!($name), unsafe { function($($argument),*) })
    }};
}

/// [`call!`] for a function that returns an object.
macro_rules! create {
    ($loader:ident.$name:ident($($argument:expr),*)) => {{
        let (function, mut code) = ($loader.$name.expect("a symbol is not null"), CL_SUCCESS);
        // SAFETY: as for `call!`.
        let object = unsafe { function($($argument,)* &mut code) };
        check(stringify!($name), code).map(|()| object)
    }};
}

/// [`call!`] for a `clGet*Info` function. Gives the bytes of its answer.
macro_rules! info {
    ($loader:ident.$name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($loader.$name($($argument,)* 0, null_mut(), &mut size)).and_then(|()| {
            let mut bytes = vec![0u8; size];
            call!($loader.$name($($argument,)* size, bytes.as_mut_ptr().cast(), null_mut())).map(|()| bytes)
        })
    }};
}

/// What the context's callback was last told.
static LAST_MESSAGE: Mutex<Option<String>> = Mutex::new(None);

unsafe extern "C" fn remember(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: a platform passes a C string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    if let Ok(mut last) = LAST_MESSAGE.lock() {
        *last = Some(message);
    }
}

fn check(function: &str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS {
        return Ok(());
    }
    match LAST_MESSAGE.lock().ok().and_then(|mut last| last.take()) {
        Some(message) => bail!("{message} (error {code})"),
        None => bail!("{function} gave error {code}"),
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned()
}

fn number(bytes: Vec<u8>) -> u64 {
    bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low))
}

/// The handles from a `clGet*IDs` function, which calls finding none an error.
fn handles(
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<()>,
) -> Vec<*mut c_void> {
    let mut count = 0;
    let listed = get(0, null_mut(), &mut count).and_then(|()| {
        let mut handles = vec![null_mut(); count as usize];
        get(count, handles.as_mut_ptr(), null_mut()).map(|()| handles)
    });
    listed.unwrap_or_default()
}

impl Loader {
    fn platform_ids(&self) -> Vec<cl_platform_id> {
        handles(|room, list, count| call!(self.clGetPlatformIDs(room, list, count)))
    }

    fn device_ids(&self, platform: cl_platform_id) -> Vec<cl_device_id> {
        let of_type = |kind| {
            handles(|room, list, count| {
                call!(self.clGetDeviceIDs(platform, kind, room, list, count))
            })
        };
        // By the specification, "all" leaves custom devices out.
        let mut devices = of_type(CL_DEVICE_TYPE_ALL);
        let custom: Vec<_> =
            of_type(CL_DEVICE_TYPE_CUSTOM).into_iter().filter(|d| !devices.contains(d)).collect();
        devices.extend(custom);
        devices
    }

    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let describe = |platform| {
            let get = |name| info!(self.clGetPlatformInfo(platform, name)).map(text);
            let name = get(CL_PLATFORM_NAME)?;
            let is_clutch = name == "Clutch";
            let devices =
                self.device_ids(platform).into_iter().map(|device| self.device(device, is_clutch));
            Ok(Platform {
                version: get(CL_PLATFORM_VERSION)?,
                devices: devices.collect::<Result<_>>()?,
                report: is_clutch.then(|| get(CL_PLATFORM_REPORT_CLUTCH)).transpose()?,
                name,
            })
        };
        self.platform_ids().into_iter().map(describe).collect()
    }

    fn device(&self, device: cl_device_id, is_clutch: bool) -> Result<Device> {
        let get = |name| info!(self.clGetDeviceInfo(device, name));
        let kinds = [
            (CL_DEVICE_TYPE_CPU, "cpu"),
            (CL_DEVICE_TYPE_GPU, "gpu"),
            (CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
        ];
        let bits = number(get(CL_DEVICE_TYPE)?);
        Ok(Device {
            name: text(get(CL_DEVICE_NAME)?),
            kind: kinds
                .iter()
                .find(|(bit, _)| bits & bit != 0)
                .map_or("custom", |kind| kind.1)
                .to_owned(),
            driver: is_clutch.then(|| get(CL_DEVICE_DRIVER_CLUTCH).map(text)).transpose()?,
            vendor: text(get(CL_DEVICE_VENDOR)?),
            version: text(get(CL_DEVICE_VERSION)?),
            compute_units: number(get(CL_DEVICE_MAX_COMPUTE_UNITS)?) as u32,
            global_memory: number(get(CL_DEVICE_GLOBAL_MEM_SIZE)?),
            has_compiler: number(get(CL_DEVICE_COMPILER_AVAILABLE)?) != 0,
            extensions: text(get(CL_DEVICE_EXTENSIONS)?)
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
        })
    }

    fn open_device(&self, number: usize) -> Result<(cl_device_id, cl_context)> {
        let platform = *self.platform_ids().first().context("there is no platform")?;
        let device = self.device_ids(platform).get(number).copied();
        let device = device.with_context(|| format!("there is no device {number}"))?;
        Ok((device, create!(self.clCreateContext(null(), 1, &device, Some(remember), null_mut()))?))
    }

    pub fn binary(&self, device: usize, input: &Input, options: &str) -> Result<Built> {
        let (device, context) = self.open_device(device)?;
        let program = match input {
            Input::Source { text, .. } => {
                // A length of zero would ask for a terminator to be looked for.
                let text = [text.as_slice(), b"\n"].concat();
                create!(self.clCreateProgramWithSource(
                    context,
                    1,
                    &mut text.as_ptr().cast(),
                    &text.len()
                ))?
            }
            Input::SpirV { module, .. } => {
                create!(self.clCreateProgramWithIL(context, module.as_ptr().cast(), module.len()))?
            }
        };
        let options = CString::new(options)?;
        let built =
            call!(self.clBuildProgram(program, 1, &device, options.as_ptr(), None, null_mut()));
        let log = text(info!(self.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG))?);
        if let Err(error) = built {
            return if log.is_empty() { Err(error) } else { Ok(Err(log)) };
        }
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

    pub fn prepare(&self, device: usize, job: Job) -> Result<Prepared<'_>> {
        let (device, context) = self.open_device(device)?;
        let queue = create!(self.clCreateCommandQueue(context, device, 0))?;
        let buffer = |bytes: &Vec<u8>| {
            create!(self.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes.len(), null_mut()))
        };
        let buffers = job.buffers.iter().map(buffer).collect::<Result<_>>()?;
        let mut kernels = Vec::new();
        if !job.launches.is_empty() {
            let program = self.build(context, device, &job.source)?;
            for (index, launch) in job.launches.iter().enumerate() {
                // Launches of one kernel share its object, as they would in an application.
                let name = CString::new(launch.kernel.as_str())?;
                kernels.push(
                    match job.launches[..index]
                        .iter()
                        .position(|earlier| earlier.kernel == launch.kernel)
                    {
                        Some(earlier) => kernels[earlier],
                        None => create!(self.clCreateKernel(program, name.as_ptr()))?,
                    },
                );
            }
        }
        let prepared = Prepared { loader: self, job, queue, buffers, kernels };
        prepared.reset()?;
        Ok(prepared)
    }

    fn build(&self, context: cl_context, device: cl_device_id, source: &str) -> Result<cl_program> {
        let (mut start, length) = (source.as_ptr().cast(), source.len());
        let program = create!(self.clCreateProgramWithSource(context, 1, &mut start, &length))?;
        if let Err(error) =
            call!(self.clBuildProgram(program, 1, &device, c"".as_ptr(), None, null_mut()))
        {
            let log =
                text(info!(self.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG))?);
            return Err(if log.is_empty() {
                error
            } else {
                anyhow::anyhow!("the build failed: {log}")
            });
        }
        Ok(program)
    }
}

/// A job that is ready to run.
pub struct Prepared<'a> {
    loader: &'a Loader,
    job: Job,
    queue: cl_command_queue,
    buffers: Vec<cl_mem>,
    /// One for each launch.
    kernels: Vec<cl_kernel>,
}

impl Prepared<'_> {
    /// Gives the buffers their first contents.
    pub fn reset(&self) -> Result<()> {
        let Self { loader, queue, .. } = *self;
        self.buffers.iter().zip(&self.job.buffers).try_for_each(|(&buffer, bytes)| {
            let (size, data) = (bytes.len(), bytes.as_ptr().cast());
            call!(loader.clEnqueueWriteBuffer(
                queue,
                buffer,
                CL_TRUE,
                0,
                size,
                data,
                0,
                null(),
                null_mut()
            ))
        })
    }

    pub fn read(&self) -> Result<Vec<Vec<u8>>> {
        let Self { loader, queue, .. } = *self;
        let read = |(&buffer, first): (&cl_mem, &Vec<u8>)| {
            let mut bytes = vec![0u8; first.len()];
            let (size, data) = (bytes.len(), bytes.as_mut_ptr().cast());
            call!(loader.clEnqueueReadBuffer(
                queue,
                buffer,
                CL_TRUE,
                0,
                size,
                data,
                0,
                null(),
                null_mut()
            ))?;
            Ok(bytes)
        };
        self.buffers.iter().zip(&self.job.buffers).map(read).collect()
    }

    /// Runs all launches, and waits.
    pub fn run(&self) -> Result<()> {
        let Self { loader, queue, .. } = *self;
        let mut events = vec![null_mut(); self.kernels.len()];
        for ((&kernel, event), launch) in
            self.kernels.iter().zip(&mut events).zip(&self.job.launches)
        {
            let Launch { global, local, arguments, .. } = launch;
            for (index, argument) in (0..).zip(arguments) {
                match argument {
                    Argument::Buffer(buffer) => self.set(kernel, index, &self.buffers[*buffer]),
                    Argument::Int(value) => self.set(kernel, index, value),
                    Argument::Float(value) => self.set(kernel, index, value),
                }?;
            }
            let (count, global) = (global.len() as cl_uint, global.as_ptr());
            let local = if local.is_empty() { null() } else { local.as_ptr() };
            call!(loader.clEnqueueNDRangeKernel(
                queue,
                kernel,
                count,
                null(),
                global,
                local,
                0,
                null(),
                event
            ))?;
        }
        call!(loader.clFinish(queue))?;
        // A kernel may still fail after it was enqueued, which only its event shows.
        events.iter().try_for_each(|event| {
            call!(loader.clWaitForEvents(1, event))?;
            call!(loader.clReleaseEvent(*event))
        })
    }

    fn set<T>(&self, kernel: cl_kernel, index: cl_uint, value: &T) -> Result<()> {
        let loader = self.loader;
        call!(loader.clSetKernelArg(
            kernel,
            index,
            size_of::<T>(),
            std::ptr::from_ref(value).cast()
        ))
    }
}
