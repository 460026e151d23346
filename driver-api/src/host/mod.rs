//! Load a driver and call it: the host's side of the ABI.
//!
//! Make a table of [`Services`] with [`table`], [`Library::open`] a file, and [`Library::start`] it.
//! Each object releases its handle when dropped, and keeps alive what it was made from. The caller
//! keeps alive what a command names until that command has ended.

mod context;
mod device;
mod library;
mod program;
mod services;
mod stream;

pub use crate::{Compilation, Error, Header, Input, KernelInfo, Output, Parameter, Result, Target};
pub use context::{Context, Memory, Object};
pub use device::Device;
pub use library::{Driver, Library, Refusal};
pub use program::{Kernel, Program};
pub use services::{Report, Services, table};
pub use stream::Stream;

use crate::abi::{Sink, Status};
use std::ffi::c_void;

/// The outcome of an entry, with the reason that the driver gave on this thread.
#[inline]
fn check(status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(services::explained(status)) }
}

/// Calls an entry that writes to a sink.
fn collect(call: impl FnOnce(Sink) -> Status) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    check(call(crate::raw::sink(&mut bytes)))?;
    Ok(bytes)
}

/// Reads the array that a driver wrote.
///
/// # Safety
/// Any bytes are a valid `T`.
unsafe fn items<T: Copy>(bytes: &[u8]) -> Result<Vec<T>> {
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(broken(&format!(
            "wrote {} bytes for items of {}",
            bytes.len(),
            size_of::<T>()
        )));
    }
    // SAFETY: each chunk has the size of a `T`; the rest is the caller's promise.
    let read = |chunk: &[u8]| unsafe { chunk.as_ptr().cast::<T>().read_unaligned() };
    Ok(bytes.chunks(size_of::<T>()).map(read).collect())
}

fn not_null(handle: *mut c_void) -> Result<()> {
    if handle.is_null() { Err(broken("reported success but gave a null pointer")) } else { Ok(()) }
}

/// The error for a driver that breaks the ABI's contract.
fn broken(how: &str) -> Error {
    Error::new(opencl_sys::CL_OUT_OF_RESOURCES, format!("the driver {how}"))
}

/// An optional entry, or the error for its absence.
fn offered<F>(entry: Option<F>, what: &str) -> Result<F> {
    entry.ok_or_else(|| Error::unsupported(what))
}
