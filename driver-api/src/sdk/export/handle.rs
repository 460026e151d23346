//! How a driver's objects become handles.
//!
//! A device's handle is its `Arc`, so that a driver can name it to the host. Any other handle is a
//! boxed `Arc`, so that a command can lend `&Arc` for as long as it lives.

use crate::abi::{DeviceHandle, KernelHandle};
use crate::kernel::LentKernelInfo;
use crate::sdk::Driver;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub fn new<T>(object: T) -> *mut c_void {
    Box::into_raw(Box::new(Arc::new(object))).cast()
}

/// # Safety
/// `handle` came from `new::<T>`, and is not released during `'a`.
pub unsafe fn object<'a, T>(handle: *mut c_void) -> &'a Arc<T> {
    // SAFETY: the caller's promise.
    unsafe { &*handle.cast() }
}

/// # Safety
/// `handle` came from `new::<T>`, and is not used again.
pub unsafe fn release<T>(handle: *mut c_void) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::<Arc<T>>::from_raw(handle.cast()) });
}

pub fn new_device<T>(device: T) -> DeviceHandle {
    DeviceHandle(Arc::into_raw(Arc::new(device)).cast_mut().cast())
}

/// # Safety
/// `handle` is a live device of `D`.
pub unsafe fn device<D: Driver>(handle: DeviceHandle) -> ManuallyDrop<Arc<D::Device>> {
    // SAFETY: the caller's promise.
    ManuallyDrop::new(unsafe { Arc::from_raw(handle.0.cast()) })
}

/// What a kernel's handle points to.
pub struct Kernel<D: Driver> {
    pub kernel: Arc<D::Kernel>,
    pub info: LentKernelInfo,
}

/// # Safety
/// `handle` is a kernel of `D` that is not released during `'a`.
pub unsafe fn kernel<'a, D: Driver>(handle: KernelHandle) -> &'a Arc<D::Kernel> {
    // SAFETY: the caller's promise.
    unsafe { &(*handle.0.cast::<Kernel<D>>()).kernel }
}
