//! The entry points of `libcuda.so.1`, found at run time.

use clutch_driver_api::{Error, Result};
use libloading::Library;
use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

pub type Status = u32;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_READY: Status = 600;

/// The mode of graph capture that forbids no call on any thread.
pub const RELAXED_CAPTURE: u32 = 2;

/// A context, stream, event, graph, library, module or function.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handle(usize);

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Default)]
pub struct Side2D {
    start: [usize; 2],
    memory_type: u32,
    host: usize,
    address: u64,
    array: usize,
    pitch: u64,
}

impl Side2D {
    pub fn unified(address: u64, pitch: u64) -> Self {
        Self { memory_type: 4, address, pitch, ..Self::default() }
    }
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2D {
    pub source: Side2D,
    pub target: Side2D,
    pub width: u64,
    pub height: u64,
}

/// A `CUlaunchAttribute` whose value is a number.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl LaunchAttribute {
    /// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
    pub const EARLY_START: Self = {
        let mut value = [0; 16];
        value[0] = 1;
        Self { id: 6, padding: 0, value }
    };
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_memory: u32,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

macro_rules! entry_points {
    ($table:ident: $($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl $table {
            fn of(library: &'static Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: this is NVIDIA's driver, and the types are those that it documents.
                unsafe {
                    Ok(Self { $($name: *library.get(concat!(stringify!($name), "\0").as_bytes())?,)* })
                }
            }
        }
    };
}

entry_points! {
    LibraryApi:
    cuLibraryLoadData(*mut Handle, *const c_char, usize, usize, u32, usize, usize, u32);
    cuLibraryGetModule(*mut Handle, Handle);
    cuLibraryUnload(Handle);
}

entry_points! {
    Api:
    cuInit(u32);
    cuDriverGetVersion(*mut Version);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut c_char, i32, i32);
    cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    cuDeviceGetAttribute(*mut i32, u32, i32);
    cuDeviceTotalMem_v2(*mut u64, i32);
    cuThreadExchangeStreamCaptureMode(*mut u32);
    cuCtxCreate_v2(*mut Handle, u32, i32);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuMemGetInfo_v2(*mut u64, *mut u64);
    cuMemAlloc_v2(*mut u64, u64);
    cuMemAllocManaged(*mut u64, u64, u32);
    cuMemHostAlloc(*mut u64, u64, u32);
    cuMemFree_v2(u64);
    cuMemFreeHost(u64);
    cuPointerGetAttributes(u32, *const u32, *const *mut c_void, u64);
    cuMemcpyAsync(u64, u64, u64, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, u64, Handle);
    cuMemcpy2DAsync_v2(*const Copy2D, Handle);
    cuMemsetD8Async(u64, u8, u64, Handle);
    cuMemsetD32Async(u64, u32, u64, Handle);
    cuStreamCreateWithPriority(*mut Handle, u32, i32);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWriteValue32_v2(Handle, u64, u32, u32);
    cuStreamWaitEvent(Handle, Handle, u32);
    cuStreamBeginCapture_v2(Handle, u32);
    cuStreamEndCapture(Handle, *mut Handle);
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    cuGraphDestroy(Handle);
    cuGraphLaunch(Handle, Handle);
    cuGraphExecDestroy(Handle);
    cuEventCreate(*mut Handle, u32);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_char, u32, *const u32, *mut usize);
    cuModuleUnload(Handle);

    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut i32, u32, Handle);
    cuFuncSetAttribute(Handle, u32, i32);
    cuLaunchKernelEx(*const LaunchConfig, Handle, *const *const u8, usize);
}

static API: OnceLock<Api> = OnceLock::new();
/// Unset before CUDA 12.
pub static LIBRARY_API: OnceLock<LibraryApi> = OnceLock::new();

/// A version of CUDA, as `cuDriverGetVersion` gives it.
#[derive(Default, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct Version(i32);

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "CUDA {}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// The first to have all of [`Api`], and to take the version of PTX that the compiler writes.
const OLDEST_DRIVER: Version = Version(11080);

/// Opens the library, or says why there is none to use.
pub fn load() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let mut version = Version::default();
    // SAFETY: this is NVIDIA's driver, and the type is the one that it documents.
    let library = unsafe {
        let library = Library::new("libcuda.so.1")?;
        library.get::<unsafe extern "C" fn(*mut Version) -> Status>(b"cuDriverGetVersion\0")?(
            &mut version,
        );
        library
    };
    if version < OLDEST_DRIVER {
        Err(format!("NVIDIA's driver is for {version}, and {OLDEST_DRIVER} is needed"))?;
    }
    let library = Box::leak(Box::new(library));
    _ = LibraryApi::of(library).map(|api| LIBRARY_API.set(api));
    Ok(Api::of(library).map(|api| _ = API.set(api))?)
}

pub fn api() -> &'static Api {
    API.get().expect("no CUDA object exists before the library is loaded")
}

/// Calls an entry point, which is unsafe, and checks its status.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        $crate::cuda::api::check(stringify!($name), ($crate::cuda::api::api().$name)($($argument),*))
    };
}
pub(super) use call;

pub fn check(entry_point: &str, status: Status) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: on success the pointer is a static C string.
    let text = unsafe {
        let is_known = (api().cuGetErrorString)(status, &mut text) == 0;
        if is_known { CStr::from_ptr(text) } else { c"unknown error" }.to_string_lossy()
    };
    let code = match status {
        OUT_OF_MEMORY => CL_MEM_OBJECT_ALLOCATION_FAILURE,
        _ => CL_OUT_OF_RESOURCES,
    };
    Err(Error::new(code, format!("{text} (CUDA error {status} in {entry_point})")))
}

/// The value that a call writes through its first pointer.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}
