//! The conversions that both sides of the ABI need. They are public only for Clutch's own services.

use crate::abi::{Bytes, Sink};
use crate::{Error, Result};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use crate::kernel::LentKernelInfo;

/// # Safety
/// The request, and all that it points to, is valid for `'a`.
pub unsafe fn compilation<'a>(
    request: *const crate::abi::CompileRequest,
) -> Result<crate::Compilation<'a>> {
    // SAFETY: the caller's promise.
    unsafe { crate::Compilation::from_raw(request) }
}

/// # Safety
/// `table` is a host's.
pub unsafe fn host(table: *const crate::abi::HostTable) -> crate::sdk::Host {
    // SAFETY: a host's table lives as long as the process.
    crate::sdk::Host(unsafe { &*table })
}

/// The status for an entry to return, after telling the host the reason for an error.
pub fn status(host: crate::sdk::Host, result: Result<()>) -> crate::abi::Status {
    host.status(result)
}

/// Reads a struct that starts with its size. What the other side does not have reads as zero.
///
/// # Safety
/// `source` is readable for the size that it states, and zero is valid for the fields beyond it.
#[inline]
pub unsafe fn read_sized<T: Copy>(source: *const T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let size = source.cast::<usize>().read();
        if size >= size_of::<T>() {
            return source.read();
        }
        let mut value = MaybeUninit::<T>::zeroed();
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(source.cast(), size);
        value.assume_init()
    }
}

/// Copies text, replacing what is not UTF-8.
///
/// # Safety
/// The bytes are readable.
pub unsafe fn text(bytes: Bytes) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { bytes.get() }).into_owned()
}

/// A sink that appends to `bytes`, which must be left alone while the sink is in use.
pub fn sink(bytes: &mut Vec<u8>) -> Sink {
    unsafe extern "C" fn append(state: *mut c_void, data: *const c_void, count: usize) {
        // SAFETY: `state` is the vector, calls do not overlap, and `data` has `count` bytes.
        unsafe {
            (*state.cast::<Vec<u8>>()).extend_from_slice(Bytes { data: data.cast(), count }.get())
        }
    }
    Sink { state: std::ptr::from_mut(bytes).cast(), write: append }
}

/// Writes the bytes of `items`.
///
/// # Safety
/// `sink` belongs to a call in progress, and `T` has no padding.
pub unsafe fn write<T: Copy>(sink: Sink, items: &[T]) {
    // SAFETY: the caller's promise.
    unsafe { (sink.write)(sink.state, items.as_ptr().cast(), size_of_val(items)) }
}

/// Runs `body`, turning a panic into an error.
#[inline]
pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let literal = panic.downcast_ref::<&str>().copied();
        let reason = literal.or(panic.downcast_ref::<String>().map(String::as_str));
        let message = format!("internal error: {}", reason.unwrap_or("a panic"));
        Err(Error::new(opencl_sys::CL_OUT_OF_RESOURCES, message))
    })
}
