//! Contexts, and the memory and objects that are made in them.

use super::library::required;
use super::{Device, Driver, check, not_null, offered};
use crate::Result;
use crate::abi::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

/// Some devices of one driver, opened together. Clones name the same context.
///
/// A `device` given to its methods is one that it was opened with, or a sub-device of one.
#[derive(Clone, Debug)]
pub struct Context(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    driver: &'static Driver,
    handle: ContextHandle,
    _devices: Vec<Device>,
}

impl Driver {
    /// Opens one or more different devices of this driver.
    pub fn open(&'static self, devices: &[Device]) -> Result<Context> {
        let handles: Vec<_> = devices.iter().map(|device| self.own(device)).collect();
        let mut handle = ContextHandle::default();
        // SAFETY: the devices are alive, and this driver's.
        check(unsafe {
            required(self.table.context_open)(self.handle, handles[..].into(), &mut handle)
        })?;
        not_null(handle.0)?;
        Ok(Context(Arc::new(Inner { driver: self, handle, _devices: devices.to_vec() })))
    }

    /// The handle of a device, which must be this driver's.
    pub(super) fn own(&self, device: &Device) -> DeviceHandle {
        assert!(std::ptr::eq(self, device.driver()), "a device was given to another driver");
        device.handle()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: all that was made in the context held a clone of it.
        unsafe { required(self.driver.table.context_close)(self.driver.handle, self.handle) }
    }
}

impl Context {
    /// Its driver.
    pub fn driver(&self) -> &'static Driver {
        self.0.driver
    }

    /// Calls an entry that starts with the driver, the context and a device.
    pub(super) fn call(
        &self,
        device: &Device,
        entry: impl FnOnce(DriverHandle, ContextHandle, DeviceHandle) -> Status,
    ) -> Result<()> {
        check(entry(self.driver().handle, self.0.handle, self.driver().own(device)))
    }

    /// Allocates in the memory domain of `device`. `flags` are the application's `cl_mem_flags`.
    pub fn allocate(&self, device: &Device, length: u64, flags: u64) -> Result<Memory> {
        // SAFETY: there is no address.
        unsafe { self.allocate_at(device, length, flags, null_mut()) }
    }

    /// Like [`Context::allocate`], but in [`DOMAIN_HOST`] uses the bytes at `host_address` in place.
    ///
    /// # Safety
    /// `host_address` is null, or has `length` bytes that outlive the memory.
    pub unsafe fn allocate_at(
        &self,
        device: &Device,
        length: u64,
        flags: u64,
        host_address: *mut c_void,
    ) -> Result<Memory> {
        let request =
            MemoryRequest { size: size_of::<MemoryRequest>(), length, flags, host_address };
        let (allocate, mut allocation) =
            (required(self.driver().table.allocate), Allocation::default());
        // SAFETY: the handles are alive; the address is the caller's promise.
        self.call(device, |driver, context, device| unsafe {
            allocate(driver, context, device, &request, &mut allocation)
        })?;
        not_null(allocation.handle.0)?;
        let memory = Memory { context: self.clone(), allocation };
        if device.memory_domain() == DOMAIN_HOST && allocation.host_address.is_null() {
            return Err(super::broken("gave no `host_address`, which the memory domain 0 needs"));
        }
        Ok(memory)
    }

    /// Allocates memory of a `SHARED_` kind. Its address is [`Memory::host_address`].
    pub fn allocate_shared(
        &self,
        device: &Device,
        kind: u32,
        length: u64,
        alignment: u64,
    ) -> Result<Memory> {
        let allocate = offered(self.driver().shared_memory.allocate, "shared memory")?;
        let request = SharedRequest { size: size_of::<SharedRequest>(), kind, length, alignment };
        let (mut handle, mut host_address) = (MemoryHandle::default(), null_mut());
        // SAFETY: the handles are alive.
        self.call(device, |driver, context, device| unsafe {
            allocate(driver, context, device, &request, &mut handle, &mut host_address)
        })?;
        not_null(handle.0)?;
        let allocation = Allocation { handle, host_address, device_address: host_address as u64 };
        Ok(Memory { context: self.clone(), allocation })
    }

    /// Makes an image. The request's `size` is filled in here.
    ///
    /// # Safety
    /// The request's memory is of this context and the device's domain, holds all the pixels, and
    /// outlives the image.
    pub unsafe fn image(&self, device: &Device, request: &ImageRequest) -> Result<Object> {
        let create = offered(self.driver().images.image_create, "images")?;
        let request = ImageRequest { size: size_of::<ImageRequest>(), ..*request };
        // SAFETY: the handles are alive; the memory is the caller's promise.
        self.object(device, |driver, context, device, out| unsafe {
            create(driver, context, device, &request, out)
        })
    }

    /// Makes a sampler. The request's `size` is filled in here.
    pub fn sampler(&self, device: &Device, request: &SamplerRequest) -> Result<Object> {
        let create = offered(self.driver().images.sampler_create, "samplers")?;
        let request = SamplerRequest { size: size_of::<SamplerRequest>(), ..*request };
        // SAFETY: the handles are alive.
        self.object(device, |driver, context, device, out| unsafe {
            create(driver, context, device, &request, out)
        })
    }

    /// Makes an empty pipe.
    pub fn pipe(&self, device: &Device, packet_size: u32, packets: u32) -> Result<Object> {
        let create = offered(self.driver().pipes.create, "pipes")?;
        // SAFETY: the handles are alive.
        self.object(device, |driver, context, device, out| unsafe {
            create(driver, context, device, packet_size, packets, out)
        })
    }

    /// Makes an on-device queue of `length` bytes.
    pub fn device_queue(&self, device: &Device, properties: u64, length: u32) -> Result<Object> {
        let create = offered(self.driver().device_queues.create, "on-device queues")?;
        // SAFETY: the handles are alive.
        self.object(device, |driver, context, device, out| unsafe {
            create(driver, context, device, properties, length, out)
        })
    }

    fn object(
        &self,
        device: &Device,
        create: impl FnOnce(DriverHandle, ContextHandle, DeviceHandle, &mut ObjectHandle) -> Status,
    ) -> Result<Object> {
        let mut handle = ObjectHandle::default();
        self.call(device, |driver, context, device| create(driver, context, device, &mut handle))?;
        not_null(handle.0)?;
        Ok(Object { context: self.clone(), handle })
    }
}

/// A run of bytes in one memory domain.
#[derive(Debug)]
pub struct Memory {
    context: Context,
    allocation: Allocation,
}

// SAFETY: the address is only handed out, and the ABI lets any thread use the handle.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// What commands call it.
    pub fn handle(&self) -> MemoryHandle {
        self.allocation.handle
    }

    /// Its address in [`DOMAIN_HOST`] or in shared memory; else null.
    pub fn host_address(&self) -> *mut u8 {
        self.allocation.host_address.cast()
    }

    /// Its address as kernels see it, or 0 if that is not fixed.
    pub fn device_address(&self) -> u64 {
        self.allocation.device_address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let driver = self.context.driver();
        // SAFETY: those who submitted commands or made images promised to keep it alive for them.
        unsafe { required(driver.table.memory_release)(driver.handle, self.handle()) }
    }
}

/// An image, sampler, pipe or on-device queue.
#[derive(Debug)]
pub struct Object {
    context: Context,
    handle: ObjectHandle,
}

impl Object {
    /// What commands call it.
    pub fn handle(&self) -> ObjectHandle {
        self.handle
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let driver = self.context.driver();
        if let Some(release) = driver.table.object_release {
            // SAFETY: those who submitted commands promised to keep it alive for them.
            unsafe { release(driver.handle, self.handle) }
        }
    }
}
