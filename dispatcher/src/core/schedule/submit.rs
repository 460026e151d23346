//! Hands a job to its driver as a batch of commands, and takes the driver's reports on them.

use std::ffi::c_void;
use std::sync::Arc;

use clutch_driver_api::{abi, host::Report, now};
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST};
use smallvec::SmallVec;

use super::job::{Caller, Stage};
use super::{Dependency, Job, Stream, Work, ready};
use crate::core::event::{Event, Submission};
use crate::error::Result;

impl Job {
    /// Gives the job back if the driver refused it, or has ended it already.
    pub(super) fn submit(mut self: Box<Self>, caller: Caller) -> Option<Box<Self>> {
        let time = if self.event.is_profiled() { now() } else { 0 };
        let Some(waits) = self.waits() else {
            self.fail(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            return Some(self);
        };
        let (ticket, commands) = match self.send(self.stream(), &waits, caller) {
            Ok(accepted) => accepted,
            Err(error) => {
                self.refuse(&error);
                return Some(self);
            }
        };
        // The driver has the command now, so not even a panic may drop the job.
        ready::contain(|| self.record_writes());
        // Reports may overtake one another, but events end in order.
        self.drain();
        (self.stage, self.commands) = (Stage::End, commands);
        Event::accept(self, ticket, time, caller == Caller::Other)
    }

    /// What the driver must wait for. `None` if a command that must succeed has failed meanwhile.
    fn waits(&self) -> Option<SmallVec<[abi::Wait; 4]>> {
        let mut waits = SmallVec::new();
        for Dependency { event, must_succeed } in &self.dependencies {
            let status = event.status();
            if status < CL_COMPLETE && *must_succeed {
                return None;
            }
            if let Some(Submission { stream, ticket }) = event.submission()
                && status > CL_COMPLETE
                && (*must_succeed || !Arc::ptr_eq(self.stream(), stream))
            {
                waits.push(abi::Wait { stream: stream.driver.handle(), ticket: *ticket });
            }
        }
        Some(waits)
    }

    /// Gives the batch's ticket and size.
    fn send(
        &self,
        stream: &Arc<Stream>,
        waits: &[abi::Wait],
        caller: Caller,
    ) -> Result<(abi::Ticket, usize)> {
        let (context, site) = (self.event.context(), stream.site);
        let timed = stream.timed && (self.event.is_profiled() || stream.track.is_some());
        let command = |kind, body: *const c_void| abi::Command {
            kind,
            flags: if timed { abi::COMMAND_TIMED } else { 0 },
            token: Arc::as_ptr(&self.event) as abi::Token,
            body,
        };
        let batch =
            |commands: &[abi::Command]| send_batch(stream, commands, waits, caller, self.watched);
        match &self.work {
            Work::Launch(launch) => batch(&[command(abi::COMMAND_LAUNCH, body(&launch.to_abi()))]),
            Work::Launches(launches) => {
                let launches: Vec<_> = launches.iter().map(|launch| launch.to_abi()).collect();
                let launch = |launch| command(abi::COMMAND_LAUNCH, body(launch));
                batch(&launches.iter().map(launch).collect::<Vec<_>>())
            }
            Work::Copy { source, target } => {
                let transfer = abi::Transfer {
                    size: size_of::<abi::Transfer>(),
                    source: source.place(context, site)?,
                    target: target.place(context, site)?,
                    extent: source.region.abi_extent(),
                };
                batch(&[command(abi::COMMAND_COPY, body(&transfer))])
            }
            Work::Fill { target, pattern } => {
                let fill = abi::Fill {
                    size: size_of::<abi::Fill>(),
                    target: target.place(context, site)?,
                    extent: target.region.abi_extent(),
                    pattern: pattern.as_slice().into(),
                };
                batch(&[command(abi::COMMAND_FILL, body(&fill))])
            }
            Work::Native(native) => batch(&[command(abi::COMMAND_NATIVE, body(&native.to_abi()))]),
            Work::Move(transfer) => {
                let copies = transfer.to_abi(context, site)?;
                let copy = |transfer| command(abi::COMMAND_COPY, body(transfer));
                batch(&copies.iter().map(copy).collect::<Vec<_>>())
            }
            Work::Marker
            | Work::Map(..)
            | Work::Unmap(..)
            | Work::Migrate { .. }
            | Work::Call(_) => batch(&[command(abi::COMMAND_MARKER, std::ptr::null())]),
        }
    }
}

fn send_batch(
    stream: &Stream,
    commands: &[abi::Command],
    waits: &[abi::Wait],
    caller: Caller,
    is_watched: bool,
) -> Result<(abi::Ticket, usize)> {
    // SAFETY: the API checked the command, the job keeps all that it names alive until it ends,
    // and the stream's order keeps other calls of `submit` away.
    let submit = |flags| unsafe { stream.driver.submit(commands, waits, flags) };
    let ticket = match caller {
        // A driver may stay long in such a call. The jobs that it makes ready meanwhile must not wait.
        Caller::Blocking => ready::with_list(None, || submit(abi::BATCH_BLOCKING)),
        _ => submit(if is_watched { abi::BATCH_WATCHED } else { 0 }),
    };
    Ok((ticket?, commands.len()))
}

fn body<T>(body: &T) -> *const c_void {
    std::ptr::from_ref(body).cast()
}

/// Takes a driver's report on a command.
///
/// # Safety
/// Its token is that of a submitted command whose end has not been reported.
pub unsafe fn progress(Report { token, status, times, message, .. }: Report) {
    let _restriction = crate::core::service::restrict();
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
    if status == CL_COMPLETE && !message.is_empty() {
        crate::observe::trace::note_plan(token, &message);
    }
    if let Some(job) = event.report_end(status, times) {
        ready::resume([job]);
    }
}
