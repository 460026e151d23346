//! The host's table, made from a Rust trait.

use crate::abi::*;
use crate::{Compilation, Error, Result, Target, raw};
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::c_void;

/// News of one command.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The command's token.
    pub token: Token,
    /// `PROGRESS_RUNNING`; or the end: `PROGRESS_COMPLETE` or an error code.
    pub status: Status,
    /// When it ran, if it is timed.
    pub times: Times,
    /// Why it failed.
    pub message: Cow<'a, str>,
}

/// What a host does for a driver. [`HostTable`] has the contract of each method.
pub trait Services: Send + Sync + 'static {
    /// The most detailed `LOG_` level that is recorded, or 0 for none.
    fn log_level(&self) -> u32;
    /// Records a line.
    fn log(&self, level: u32, message: &str);
    /// The text of a setting.
    fn setting(&self, key: &str) -> Option<String>;
    /// Takes news of a command.
    fn progress(&self, report: Report);
    /// Takes the output of `printf`.
    fn print(&self, token: Token, text: &[u8]);
    /// Takes the news that a device will do no more work.
    fn device_lost(&self, device: DeviceHandle, why: &str);
    /// Compiles source for a driver. If the log is left empty, an error's message is put in it.
    fn compile(
        &self,
        device: DeviceHandle,
        request: &Compilation,
        target: Target,
        log: &mut String,
    ) -> Result<Vec<u8>>;
    /// Takes an activity for the timeline.
    #[allow(unused_variables)]
    fn trace(&self, kind: u32, kernel: &str, plan: &str, start: u64) {}
    /// The service `compiler`, if this host has it.
    fn compiler(&self) -> Option<&'static CompilerTable> {
        None
    }
}

/// Makes a table that lives as long as the process. Make one for each driver: two drivers may
/// choose the same device handle.
pub fn table<S: Services>(services: S) -> &'static HostTable {
    Box::leak(Box::new(HostTable {
        size: size_of::<HostTable>(),
        log_level: services.log_level(),
        state: Box::into_raw(Box::new(services)).cast(),
        log: log::<S>,
        explain,
        setting: setting::<S>,
        progress: progress::<S>,
        print: print::<S>,
        device_lost: device_lost::<S>,
        compile: compile::<S>,
        service: service::<S>,
        trace: trace::<S>,
    }))
}

thread_local! {
    static EXPLANATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// The message of an error for which the driver gave none.
const UNEXPLAINED: &str = "the driver gave no reason";

impl Error {
    /// Whether a driver gave the reason for this error, as the ABI asks.
    pub fn is_explained(&self) -> bool {
        self.message != UNEXPLAINED
    }
}

#[cold]
pub(super) fn explained(status: Status) -> Error {
    let message = EXPLANATION.try_with(Cell::take).ok().flatten();
    let error = Error { code: status, message: message.unwrap_or_else(|| UNEXPLAINED.into()) };
    Error { code: error.status(), ..error }
}

/// Runs the body of an entry. After a panic it gives the default.
///
/// # Safety
/// `state` is that of a table made for `S`.
#[inline]
unsafe fn serve<S, T: Default>(state: *mut c_void, body: impl FnOnce(&S) -> T) -> T {
    // SAFETY: the caller's promise; the services are never dropped.
    raw::catch(|| Ok(body(unsafe { &*state.cast() }))).unwrap_or_default()
}

unsafe extern "C" fn explain(_: *mut c_void, message: Bytes) {
    // SAFETY: the driver's contract.
    let message = unsafe { raw::text(message) };
    // A thread that is ending has no storage left, and loses only the sentence.
    let _ = EXPLANATION.try_with(|slot| slot.set(Some(message)));
}

unsafe extern "C" fn log<S: Services>(state: *mut c_void, level: u32, message: Bytes) {
    // SAFETY: the driver's contract.
    unsafe { serve(state, |services: &S| services.log(level, &raw::text(message))) }
}

unsafe extern "C" fn setting<S: Services>(state: *mut c_void, key: Bytes, sink: Sink) -> bool {
    // SAFETY: the driver's contract.
    unsafe {
        let value = serve(state, |services: &S| services.setting(&raw::text(key)));
        value.map(|value| raw::write(sink, value.as_bytes())).is_some()
    }
}

unsafe extern "C" fn progress<S: Services>(state: *mut c_void, progress: *const Progress) {
    // SAFETY: the driver's contract.
    unsafe {
        let Progress { token, status, times, message, .. } = raw::read_sized(progress);
        let message = String::from_utf8_lossy(message.get());
        serve(state, |services: &S| services.progress(Report { token, status, times, message }))
    }
}

unsafe extern "C" fn print<S: Services>(state: *mut c_void, token: Token, text: Bytes) {
    // SAFETY: the driver's contract.
    unsafe { serve(state, |services: &S| services.print(token, text.get())) }
}

unsafe extern "C" fn device_lost<S: Services>(
    state: *mut c_void,
    device: DeviceHandle,
    why: Bytes,
) {
    // SAFETY: the driver's contract.
    unsafe { serve(state, |services: &S| services.device_lost(device, &raw::text(why))) }
}

unsafe extern "C" fn trace<S: Services>(
    state: *mut c_void,
    kind: u32,
    kernel: Bytes,
    plan: Bytes,
    start: u64,
) {
    // SAFETY: the driver's contract.
    unsafe {
        serve(state, |services: &S| {
            services.trace(kind, &raw::text(kernel), &raw::text(plan), start)
        })
    }
}

unsafe extern "C" fn service<S: Services>(
    state: *mut c_void,
    name: Bytes,
    version: u32,
) -> *const c_void {
    // SAFETY: the driver's contract.
    let table = match (unsafe { name.get() }, version) {
        // SAFETY: as above.
        (b"compiler", 1) => unsafe { serve(state, S::compiler) },
        _ => None,
    };
    table.map_or(std::ptr::null(), |table| std::ptr::from_ref(table).cast())
}

unsafe extern "C" fn compile<S: Services>(
    state: *mut c_void,
    device: DeviceHandle,
    request: *const CompileRequest,
    target: u32,
    output: Sink,
    log: Sink,
) -> Status {
    let mut messages = String::new();
    let outcome = raw::catch(|| {
        let target = match target {
            TARGET_SPIRV => Target::Spirv,
            TARGET_LLVM_BITCODE => Target::LlvmBitcode,
            _ => return Err(Error::new(opencl_sys::CL_INVALID_OPERATION, "unknown target")),
        };
        // SAFETY: the driver's contract.
        unsafe {
            let request = Compilation::from_raw(request)?;
            raw::write(
                output,
                &(*state.cast::<S>()).compile(device, &request, target, &mut messages)?,
            );
        }
        Ok(())
    });
    if let (Err(error), true) = (&outcome, messages.is_empty()) {
        messages.clone_from(&error.message);
    }
    // SAFETY: the driver's contract.
    unsafe { raw::write(log, messages.as_bytes()) };
    outcome.map_or_else(|error| error.status(), |()| 0)
}
