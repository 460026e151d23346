//! The thread that reports commands that nobody waits for. The vendor's callback only wakes it,
//! since reporting may call the vendor again, which a callback must not.

use crate::stream::Stream;
use crate::vendor::Event;
use crossbeam_channel::Sender;
use opencl_sys::{CL_COMPLETE, cl_event, cl_int};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

static IS_BUSY: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Has [`Stream::wake`] called once `event` has ended, or soon if there is none. Tells whether it will be.
pub fn wake_after(event: Option<&Event>, stream: &Arc<Stream>) -> bool {
    let Some(mailbox) = mailbox().filter(|_| !IS_EXITING.load(SeqCst)) else { return false };
    let Some(event) = event else { return mailbox.send(Arc::downgrade(stream)).is_ok() };
    let stream = Arc::downgrade(stream).into_raw();
    // SAFETY: the event is alive, and the reference is taken back once: by `ended`, or here.
    unsafe {
        let outcome = call!(
            event.platform,
            clSetEventCallback(event.raw(), CL_COMPLETE, Some(ended), stream.cast_mut().cast())
        );
        outcome.map_err(|_| drop(Weak::from_raw(stream))).is_ok()
    }
}

/// # Safety
/// `stream` came from `Weak::into_raw`, and is passed once.
unsafe extern "C" fn ended(_: cl_event, _: cl_int, stream: *mut c_void) {
    // SAFETY: the caller's promise.
    let stream = unsafe { Weak::from_raw(stream.cast_const().cast()) };
    let _ = mailbox().map(|mailbox| mailbox.send(stream));
}

/// Starts the thread on first use.
fn mailbox() -> Option<&'static Sender<Weak<Stream>>> {
    static MAILBOX: OnceLock<Option<Sender<Weak<Stream>>>> = OnceLock::new();
    let start = || {
        let (sender, receiver) = crossbeam_channel::unbounded::<Weak<Stream>>();
        let serve = move || {
            for stream in receiver {
                IS_BUSY.store(true, SeqCst);
                if !IS_EXITING.load(SeqCst) {
                    stream.upgrade().inspect(|stream| stream.wake());
                }
                IS_BUSY.store(false, SeqCst);
            }
        };
        without_signals(|| std::thread::Builder::new().name("clutch-bridge".into()).spawn(serve))
            .ok()?;
        // SAFETY: a driver is never unloaded.
        unsafe { libc::atexit(leave_vendors_alone) };
        Some(sender)
    };
    MAILBOX.get_or_init(start).as_ref()
}

/// Runs before the vendors' destructors, which were registered earlier.
extern "C" fn leave_vendors_alone() {
    IS_EXITING.store(true, SeqCst);
    for _ in (0..1000).take_while(|_| IS_BUSY.load(SeqCst)) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A thread that is started inside `body` never takes a signal that was meant for the application.
fn without_signals<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are plain data, and the thread's mask is put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let result = body();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}
