//! A stream's own thread. It issues the batches that would block, and reports those that are flushed.

use super::{State, Timeline};
use clutch_driver_api::abi::{LOG_WARN, Ticket};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

type Locked<'a> = MutexGuard<'a, State>;

/// A fence that the host has polled for is asked after an eighth of the time that it has taken, within these bounds. Unlike
/// a wait inside CUDA, that takes no core and ends when a new batch comes.
const POLL_INTERVAL: [Duration; 2] = [Duration::from_micros(10), Duration::from_millis(1)];

/// How long a batch that is only flushed is left for the application to wait for.
const PATIENCE: Duration = Duration::from_millis(2);

impl Timeline {
    pub(super) fn wake_thread(self: &Arc<Self>, mut state: Locked) {
        if state.thread.is_none() {
            let timeline = self.clone();
            match clutch_process::thread::spawn("clutch-cuda", move || timeline.serve(true)) {
                Ok(thread) => state.thread = Some(thread),
                Err(error) => {
                    drop(state);
                    self.device.host.log(LOG_WARN, format_args!("cannot start a thread: {error}"));
                    return self.serve(false);
                }
            }
        }
        drop(state);
        self.changed.notify_all();
    }

    /// Reports what has ended, after seeing to it that the batches up to `last` can be.
    fn look<'a>(&'a self, last: Ticket, mut state: Locked<'a>) -> Locked<'a> {
        if state.fenced < last {
            self.fence(&mut state);
        }
        drop(state);
        self.report_passed();
        self.state()
    }

    fn sleep<'a>(&self, pause: Duration, mut state: Locked<'a>) -> Locked<'a> {
        state.has_timer = true;
        let waited = self.changed.wait_timeout(state, pause);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.has_timer = false;
        state
    }

    fn serve(&self, stays: bool) {
        let _entered = self.engine.context.enter();
        let (mut since, mut seen) = (Instant::now(), 0);
        let mut state = self.state();
        while !state.is_closed {
            if let Some(mut held) = state.backlog.pop_front() {
                let before = state.issued;
                drop(state);
                // Earlier commands would not be reported while this thread blocks.
                if self.blocks(&mut held.commands) {
                    self.finish(before);
                }
                self.issue(held.commands, &held.waits, held.is_watched);
                self.end_run();
                state = self.state();
                continue;
            }
            if state.oldest() <= state.polled {
                state = self.look(state.polled, state);
                if state.backlog.is_empty() && state.oldest() <= state.polled {
                    let pause = (since.elapsed() / 8).clamp(POLL_INTERVAL[0], POLL_INTERVAL[1]);
                    state = self.sleep(pause, state);
                }
            } else if state.oldest() <= state.flushed || seen < state.flushed {
                // While flushes keep coming the timer goes on, so that none has to wake the thread.
                seen = state.flushed;
                state = self.sleep(PATIENCE, state);
                if state.oldest() <= seen {
                    state = self.look(seen, state);
                }
                since = Instant::now();
            } else if stays {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                since = Instant::now();
            } else {
                return;
            }
        }
    }
}
