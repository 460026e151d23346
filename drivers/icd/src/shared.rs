//! SVM and unified shared memory, which the vendor allocates.

use crate::device::{Device, Opened};
use crate::vendor;
use clutch_driver_api::abi::{self, SharedRequest};
use clutch_driver_api::{Error, Result};
use clutch_process::lock;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Device {
    /// The host treats a map of SVM as a marker, so coarse-grained SVM must be coherent all the same.
    pub fn svm(&self) -> cl_device_svm_capabilities {
        let offered = self.number(CL_DEVICE_SVM_CAPABILITIES);
        let is_coherent = self.in_place.is_some() || offered & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0;
        if is_coherent && self.platform.api.clSVMAlloc.is_some() { offered } else { 0 }
    }

    pub fn has_usm(&self) -> bool {
        self.platform.usm.free.is_some() && self.has(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)
    }
}

pub struct Shared {
    opened: Arc<Opened>,
    pub address: usize,
    is_usm: bool,
}

impl Shared {
    pub fn new(opened: &Arc<Opened>, request: &SharedRequest) -> Result<Self> {
        let (device, context) = (&opened.device, opened.context.raw());
        let (api, usm, code) = (&device.platform.api, &device.platform.usm, std::ptr::null_mut());
        let SharedRequest { kind, length, alignment, .. } = *request;
        let (length, alignment) = (length as usize, alignment.min(u32::MAX.into()) as u32);
        let is_usm =
            (abi::SHARED_USM_HOST..=abi::SHARED_USM_SHARED).contains(&kind) && opened.has_usm;
        // Where the vendor has no USM, the host makes it of SVM that any address can be part of.
        let grain = match kind {
            abi::SHARED_STAGING => return Err(Error::unsupported("pinned memory")),
            abi::SHARED_COARSE if opened.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0 => 0,
            abi::SHARED_ATOMIC => CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
            _ => CL_MEM_SVM_FINE_GRAIN_BUFFER,
        };
        // SAFETY: the handles are alive.
        let address = unsafe {
            match kind {
                _ if !is_usm => api
                    .clSVMAlloc
                    .map(|it| it(context, CL_MEM_READ_WRITE | grain, length, alignment)),
                abi::SHARED_USM_HOST => {
                    usm.allocate_on_host.map(|it| it(context, null(), length, alignment, code))
                }
                abi::SHARED_USM_DEVICE => usm
                    .allocate_on_device
                    .map(|it| it(context, device.id, null(), length, alignment, code)),
                _ => usm
                    .allocate_shared
                    .map(|it| it(context, device.id, null(), length, alignment, code)),
            }
        };
        let Some(address @ 1..) = address.map(|it| it.expose_provenance()) else {
            let message =
                format!("{} has no {length} bytes of shared memory", device.platform.name);
            return Err(Error::new(CL_OUT_OF_RESOURCES, message));
        };
        match is_usm {
            true => opened.has_allocated_usm.store(true, Relaxed),
            false => lock(&opened.svm_allocations).push(address),
        }
        Ok(Self { opened: opened.clone(), address, is_usm })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        lock(&self.opened.svm_allocations).retain(|&it| it != self.address);
        let (context, address) = (&self.opened.context, self.address as *mut c_void);
        // SAFETY: it came from this context, and the commands that used it have ended.
        unsafe {
            match self.is_usm {
                true => _ = context.platform.usm.free.map(|free| free(context.raw(), address)),
                false => {
                    _ = context.platform.api.clSVMFree.map(|free| free(context.raw(), address))
                }
            }
        }
    }
}

impl Opened {
    /// The host does not say which kind an address is of, and a vendor refuses the wrong one.
    pub fn set_pointer(&self, kernel: &vendor::Kernel, index: u32, address: u64) -> Result<()> {
        let (platform, address) = (kernel.platform, address as *const c_void);
        let as_usm = platform.usm.set_argument.filter(|_| self.has_allocated_usm.load(Relaxed));
        // SAFETY: the kernel is alive.
        unsafe {
            match as_usm.map(|set| set(kernel.raw(), index, address)) {
                Some(CL_SUCCESS) => Ok(()),
                _ => call!(platform, clSetKernelArgSVMPointer(kernel.raw(), index, address)),
            }
        }
    }

    /// Lets a kernel follow pointers to any shared memory, since the host does not say which it may.
    pub fn allow_indirect_access(&self, kernel: &vendor::Kernel) -> Result<()> {
        let set = |key, size, value: *const c_void| {
            // SAFETY: the kernel is alive, and the value has that size.
            unsafe { call!(kernel.platform, clSetKernelExecInfo(kernel.raw(), key, size, value)) }
        };
        if self.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0 {
            return Ok(());
        }
        if self.has_allocated_usm.load(Relaxed) {
            let keys = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL;
            keys.into_iter().try_for_each(|key| {
                set(key, size_of::<cl_bool>(), std::ptr::from_ref(&CL_TRUE).cast())
            })?;
        }
        match &lock(&self.svm_allocations)[..] {
            [] => Ok(()),
            all => set(CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(all), all.as_ptr().cast()),
        }
    }
}
