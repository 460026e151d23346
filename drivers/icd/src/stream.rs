//! A stream is an in-order queue of the vendor's, with the commands that have not been reported yet.
//!
//! A thread that waits or polls reports what has ended. After a flush the [`reporter`] does too.

use crate::bridge::Bridge;
use crate::device::Opened;
use crate::steps::{Enqueued, Steps};
use crate::vendor::Queue;
use crate::{kernel, reporter, transfer};
use clutch_driver_api::abi::{Ticket, Times};
use clutch_driver_api::sdk::{Batch, Completion, Error, Result, Work};
use clutch_process::fork::ProcessFlag;
use clutch_process::lock;
use opencl_sys::*;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// An application that never waits must not pile up ended commands.
const REPORT_EVERY: usize = 256;

pub struct Stream {
    state: Mutex<State>,
    queue: Queue,
    /// The reporter may be the last to hold the stream, after the host has closed its context.
    opened: Arc<Opened>,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Pending>,
    last_ticket: Ticket,
    /// Batches up to this one must be reported with no further call.
    flushed: Ticket,
    /// The reporter will wake the stream. In a forked child the parent's reporter will not.
    is_watched: ProcessFlag,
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
    pub fn new(queue: Queue, opened: &Arc<Opened>) -> Self {
        Self { state: Mutex::default(), queue, opened: opened.clone() }
    }

    pub fn submit(&self, batch: Batch<Bridge>) -> Ticket {
        let (ticket, mut has_failed, mut is_due) =
            (lock(&self.state).last_ticket + 1, false, false);
        for mut command in batch {
            let (mut steps, time) = (
                Steps { queue: &self.queue, opened: &self.opened, enqueued: Enqueued::default() },
                command.now(),
            );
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
            // Once the host hears of the end it may release all that the events belong to.
            drop(ended.enqueued);
            ended.completion.finish(outcome.map(|()| times));
        }
    }

    /// Has the oldest flushed command wake the reporting thread when it ends.
    fn watch(self: &Arc<Self>) {
        let state = lock(&self.state);
        let Some(oldest) = state.pending.front().filter(|oldest| oldest.ticket <= state.flushed)
        else {
            return;
        };
        let event = oldest.enqueued.last.clone();
        if state.is_watched.replace(true) {
            return;
        }
        drop(state);
        let stream = Arc::downgrade(self);
        if !reporter::run_after(event.as_deref(), move || {
            stream.upgrade().iter().for_each(Self::wake)
        }) {
            // With no reporter, this thread must see to it that flushed commands are reported.
            lock(&self.state).is_watched.replace(false);
            self.wait(Ticket::MAX);
        }
    }

    /// The command that was watched has ended.
    fn wake(self: &Arc<Self>) {
        self.report();
        lock(&self.state).is_watched.replace(false);
        self.watch();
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
