//! Batches, their commands, and the duty to end each one.

use super::export::handle::object;
use super::work::Body;
use super::{Driver, Host, Work};
use crate::abi::{self, Progress, Ticket, Times};
use crate::{Error, Result, now, raw};
use opencl_sys::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_RESOURCES};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The duty to end one command. If it is dropped, the command fails.
///
/// Ending a command may call back into the driver, so hold no lock then.
#[derive(Debug)]
pub struct Completion {
    host: Host,
    token: abi::Token,
    timed: bool,
}

impl Completion {
    /// Whether the command must end with real times.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// The time if the command is timed, and else 0 at no cost.
    pub fn now(&self) -> u64 {
        if self.timed { now() } else { 0 }
    }

    /// Says that the command has started. A driver need not.
    pub fn running(&self) {
        self.report(abi::PROGRESS_RUNNING, Times::default(), "");
    }

    /// Delivers the output of `printf`.
    pub fn print(&self, text: &[u8]) {
        // SAFETY: the command has not ended, and the text outlives the call.
        unsafe { (self.host.0.print)(self.host.0.state, self.token, text.into()) }
    }

    /// Ends the command: well, with the times that it ran at, or with an error.
    pub fn finish(self, outcome: Result<Times>) {
        self.finish_as(outcome, "");
    }

    /// The same, with the `plan` by which a launch ran, for the user's trace and profile.
    pub fn finish_as(self, outcome: Result<Times>, plan: &str) {
        let this = ManuallyDrop::new(self);
        match outcome {
            Ok(times) => this.report(abi::PROGRESS_COMPLETE, times, plan),
            Err(error) => this.report(error.status(), Times::default(), &error.message),
        }
    }

    /// Ends a command that did not run because one that it depends on failed.
    pub fn skip(self) {
        let reason = "a command that it depends on failed";
        self.finish(Err(Error::new(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, reason)));
    }

    fn report(&self, status: abi::Status, times: Times, message: &str) {
        let (size, token) = (size_of::<Progress>(), self.token);
        let progress = Progress { size, token, status, times, message: message.into() };
        // SAFETY: the command has not ended, since that consumes `self`.
        unsafe { (self.host.0.progress)(self.host.0.state, &progress) }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.report(CL_OUT_OF_RESOURCES, Times::default(), "the driver abandoned the command");
    }
}

/// One piece of work that has not ended. It also has the `&self` methods of [`Completion`].
pub struct Command<'a, D: Driver> {
    body: Body,
    completion: Completion,
    batch: PhantomData<&'a D>,
}

// SAFETY: the pointers in a body name the driver's objects, which are `Sync`, and bytes that the host
// leaves alone until the command ends.
unsafe impl<D: Driver> Send for Command<'_, D> {}
// SAFETY: as above. Writing to host memory takes `&mut self`.
unsafe impl<D: Driver> Sync for Command<'_, D> {}

impl<D: Driver> Command<'_, D> {
    /// What is to be done.
    pub fn work(&mut self) -> Work<'_, D> {
        // SAFETY: the command cannot end, or leave its batch, while it is borrowed.
        unsafe { self.body.work() }
    }

    /// What is to be done, and the means to report on it meanwhile.
    pub fn parts(&mut self) -> (Work<'_, D>, &Completion) {
        // SAFETY: as in `work`.
        (unsafe { self.body.work() }, &self.completion)
    }

    /// Copies the arguments or the pattern, so that the command can outlive `submit`.
    pub fn keep(mut self) -> Command<'static, D> {
        // SAFETY: the batch is still borrowed, or the body was kept before.
        unsafe { self.body.keep() };
        Command { body: self.body, completion: self.completion, batch: PhantomData }
    }

    /// Forgets the work, and keeps only the duty to end it.
    pub fn detach(self) -> Completion {
        self.completion
    }

    /// See [`Completion::finish`].
    pub fn finish(self, outcome: Result<Times>) {
        self.completion.finish(outcome);
    }

    /// See [`Completion::skip`].
    pub fn skip(self) {
        self.completion.skip();
    }

    /// Does the work on this thread, times it, and ends the command. Tells whether that went well.
    pub fn run(mut self, work: impl FnOnce(Work<D>, &Completion) -> Result<()>) -> bool {
        let start = self.now();
        let (what, completion) = self.parts();
        let outcome = raw::catch(|| work(what, completion));
        let (end, went_well) = (self.now(), outcome.is_ok());
        self.finish(outcome.map(|()| Times { start, end, complete: end }));
        went_well
    }
}

impl<D: Driver> std::ops::Deref for Command<'_, D> {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.completion
    }
}

/// Commands that are submitted together: an iterator. Those that are not taken from it fail.
///
/// When a command fails, the rest of its batch and the batches that wait for it are to be skipped.
pub struct Batch<'a, D: Driver> {
    host: Host,
    flags: u32,
    commands: std::slice::Iter<'a, abi::Command>,
    waits: &'a [abi::Wait],
    driver: PhantomData<&'a D>,
}

impl<'a, D: Driver> Batch<'a, D> {
    /// # Safety
    /// The batch is one that the host is submitting to `D` during `'a`.
    pub(crate) unsafe fn new(host: Host, batch: *const abi::Batch) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let batch = raw::read_sized(batch);
            let (commands, waits) = (batch.commands.get().iter(), batch.waits.get());
            Self { host, flags: batch.flags, commands, waits, driver: PhantomData }
        }
    }

    /// A hint: this thread will wait for the batch at once, so it may as well run it.
    pub fn is_blocking(&self) -> bool {
        self.flags & abi::BATCH_BLOCKING != 0
    }

    /// A hint: someone holds the batch's event, and may wait for it after later batches have come.
    pub fn is_watched(&self) -> bool {
        self.flags & abi::BATCH_WATCHED != 0
    }

    /// The batches that must end first. There are none unless the device was listed as taking waits.
    pub fn waits(&self) -> impl ExactSizeIterator<Item = (&Arc<D::Stream>, Ticket)> {
        // SAFETY: the streams are this driver's, and outlive the commands, of which none can be taken
        // while the batch is borrowed.
        let stream = |wait: &abi::Wait| (unsafe { object(wait.stream.0) }, wait.ticket);
        self.waits[..if self.len() == 0 { 0 } else { self.waits.len() }].iter().map(stream)
    }

    /// Runs the commands on this thread, in order, and skips those after a failure. Tells whether
    /// all went well.
    pub fn run(self, mut work: impl FnMut(Work<D>, &Completion) -> Result<()>) -> bool {
        let mut went_well = true;
        for command in self {
            if went_well {
                went_well = command.run(&mut work);
            } else {
                command.skip();
            }
        }
        went_well
    }
}

impl<'a, D: Driver> Iterator for Batch<'a, D> {
    type Item = Command<'a, D>;

    fn next(&mut self) -> Option<Self::Item> {
        let command = self.commands.next()?;
        let timed = command.flags & abi::COMMAND_TIMED != 0;
        let completion = Completion { host: self.host, token: command.token, timed };
        // SAFETY: the body is valid during `submit`.
        Some(Command { body: unsafe { Body::new(command) }, completion, batch: PhantomData })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.commands.size_hint()
    }
}

impl<D: Driver> ExactSizeIterator for Batch<'_, D> {}

impl<D: Driver> Drop for Batch<'_, D> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}
