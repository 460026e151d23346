//! How commands get from a queue to a driver.
//!
//! There is no scheduler thread. A command is a [`Job`] that one place owns at a time: the thread
//! that moves it along, the event that it waits for, or its own event while a driver has it.
//! Whichever thread changes an event moves the jobs that waited for it.

mod job;
mod lane;
mod submit;
mod work;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use clutch_driver_api::abi;
use opencl_sys::*;

pub use job::{Dependencies, Dependency, Job};
pub use lane::{Hints, Lane, unended};
pub use work::{Access, Intent, Native, Side, Work};

use super::event::Event;
use super::service;

/// The next job is the last.
type Ready = RefCell<Vec<Box<Job>>>;

thread_local! {
    /// The jobs that this thread has yet to move, if it is moving any. A list in place of recursion
    /// keeps the stack flat along a chain of any length.
    static READY: Cell<*const Ready> = const { Cell::new(std::ptr::null()) };
}

/// Makes a list this thread's until it is dropped.
struct Scope(*const Ready);

impl Scope {
    #[inline]
    fn enter(ready: *const Ready) -> Self {
        Self(READY.replace(ready))
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        READY.set(self.0);
    }
}

/// Runs `first`, and then moves every job that becomes ready on this thread.
#[inline]
fn drive(first: impl FnOnce(&Ready)) {
    let ready = Ready::default();
    let (_scope, _restriction) = (Scope::enter(&ready), service::restrict());
    first(&ready);
    loop {
        let Some(job) = ready.borrow_mut().pop() else { return };
        job.advance(job::Caller::Other);
    }
}

/// Moves a job that the application has just enqueued as far as it can go.
#[inline]
pub fn start(job: Box<Job>, blocking: bool) {
    drive(|_| job.advance(if blocking { job::Caller::Blocking } else { job::Caller::Enqueuing }));
}

/// Moves jobs along: now, or right after the job that this thread is busy with. Were they to go
/// last, a deep queue's later jobs would each be visited once more, only to wait again.
pub fn resume(jobs: impl IntoIterator<Item = Box<Job>, IntoIter: DoubleEndedIterator>) {
    let add = |ready: &Ready| ready.borrow_mut().extend(jobs.into_iter().rev());
    // SAFETY: the list is on this thread's stack, and its `Scope` ends before it does.
    match unsafe { READY.get().as_ref() } {
        Some(ready) => add(ready),
        None => drive(add),
    }
}

/// Takes a driver's report on a command.
///
/// # Safety
/// `token` is that of a submitted command whose end has not been reported.
pub unsafe fn progress(token: abi::Token, status: cl_int, times: abi::Times, message: &str) {
    let _restriction = service::restrict();
    // SAFETY: a token is the address of an event, which its job keeps alive until the last report.
    let event = unsafe {
        Arc::increment_strong_count(token as *const Event);
        Arc::from_raw(token as *const Event)
    };
    if status > CL_COMPLETE {
        return event.report_running();
    }
    if status < 0 && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST {
        event.context().report_failure(&error!(status, "{message}"));
    }
    if let Some(job) = event.report_end(status, times) {
        resume([job]);
    }
}

/// Writes the output of a kernel's `printf` after what the application has printed so far.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: C's streams lock themselves, and `text` has this many bytes.
    let written = unsafe {
        let written = libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
        written
    };
    if written < text.len() {
        tracing::warn!("standard output does not take the output of printf");
    }
}
