//! GPUs and their contexts.

use super::api::{self, Handle, call, output};
use clutch_driver_api::Result;
use std::ffi::CStr;
use std::marker::PhantomData;

/// A `CUdevice_attribute`.
#[derive(Clone, Copy)]
pub enum Attribute {
    ClockKilohertz = 13,
    Multiprocessors = 16,
    Integrated = 18,
    ErrorCorrection = 32,
    PciBus = 33,
    PciDevice = 34,
    CacheSize = 38,
    PciDomain = 50,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    ConcurrentManagedAccess = 89,
    MostSharedMemory = 97,
}

#[derive(Clone, Copy)]
pub struct Gpu(i32);

/// Loads and starts NVIDIA's driver, or says why that is not possible.
pub fn gpus() -> std::result::Result<Vec<Gpu>, String> {
    api::load().map_err(|error| error.to_string())?;
    // SAFETY: each pointer is to one value.
    let list = || unsafe {
        call!(cuInit(0))?;
        (0..output(|count| call!(cuDeviceGetCount(count)))?)
            .map(|index| output(|gpu| call!(cuDeviceGet(gpu, index))).map(Gpu))
            .collect::<Result<_>>()
    };
    list().map_err(|error| error.message)
}

/// The newest CUDA that the driver supports, such as 12040 for 12.4.
pub fn driver_version() -> i32 {
    // SAFETY: the pointer is to one value.
    output(|version| unsafe { call!(cuDriverGetVersion(version)) }).unwrap_or(0)
}

impl Gpu {
    /// 0 if the driver does not know the attribute.
    pub fn attribute(self, attribute: Attribute) -> u32 {
        // SAFETY: the pointer is to one value.
        output(|value| unsafe { call!(cuDeviceGetAttribute(value, attribute as u32, self.0)) })
            .unwrap_or(0) as u32
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer is longer than stated, so its last byte stays NUL.
        unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.0)) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn uuid(self) -> Result<[u8; 16]> {
        // SAFETY: the pointer is to one value.
        output(|uuid| unsafe { call!(cuDeviceGetUuid(uuid, self.0)) })
    }

    pub fn memory_size(self) -> Result<u64> {
        // SAFETY: the pointer is to one value.
        output(|size| unsafe { call!(cuDeviceTotalMem_v2(size, self.0)) })
    }

    /// The primary context, which the application's own CUDA code shares. It is never released, since
    /// making it again takes a large part of a second.
    pub fn context(self) -> Result<Context> {
        // SAFETY: the pointer is to one value.
        output(|context| unsafe { call!(cuDevicePrimaryCtxRetain(context, self.0)) }).map(Context)
    }
}

#[derive(Clone, Copy)]
pub struct Context(Handle);

/// Gives the thread its former context back when dropped.
pub struct Entered {
    was_pushed: bool,
    thread_bound: PhantomData<*const ()>,
}

impl Context {
    /// If this fails, so do the calls that need the context, and they say why.
    pub fn enter(self) -> Entered {
        // SAFETY: the context is never released.
        let was_pushed = unsafe { call!(cuCtxPushCurrent_v2(self.0)) }.is_ok();
        Entered { was_pushed, thread_bound: PhantomData }
    }

    pub fn free_memory(self) -> Result<u64> {
        let _entered = self.enter();
        // SAFETY: each pointer is to one value.
        output(|free| unsafe { call!(cuMemGetInfo_v2(free, &mut 0)) })
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if self.was_pushed {
            // SAFETY: this thread pushed the context that is popped.
            let _ = output(|popped| unsafe { call!(cuCtxPopCurrent_v2(popped)) });
        }
    }
}
