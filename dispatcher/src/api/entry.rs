//! What `#[entry]` wraps around every entry point.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use opencl_sys::*;

use super::{Handle, Out};
use crate::core::context::Context;
use crate::core::object::Object;
use crate::error::{Error, Result};
use crate::observe::trace;

#[inline]
pub fn run<T>(
    name: &'static str,
    context: impl FnOnce() -> Option<Arc<Context>>,
    body: impl FnOnce() -> Result<T>,
) -> std::result::Result<T, cl_int> {
    let span = trace::call(name);
    let result = catch_unwind(AssertUnwindSafe(body));
    drop(span);
    match result {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(report(name, context(), &error)),
        // The handles may be gone by now, so the context is not looked for.
        Err(_) => {
            Err(report(name, None, &error!(CL_OUT_OF_RESOURCES, "an internal error of Clutch")))
        }
    }
}

#[cold]
pub fn report(name: &str, context: Option<Arc<Context>>, error: &Error) -> cl_int {
    let message = format!("{name}: {error}");
    match context {
        Some(context) => context.report(&message),
        None => tracing::warn!("{message}"),
    }
    error.code()
}

#[inline]
pub fn status<T>(result: std::result::Result<T, cl_int>) -> cl_int {
    result.map_or_else(|code| code, |_| CL_SUCCESS)
}

/// What an entry point with an `errcode_ret` parameter gives.
pub trait Created {
    fn into_pointer_and_code(self) -> (*mut c_void, cl_int);
}

impl<T: Object> Created for Arc<T> {
    fn into_pointer_and_code(self) -> (*mut c_void, cl_int) {
        (Handle::publish(self).as_ptr(), CL_SUCCESS)
    }
}

/// An object that exists although its making failed, with the code of that failure.
impl<T: Object> Created for (Arc<T>, cl_int) {
    fn into_pointer_and_code(self) -> (*mut c_void, cl_int) {
        (Handle::publish(self.0).as_ptr(), self.1)
    }
}

impl Created for *mut c_void {
    fn into_pointer_and_code(self) -> (*mut c_void, cl_int) {
        (self, CL_SUCCESS)
    }
}

#[inline]
pub fn created<T: Created>(
    result: std::result::Result<T, cl_int>,
    errcode: Out<cl_int>,
) -> *mut c_void {
    let (pointer, code) =
        result.map_or_else(|code| (std::ptr::null_mut(), code), T::into_pointer_and_code);
    errcode.set(code);
    pointer
}
