//! A job: one command from its enqueue to its end, as a state machine that any thread may advance.

use std::sync::Arc;

use clutch_driver_api::now;
use opencl_sys::*;
use smallvec::SmallVec;

use super::{Stream, Work};
use crate::core::context::Context;
use crate::core::event::{Event, Outcome, Owner};
use crate::core::memory::HOST;
use crate::core::service;
use crate::error::Error;
use crate::observe::trace;

pub type Dependencies = SmallVec<[Dependency; 2]>;

pub struct Dependency {
    pub event: Arc<Event>,
    /// Its failure fails the job too, as from a wait list. The order of a queue passes none on.
    pub must_succeed: bool,
}

impl Dependency {
    pub fn on_success(event: Arc<Event>) -> Self {
        Self { event, must_succeed: true }
    }

    pub fn on_end(event: Arc<Event>) -> Self {
        Self { event, must_succeed: false }
    }
}

/// What a job does next, once its dependencies allow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Starts the moves of the bytes that it needs.
    Fetch,
    /// Joins a stream.
    Place,
    Run,
    /// Ends its event.
    End,
    Done,
}

/// The thread that advances a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// The one that enqueued it. The application will flush.
    Enqueuing,
    /// The one that enqueued it, and will wait for it at once.
    Blocking,
    /// Any thread, later. The application may have flushed already, so this one must.
    Other,
}

pub struct Job {
    pub(super) work: Work,
    pub(super) stage: Stage,
    pub(super) dependencies: Dependencies,
    /// How many dependencies are known to let the job go on.
    passed: usize,
    /// Dependencies must have ended. Until then it is enough that a driver keeps them in order.
    draining: bool,
    /// The dispatcher does the work itself.
    on_host: bool,
    /// The application has the event, or waits for it, and so hears of a failure.
    pub watched: bool,
    site: usize,
    pub(super) stream: Option<Arc<Stream>>,
    /// The size of its batch.
    pub commands: usize,
    pub outcome: Outcome,
    pub event: Arc<Event>,
}

impl Job {
    #[inline]
    pub fn new(event: Arc<Event>, work: Work, site: usize, after: Dependencies) -> Box<Self> {
        Box::new(Self {
            work,
            stage: Stage::Fetch,
            dependencies: after,
            passed: 0,
            draining: false,
            on_host: false,
            watched: true,
            site,
            stream: None,
            commands: 0,
            outcome: Outcome::default(),
            event,
        })
    }

    /// A job of the dispatcher's own, which has no queue and goes to the move stream of `site`.
    pub fn internal(
        context: &Arc<Context>,
        work: Work,
        site: usize,
        after: Dependencies,
    ) -> Box<Self> {
        let owner = Owner::Context(context.clone());
        Self::new(Event::new(owner, CL_COMMAND_MIGRATE_MEM_OBJECTS, false), work, site, after)
    }

    pub fn stream(&self) -> &Arc<Stream> {
        self.stream.as_ref().expect("a job joins a stream before it runs")
    }

    #[inline]
    pub fn join(&mut self, stream: Arc<Stream>) {
        self.dependencies.extend(stream.join(&self.event).map(Dependency::on_end));
        self.stream = Some(stream);
    }

    pub(super) fn advance(mut self: Box<Self>, caller: Caller) {
        loop {
            let Some(job) = self.pass_dependencies() else { return };
            self = job;
            match self.stage {
                Stage::Fetch => self.fetch(),
                Stage::Place => self.place(),
                Stage::Run if self.on_host => return self.run_on_host(),
                Stage::Run => match self.submit(caller) {
                    Some(job) => self = job,
                    None => return,
                },
                Stage::End | Stage::Done => return self.end(),
            }
        }
    }

    /// Gives the job back if no dependency holds it up.
    #[inline]
    fn pass_dependencies(mut self: Box<Self>) -> Option<Box<Self>> {
        while let Some(dependency) = self.dependencies.get(self.passed) {
            let status = dependency.event.status();
            if status < 0 && dependency.must_succeed && self.outcome.status == CL_COMPLETE {
                self.fail(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
                continue;
            }
            let submission = dependency.event.submission();
            if status <= CL_COMPLETE
                || submission
                    .is_some_and(|other| self.can_follow(&other.stream, dependency.must_succeed))
            {
                self.passed += 1;
                continue;
            }
            let (event, submitted) = (dependency.event.clone(), submission.is_some());
            if let Some(submission) = submission {
                submission.stream.driver.poll();
            }
            self.event.note_blocker(&event);
            self = event.hold(self, !submitted)?;
        }
        Some(self)
    }

    /// Whether the driver can keep this job behind a command that it has on stream `other`.
    fn can_follow(&self, other: &Arc<Stream>, must_succeed: bool) -> bool {
        let same_stream = self.stream.as_ref().is_some_and(|stream| Arc::ptr_eq(stream, other));
        let takes_waits = match (&self.stream, self.event.queue()) {
            (Some(stream), _) => stream.device.takes_waits,
            (None, Some(queue)) => queue.device.takes_waits,
            (None, None) => false,
        };
        !self.draining && (same_stream && !must_succeed || takes_waits && other.site == self.site)
    }

    /// From here on the job waits for its dependencies to end.
    pub(super) fn drain(&mut self) {
        (self.draining, self.passed) = (true, 0);
    }

    pub(super) fn fail(&mut self, status: cl_int) {
        (self.outcome.status, self.stage) = (status, Stage::End);
        self.drain();
    }

    pub(super) fn refuse(&mut self, error: &Error) {
        self.event.context().report_failure(error);
        self.fail(error.code());
    }

    /// The copy of memory objects that the job works on.
    fn copy(&self) -> usize {
        if self.on_host { HOST } else { self.event.context().sites[self.site].copy }
    }

    /// Starts the transfers that bring the job's bytes to it, and depends on them.
    fn fetch(&mut self) {
        let copy = self.copy();
        if !self.on_host && self.work.belongs_on_host(copy) {
            self.on_host = true;
            return self.drain();
        }
        self.stage = Stage::Place;
        let context = self.event.context();
        if !context.shares_host_memory {
            // A write is recorded when it is sent. If it is then dropped for a dependency's failure,
            // the copy that the record names must have the old bytes.
            let may_be_dropped = self.work.overwrites()
                && self
                    .dependencies
                    .iter()
                    .any(|after| after.must_succeed && !after.event.has_ended());
            self.work.accesses(&mut |mut access| {
                access.reads |= may_be_dropped;
                access.storage.fetch(context, &access, copy, &mut self.dependencies);
            });
        }
    }

    /// Joins a stream if the job has none. Doing so this late keeps a held job out of others' way.
    fn place(&mut self) {
        self.stage = Stage::Run;
        if self.work.is_marker() && self.dependencies.iter().all(|after| after.event.has_ended()) {
            // Looks at them again, since one may have failed after it was passed.
            self.drain();
            self.record_writes();
            self.stage = Stage::End;
        } else if self.stream.is_none() && !self.on_host {
            let stream = match self.event.queue() {
                Some(queue) => queue.free_stream(&self.dependencies),
                None => self.event.context().move_stream(self.site),
            };
            self.join(stream.clone());
        }
    }

    #[inline]
    pub(super) fn record_writes(&self) {
        if !self.event.context().shares_host_memory {
            let copy = if matches!(self.work, Work::Unmap(..)) { HOST } else { self.copy() };
            self.work.accesses(&mut |access| access.storage.record_write(&access, copy));
        }
    }

    fn run_on_host(mut self: Box<Self>) {
        self.stage = Stage::End;
        if let Work::Call(function) = &self.work {
            let function = function.clone();
            return service::post(move || {
                function();
                super::resume([self]);
            });
        }
        self.record_writes();
        let start = now();
        match self.work.run_on_host(self.event.context()) {
            Ok(()) => {
                let times = &mut self.outcome.times;
                (times.start, times.end) = (start, now());
            }
            Err(error) => self.refuse(&error),
        }
        super::resume([self]);
    }

    /// Lets go of all that the command used, and only then tells those who wait: after `clFinish`
    /// the application's references are the last.
    fn end(mut self: Box<Self>) {
        let (work, stream) = (std::mem::replace(&mut self.work, Work::Marker), self.stream.take());
        let Self { outcome, ref event, watched, .. } = *self;
        if outcome.status < 0 {
            if let Work::Move(transfer) = &work {
                transfer.undo();
            }
            let own_fault = outcome.status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            if let Some(queue) = event.queue().filter(|_| own_fault && !watched) {
                queue.note_unseen_failure(outcome.status);
            }
        } else if let Some(stream) = &stream
            && let Some(track) = stream.track
            && let Some((category, name, bytes)) = work.summary()
        {
            let (start, end) = (outcome.times.start, outcome.times.end);
            let device = Some(stream.device.name.as_str());
            let plan = &trace::take_plan(Arc::as_ptr(event).addr() as u64);
            trace::record(track, &trace::Slice { category, name, start, end, device, plan, bytes });
        }
        drop((work, std::mem::take(&mut self.dependencies), stream));
        self.stage = Stage::Done;
        self.event.end(outcome);
    }
}

impl Drop for Job {
    /// Only a panic drops a job early. A failed job takes its place, so that its event ends, and in
    /// order.
    #[inline]
    fn drop(&mut self) {
        if self.stage != Stage::Done {
            let work = std::mem::replace(&mut self.work, Work::Marker);
            let mut failed = Self::new(self.event.clone(), work, self.site, Dependencies::new());
            // A job that panics again after it has failed waits for nothing, so that this comes to an end.
            if self.outcome.status == CL_COMPLETE {
                failed.dependencies = std::mem::take(&mut self.dependencies);
            }
            failed.watched = self.watched;
            failed.fail(CL_OUT_OF_RESOURCES);
            super::resume([failed]);
        }
    }
}
