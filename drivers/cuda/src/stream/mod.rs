//! A timeline of commands on a CUDA stream.
//!
//! `submit` hands a batch straight to CUDA unless that would block. Then the batch, and all after it,
//! go to the stream's own thread. A *fence* is a CUDA event after some batches: other streams wait for
//! it on the GPU, and when it has passed its commands are reported. Short commands that nobody
//! watches share a fence.
//!
//! A second thread inside CUDA makes each launch several times as costly. So reports are left to the
//! application's own waits where possible, and the stream's thread hurries only after a poll.

mod issue;
mod repeats;
mod thread;

use crate::Cuda;
use crate::cuda::{self, Event};
use crate::device::Device;
use crate::engine::Engine;
use crate::spares::Lent;
use clutch_driver_api::Result;
use clutch_driver_api::abi::Ticket;
use clutch_driver_api::sdk::{Batch, Command};
use clutch_process::lock;
use issue::Issued;
use repeats::Repeats;
use smallvec::SmallVec;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::JoinHandle;

/// The most commands that share a fence.
const COMMANDS_PER_FENCE: usize = 256;

pub struct Stream(Arc<Timeline>);

struct Timeline {
    device: Arc<Device>,
    engine: Arc<Engine>,
    stream: cuda::Stream,
    /// Locked after `state`, if both are.
    repeats: Mutex<Repeats>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    submitted: Ticket,
    /// CUDA has all batches up to this one.
    issued: Ticket,
    /// All batches up to this one are before a fence.
    fenced: Ticket,
    /// All batches up to this one are to be reported without a call from the host.
    flushed: Ticket,
    /// All batches up to this one are to be reported as soon as they end.
    polled: Ticket,
    backlog: VecDeque<Held>,
    /// What was issued after the last fence.
    unfenced: Vec<Issued>,
    /// What that waits for.
    followed: Followed,
    fences: VecDeque<Fence>,
    /// Batches with a command that could not be issued.
    failed: BTreeSet<Ticket>,
    thread: Option<JoinHandle<()>>,
    /// The thread will look at `flushed` without being woken.
    has_timer: bool,
    /// Threads that wait for `issued` to grow.
    watchers: usize,
    is_closed: bool,
}

/// A batch that `submit` did not issue.
struct Held {
    commands: Vec<Command<'static, Cuda>>,
    waits: Vec<(Arc<Timeline>, Ticket)>,
    is_watched: bool,
}

type Mark = Result<Arc<Lent<Event>>>;
type Followed = Vec<(Weak<Timeline>, Ticket)>;

struct Fence {
    /// The batches that it is the first fence after.
    tickets: std::ops::RangeInclusive<Ticket>,
    /// None if the stream was known to be idle.
    mark: Option<Mark>,
    commands: Vec<Issued>,
    /// The batches of other streams that they waited for.
    followed: Followed,
}

impl Stream {
    pub fn new(device: &Arc<Device>, priority: i32) -> Result<Self> {
        let engine = device.engine()?;
        let stream = cuda::Stream::new(engine.context, priority)?;
        let (device, (repeats, state, changed)) = (device.clone(), Default::default());
        Ok(Self(Arc::new(Timeline { device, engine, stream, repeats, state, changed })))
    }

    pub fn submit(&self, batch: Batch<Cuda>) -> Ticket {
        let timeline = &self.0;
        let _entered = timeline.engine.context.enter();
        let waits: Vec<_> =
            batch.waits().map(|(other, ticket)| (other.0.clone(), ticket)).collect();
        let (may_block, is_watched) = (batch.is_blocking(), batch.is_watched());
        let mut commands: Vec<_> = batch.collect();
        let would_block = || waits.iter().any(|(other, ticket)| other.state().issued < *ticket);
        let can_issue = may_block || !(would_block() || timeline.blocks(&mut commands));

        let mut state = timeline.state();
        state.submitted += 1;
        let ticket = state.submitted;
        if can_issue && state.issued + 1 == ticket {
            drop(state);
            timeline.issue(commands, &waits, is_watched);
            if lock(&timeline.repeats).is_holding() {
                // The application may neither go on with the run nor flush.
                timeline.report_soon();
            }
        } else {
            let commands = commands.into_iter().map(Command::keep).collect();
            state.backlog.push_back(Held { commands, waits, is_watched });
            timeline.wake_thread(state);
        }
        ticket
    }

    pub fn flush(&self) {
        self.0.flush();
    }

    pub fn poll(&self) {
        let _entered = self.0.engine.context.enter();
        self.0.report_passed();
        let mut state = self.0.state();
        if state.polled < state.submitted && !state.is_idle() {
            state.polled = state.submitted;
            self.0.wake_thread(state);
        }
    }

    pub fn wait(&self, ticket: Ticket) {
        let _entered = self.0.engine.context.enter();
        if self.0.state().submitted > ticket {
            self.0.flush();
        }
        self.0.finish(ticket);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.is_closed = true;
        let thread = state.thread.take();
        drop(state);
        self.0.changed.notify_all();
        // Left alone, the thread could be inside CUDA while the process exits.
        if let Some(thread) = thread.filter(|it| it.thread().id() != std::thread::current().id()) {
            let _ = thread.join();
        }
    }
}

impl Timeline {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn end_run(&self) {
        lock(&self.repeats).end_run(self.engine.context, &self.stream);
    }

    fn flush(self: &Arc<Self>) {
        self.end_run();
        self.report_soon();
    }

    fn report_soon(self: &Arc<Self>) {
        let mut state = self.state();
        if state.flushed < state.submitted && !state.is_idle() {
            state.flushed = state.submitted;
            if !state.has_timer {
                self.wake_thread(state);
            }
        }
    }

    fn blocks(&self, commands: &mut [Command<Cuda>]) -> bool {
        commands.iter_mut().any(|command| issue::blocks(command, &self.engine))
    }

    /// Hands the next batch to CUDA. One thread at a time gets here.
    fn issue(
        &self,
        commands: Vec<Command<Cuda>>,
        waits: &[(Arc<Timeline>, Ticket)],
        is_watched: bool,
    ) {
        // A command buffer's batch is a run of its own.
        let (mut followed, is_run) = (Vec::new(), commands.len() > 1);
        if is_run || !waits.is_empty() {
            self.end_run();
        }
        let mut went_well =
            waits.iter().all(|(other, ticket)| self.follow(other, *ticket, &mut followed));
        let mut issued = SmallVec::<[_; 1]>::new();
        for command in commands {
            let command = Issued::new(command, went_well, self);
            went_well = command.was_accepted();
            issued.push(command);
        }
        if is_run {
            self.end_run();
        }

        let mut state = self.state();
        state.issued += 1;
        let ticket = state.issued;
        if !went_well {
            state.failed.insert(ticket);
        }
        let is_long = issued.iter().any(Issued::is_long);
        state.unfenced.extend(issued);
        state.followed.append(&mut followed);
        let is_full = state.unfenced.len() >= COMMANDS_PER_FENCE;
        // A wait for this batch must not last through those that come after it.
        if is_watched || is_long || is_full {
            self.fence(&mut state);
        }
        if state.watchers > 0 {
            self.changed.notify_all();
        }
        let is_piling_up = is_full || state.fences.len() >= COMMANDS_PER_FENCE;
        drop(state);
        if is_piling_up {
            self.report_passed();
        }
    }

    /// Makes this stream's later work wait for a batch of another. Tells whether that one is sound.
    fn follow(&self, other: &Arc<Timeline>, ticket: Ticket, followed: &mut Followed) -> bool {
        let mark = other.mark_after(ticket);
        let is_ordered = mark.is_none_or(|it| it.and_then(|it| self.stream.wait_for(&it)).is_ok());
        if is_ordered {
            followed.push((Arc::downgrade(other), ticket));
        } else {
            other.flush();
        }
        is_ordered && !other.state().failed.contains(&ticket)
    }

    fn fence(&self, state: &mut State) {
        if !state.unfenced.is_empty() {
            self.end_run();
            let is_busy = !state.unfenced.last().is_some_and(Issued::has_drained);
            let mark = is_busy.then(|| self.engine.mark(&self.stream, false).map(Arc::new));
            let tickets = state.fenced + 1..=state.issued;
            state.fenced = state.issued;
            let commands = std::mem::take(&mut state.unfenced);
            let followed = std::mem::take(&mut state.followed);
            state.fences.push_back(Fence { tickets, mark, commands, followed });
        }
    }

    /// Waits until CUDA has a batch, and gives the event after it, or none if that has passed.
    fn mark_after(&self, ticket: Ticket) -> Option<Mark> {
        let mut state = self.state();
        state.watchers += 1;
        let waited = self.changed.wait_while(state, |state| state.issued < ticket);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.watchers -= 1;
        if state.fenced < ticket {
            let _entered = self.engine.context.enter();
            self.fence(&mut state);
        }
        let fence = state.fences.iter().rev().find(|fence| fence.tickets.contains(&ticket));
        fence?.mark.clone()
    }

    /// Waits for a batch on this thread, and reports it.
    fn finish(&self, ticket: Ticket) {
        let has_passed = match self.mark_after(ticket) {
            // A fault lasts, and so shows in the report.
            Some(Ok(event)) => event.synchronise().or_else(|_| self.stream.synchronise()).is_ok(),
            _ => false,
        };
        self.report_until(ticket, has_passed);
    }

    fn report_passed(&self) {
        self.report_until(Ticket::MAX, false);
    }

    /// Reports the batches up to `last` that have ended. CUDA is not asked if all are known to have.
    fn report_until(&self, last: Ticket, has_passed: bool) {
        while let Some((fence, outcome)) = self.take_passed_fence(last, has_passed) {
            // An event can fail while the work is sound, and even still running. A fault shows in
            // every later call too.
            let outcome = outcome.or_else(|_| self.stream.synchronise());
            let outcome = outcome.and_then(|()| lock(&self.repeats).outcome());
            if let Err(error) = &outcome {
                self.device.lose(error);
            }
            // Those ended first, and the host would poll for them.
            for (other, ticket) in fence.followed {
                if let Some(other) = other.upgrade() {
                    let _entered = other.engine.context.enter();
                    other.report_until(ticket, outcome.is_ok());
                }
            }
            for command in fence.commands {
                command.report(&self.engine, &outcome);
            }
        }
    }

    fn take_passed_fence(&self, last: Ticket, has_passed: bool) -> Option<(Fence, Result<()>)> {
        let mut state = self.state();
        let outcome = match &state.fences.front().filter(|it| *it.tickets.start() <= last)?.mark {
            None => Ok(()),
            Some(Ok(_)) if has_passed => Ok(()),
            Some(Ok(event)) => event.outcome()?,
            Some(Err(error)) => Err(error.clone()),
        };
        Some((state.fences.pop_front()?, outcome))
    }
}

impl State {
    /// The first batch that no thread has begun to report.
    fn oldest(&self) -> Ticket {
        self.fences.front().map_or(self.fenced + 1, |fence| *fence.tickets.start())
    }

    fn is_idle(&self) -> bool {
        self.fenced == self.submitted && self.fences.is_empty()
    }
}
