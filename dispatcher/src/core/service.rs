//! The thread for what may not run where it arises.
//!
//! A thread is *restricted* while a driver reports on it, while it moves commands along, and while
//! it is in a callback. There it runs no code of the application and closes nothing of a driver's:
//! such jobs go to the service thread, which starts with its first one.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::time::{Duration, Instant};

use crate::sync::{Lock, Signal};

type Job = Box<dyn FnOnce() + Send>;

/// How long the service thread is waited for.
const PATIENCE: Duration = Duration::from_secs(1);

/// Leaked, and replaced in a forked child.
static MAILBOX: AtomicPtr<Mailbox> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    static RESTRICTED: Cell<bool> = const { Cell::new(false) };
}

/// Restricts this thread until it is dropped.
pub struct Restriction {
    before: bool,
}

#[inline]
pub fn restrict() -> Restriction {
    Restriction { before: RESTRICTED.replace(true) }
}

impl Drop for Restriction {
    #[inline]
    fn drop(&mut self) {
        RESTRICTED.set(self.before);
    }
}

/// Runs `job` here if this thread may, and else on the service thread.
pub fn run(job: impl FnOnce() + Send + 'static) {
    let restriction = restrict();
    if restriction.before { post(job) } else { job() }
}

/// Runs `job` on the service thread, after those posted before it.
pub fn post(job: impl FnOnce() + Send + 'static) {
    let mailbox = mailbox();
    let mut state = mailbox.state.lock();
    state.jobs.push_back(Box::new(job));
    if !state.started {
        state.started = spawn("clutch-callback", move || mailbox.serve());
    }
    let started = state.started;
    drop(state);
    if started {
        mailbox.posted.notify_one();
        return;
    }
    // With no thread to be had, never is worse than here.
    loop {
        let Some(job) = mailbox.state.lock().jobs.pop_front() else { return };
        job();
    }
}

/// Gives the jobs posted so far a moment to run, so that the reason for a failure arrives before
/// the error code does. The wait is bounded because they may need a lock that our caller holds.
pub fn settle() {
    if !RESTRICTED.get() && !MAILBOX.load(Ordering::Acquire).is_null() {
        let (sender, receiver) = std::sync::mpsc::channel::<()>();
        post(move || drop(sender));
        let _ = receiver.recv_timeout(PATIENCE);
    }
}

pub fn forget() {
    MAILBOX.store(std::ptr::null_mut(), Ordering::Release);
}

/// A value that is never dropped on a restricted thread.
pub struct Deferred<T: Send + 'static>(Option<T>);

impl<T: Send> Deferred<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> Deref for Deferred<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only `drop` takes the value")
    }
}

impl<T: Send> Drop for Deferred<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        if !RESTRICTED.get() {
            return drop(value);
        }
        post(move || {
            let releasing = &mailbox().releasing;
            if releasing.fetch_or(BUSY, Ordering::AcqRel) & STOPPED == 0 {
                drop(value);
            } else {
                std::mem::forget(value);
            }
            releasing.fetch_and(!BUSY, Ordering::AcqRel);
        });
    }
}

/// The process is exiting. The service thread must not be in a driver while its libraries end.
pub fn stop_releasing() {
    let (releasing, start) = (&mailbox().releasing, Instant::now());
    while releasing.fetch_or(STOPPED, Ordering::AcqRel) & BUSY != 0 && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The application's callbacks for the end of an object, called in reverse order when dropped.
#[derive(Default)]
pub struct Destructors(Lock<Vec<Job>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(self.0.get_mut());
        if !callbacks.is_empty() {
            run(move || callbacks.into_iter().rev().for_each(|callback| callback()));
        }
    }
}

#[derive(Default)]
struct Mailbox {
    state: Lock<State>,
    posted: Signal,
    /// `BUSY` while a deferred value is dropped, and `STOPPED` once no more may be.
    releasing: AtomicU8,
}

const BUSY: u8 = 1;
const STOPPED: u8 = 2;

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    started: bool,
}

fn mailbox() -> &'static Mailbox {
    if MAILBOX.load(Ordering::Acquire).is_null() {
        let (none, fresh) = (std::ptr::null_mut(), Box::into_raw(Box::default()));
        // The loser of a race leaks a few bytes, once.
        let _ = MAILBOX.compare_exchange(none, fresh, Ordering::AcqRel, Ordering::Acquire);
    }
    // SAFETY: the pointer is set by now, and mailboxes are never freed.
    unsafe { &*MAILBOX.load(Ordering::Acquire) }
}

impl Mailbox {
    fn serve(&self) {
        let _restriction = restrict();
        loop {
            let mut state = self.state.lock();
            let job = loop {
                match state.jobs.pop_front() {
                    Some(job) => break job,
                    None => state = self.posted.wait(state),
                }
            };
            drop(state);
            let _ = catch_unwind(AssertUnwindSafe(job));
        }
    }
}

/// Starts a thread that takes none of the application's signals, except those of its own faults.
fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> bool {
    // SAFETY: the sets are plain data, and this thread's mask is put back.
    unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let thread =
            std::thread::Builder::new().name(name.to_owned()).stack_size(8 << 20).spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread.inspect_err(|error| tracing::error!("cannot start a thread: {error}")).is_ok()
    }
}
