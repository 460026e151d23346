//! The OpenCL calls that a probe makes. `opencl3` opens the ICD loader at run time, so the command
//! works, and can say so, where there is none.

mod describe;
mod program;
mod runner;

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use anyhow::{Context as _, Result, ensure};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_id;

pub use describe::{describe, text};
pub use program::binary;
pub use runner::Runner;

/// What the context's callback was last told.
static LAST_MESSAGE: Mutex<Option<String>> = Mutex::new(None);

unsafe extern "C" fn remember(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: a platform passes a C string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    if let Ok(mut last) = LAST_MESSAGE.lock() {
        *last = Some(message);
    }
}

/// An error as text, with the platform's own reason if it gave one.
pub fn explain(error: anyhow::Error) -> String {
    match (error.downcast_ref(), LAST_MESSAGE.lock().ok().and_then(|mut last| last.take())) {
        (Some(ClError(code)), Some(message)) => format!("{message} (error {code})"),
        (Some(ClError(code)), None) => format!("an OpenCL call gave {error} (error {code})"),
        _ => format!("{error:#}"),
    }
}

fn platforms() -> Result<Vec<Platform>> {
    let found = get_platforms();
    let has_loader = !matches!(found, Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)));
    ensure!(has_loader, "there is no ICD loader");
    Ok(found.unwrap_or_default())
}

pub fn platform_names() -> Result<Vec<String>> {
    platforms()?.iter().map(|platform| Ok(text(platform.name()?))).collect()
}

/// The one platform that the loader was shown, and its devices.
fn platform() -> Result<(Platform, Vec<cl_device_id>)> {
    let platform = *platforms()?.first().context("the ICD loader found no platform in it")?;
    // By the specification, "all" leaves custom devices out.
    let [mut devices, mut custom] = [CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM]
        .map(|kind| platform.get_devices(kind).unwrap_or_default());
    custom.retain(|device| !devices.contains(device));
    devices.extend(custom);
    Ok((platform, devices))
}

/// A context of the device with this number.
fn open(number: usize) -> Result<Context> {
    let device = platform()?.1.get(number).copied();
    let device = device.with_context(|| format!("there is no device {number}"))?;
    Ok(Context::from_devices(&[device], &[], Some(remember), std::ptr::null_mut())?)
}
