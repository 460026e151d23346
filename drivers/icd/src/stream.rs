//! A stream is an in-order queue of the vendor's, with the commands that have not been reported yet.
//!
//! A thread that waits or polls reports what has ended. After a flush the vendor's callback wakes one
//! thread of ours to do so, since reporting may call the vendor again, which a callback must not.

use crate::steps::{Enqueued, Steps};
use crate::vendor::Queue;
use crate::{Bridge, kernel, lock, transfer};
use clutch_driver_api::abi::{Ticket, Times};
use clutch_driver_api::sdk::{Batch, Completion, Error, Result, Work};
use crossbeam_channel::Sender;
use opencl_sys::*;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// An application that never waits must not pile up ended commands.
const REPORT_EVERY: usize = 256;

pub struct Stream {
    state: Mutex<State>,
    queue: Queue,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Pending>,
    last_ticket: Ticket,
    /// Batches up to this one must be reported with no further call.
    flushed: Ticket,
    /// A callback is on its way.
    is_watched: bool,
    last_end: u64,
}

struct Pending {
    ticket: Ticket,
    completion: Completion,
    enqueued: Enqueued,
    /// When it was enqueued, if it is timed.
    time: u64,
    refusal: Option<Error>,
}

impl Stream {
    pub fn new(queue: Queue) -> Self {
        Self { state: Mutex::default(), queue }
    }

    pub fn submit(&self, batch: Batch<Bridge>) -> Ticket {
        let (ticket, mut has_failed, mut is_due) =
            (lock(&self.state).last_ticket + 1, false, false);
        for mut command in batch {
            let (mut steps, time) =
                (Steps { queue: &self.queue, enqueued: Enqueued::default() }, command.now());
            let refusal = match has_failed {
                true => Some(Error::new(
                    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                    "an earlier command failed",
                )),
                false => enqueue(&mut steps, command.work()).err(),
            };
            has_failed = refusal.is_some();
            let mut state = lock(&self.state);
            state.pending.push_back(Pending {
                ticket,
                completion: command.detach(),
                enqueued: steps.enqueued,
                time,
                refusal,
            });
            is_due |= state.pending[0].enqueued.last.is_none()
                || state.pending.len().is_multiple_of(REPORT_EVERY);
        }
        lock(&self.state).last_ticket = ticket;
        if is_due {
            self.report();
        }
        ticket
    }

    pub fn flush(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        if state.pending.is_empty() || state.flushed == state.last_ticket {
            return;
        }
        state.flushed = state.last_ticket;
        drop(state);
        // SAFETY: the queue is alive. A failure shows in the events.
        let _ = unsafe { call!(self.queue.platform, clFlush(self.queue.raw())) };
        self.watch();
    }

    pub fn wait(self: &Arc<Self>, ticket: Ticket) {
        let state = lock(&self.state);
        let count = state.pending.partition_point(|pending| pending.ticket <= ticket);
        let event =
            state.pending.range(..count).rev().find_map(|pending| pending.enqueued.last.clone());
        drop(state);
        if let Some(event) = event {
            // SAFETY: the event is alive. A failure shows in its status.
            let _ = unsafe { call!(event.platform, clWaitForEvents(1, &event.raw())) };
        }
        self.report();
        self.flush();
    }

    /// Reports the commands that have ended.
    pub fn report(&self) {
        loop {
            let mut state = lock(&self.state);
            let Some(oldest) = state.pending.front() else { return };
            let status = oldest.enqueued.last.as_ref().map_or(CL_COMPLETE, |event| event.status());
            let Some(ended) = state.pending.pop_front_if(|_| status <= CL_COMPLETE) else { return };
            let times = ended.times(&mut state.last_end);
            drop(state);
            let outcome =
                ended.refusal.map_or_else(|| self.queue.platform.check(status, "a command"), Err);
            ended.completion.finish(outcome.map(|()| times));
        }
    }

    /// Has the oldest flushed command wake the reporting thread when it ends.
    fn watch(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        let Some(oldest) = state.pending.front().filter(|oldest| oldest.ticket <= state.flushed)
        else {
            return;
        };
        let event = oldest.enqueued.last.clone();
        if std::mem::replace(&mut state.is_watched, true) {
            return;
        }
        drop(state);
        let Some(reporter) = reporter() else { return self.wait_for_all() };
        let Some(event) = event else { return drop(reporter.send(Arc::downgrade(self))) };
        let stream = Arc::downgrade(self).into_raw();
        // SAFETY: the event is alive, and the reference is taken back once: by `ended`, or here.
        unsafe {
            if call!(
                event.platform,
                clSetEventCallback(event.raw(), CL_COMPLETE, Some(ended), stream.cast_mut().cast())
            )
            .is_err()
            {
                let _ = call!(event.platform, clWaitForEvents(1, &event.raw()));
                ended(null_mut(), CL_COMPLETE, stream.cast_mut().cast());
            }
        }
    }

    /// Keeps the promise of a flush in a process that can start no thread.
    fn wait_for_all(self: &Arc<Self>) {
        lock(&self.state).is_watched = false;
        self.wait(Ticket::MAX);
    }
}

impl Pending {
    /// The vendor's times on the host's clock. The two are tied together where it was enqueued.
    fn times(&self, last_end: &mut u64) -> Times {
        if !self.completion.is_timed() {
            return Times::default();
        }
        let (mut delay, mut duration) = (0, 0);
        if let Enqueued { first: Some(first), last: Some(last), .. } = &self.enqueued {
            let start = first.time(CL_PROFILING_COMMAND_START);
            delay = start.saturating_sub(first.time(CL_PROFILING_COMMAND_QUEUED));
            duration = last.time(CL_PROFILING_COMMAND_END).saturating_sub(start);
        }
        let now = self.completion.now();
        let start = self.time.saturating_add(delay).max(*last_end).min(now);
        *last_end = start.saturating_add(duration).min(now);
        Times { start, end: *last_end, complete: *last_end }
    }
}

fn enqueue(steps: &mut Steps, work: Work<Bridge>) -> Result<()> {
    match work {
        Work::Marker => Ok(()),
        Work::Copy(copy) => transfer::transfer(steps, &copy),
        Work::Fill(fill) => transfer::fill(steps, &fill),
        Work::Launch(launch) => kernel::launch(steps, &launch),
        _ => Err(Error::unsupported("this command")),
    }
}

/// # Safety
/// `stream` came from `Weak::into_raw`, and is passed once.
unsafe extern "C" fn ended(_: cl_event, _: cl_int, stream: *mut c_void) {
    // SAFETY: the caller's promise.
    let stream = unsafe { Weak::from_raw(stream.cast_const().cast()) };
    let _ = reporter().map(|reporter| reporter.send(stream));
}

/// The way to the reporting thread, which starts on first use.
fn reporter() -> Option<&'static Sender<Weak<Stream>>> {
    static REPORTER: OnceLock<Option<Sender<Weak<Stream>>>> = OnceLock::new();
    let start = || {
        let (sender, receiver) = crossbeam_channel::unbounded::<Weak<Stream>>();
        let serve = move || {
            for stream in receiver.iter().filter_map(|stream| stream.upgrade()) {
                stream.report();
                lock(&stream.state).is_watched = false;
                stream.watch();
            }
        };
        without_signals(|| std::thread::Builder::new().name("clutch-bridge".into()).spawn(serve))
            .ok()
            .map(|_| sender)
    };
    REPORTER.get_or_init(start).as_ref()
}

/// A thread that is started inside `body` never takes a signal that was meant for the application.
fn without_signals<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are plain data, and the thread's mask is put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let result = body();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        result
    }
}
