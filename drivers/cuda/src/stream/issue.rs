//! One command, from its call into CUDA to its report.

use super::Timeline;
use crate::Cuda;
use crate::copy::{self, Copying};
use crate::cuda::{Busy, Event};
use crate::engine::Engine;
use crate::kernel::{Launched, Prepared};
use crate::spares::Lent;
use clutch_driver_api::abi::Times;
use clutch_driver_api::sdk::{Command, Completion, Work};
use clutch_driver_api::{Error, Result};
use clutch_process::lock;
use opencl_sys::CL_OUT_OF_RESOURCES;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// From this many bytes or work-items on, a command is worth a fence of its own.
const LONG_WORK: u64 = 1 << 16;

/// Whether the stream's earlier work must end before the command can be issued.
pub fn blocks(command: &mut Command<Cuda>, engine: &Engine) -> bool {
    match command.work() {
        Work::Copy(transfer) => Copying::new(&transfer).blocks(),
        Work::Launch(launch) => launch.kernel().lacks_print_buffer(engine),
        _ => false,
    }
}

pub struct Issued {
    completion: Completion,
    busy: Busy,
    /// None if the command was skipped.
    running: Option<Result<Running>>,
}

#[derive(Default)]
struct Running {
    /// In bytes or work-items.
    size: u64,
    /// Issuing it waited for all of the stream's work.
    has_drained: bool,
    launched: Option<Launched>,
    start_and_end: Option<[Lent<Event>; 2]>,
}

impl Issued {
    pub fn new(mut command: Command<Cuda>, runs: bool, timeline: &Timeline) -> Self {
        let (is_timed, busy) = (command.is_timed(), timeline.engine.context.busy());
        // A panic that left the timeline would leave its later batches waiting for ever.
        let running = runs.then(|| {
            catch_unwind(AssertUnwindSafe(|| start(command.work(), is_timed, timeline)))
                .unwrap_or_else(|_| {
                    Err(Error::new(CL_OUT_OF_RESOURCES, "the CUDA driver panicked"))
                })
        });
        Self { completion: command.detach(), busy, running }
    }

    pub fn was_accepted(&self) -> bool {
        matches!(self.running, Some(Ok(_)))
    }

    pub fn is_long(&self) -> bool {
        matches!(&self.running, Some(Ok(running)) if running.size >= LONG_WORK)
    }

    pub fn has_drained(&self) -> bool {
        matches!(&self.running, Some(Ok(it)) if it.has_drained && it.start_and_end.is_none())
    }

    /// Ends the command, given how the fence after it did.
    pub fn report(self, engine: &Engine, fence: &Result<()>) {
        drop(self.busy);
        let Some(running) = self.running else { return self.completion.skip() };
        let outcome = running.and_then(|running| running.end(engine, fence, &self.completion));
        self.completion.finish(outcome);
    }
}

fn start(work: Work<Cuda>, is_timed: bool, timeline: &Timeline) -> Result<Running> {
    let Timeline { engine, stream, repeats, .. } = timeline;
    // Compiling a kernel is no part of its time.
    let prepared = match &work {
        Work::Launch(launch) => Some(launch.kernel().prepare(launch, engine, stream)?),
        _ => None,
    };
    let may_repeat = !is_timed && prepared.as_ref().is_some_and(Prepared::is_repeatable);
    if !may_repeat {
        timeline.end_run();
    }
    let start = is_timed.then(|| engine.mark(stream, true)).transpose()?;
    let mut running = Running::default();
    // SAFETY: all that a command names is valid until it is reported, which is after it has run.
    let extent = unsafe {
        match (work, prepared) {
            (Work::Marker, _) => [0; 3],
            (Work::Copy(copy), _) => {
                let copying = Copying::new(&copy);
                running.has_drained = copying.blocks();
                copying.issue(engine, stream).map(|()| copy.extent())?
            }
            (Work::Fill(fill), _) => copy::fill(&fill, stream).map(|()| fill.extent())?,
            (Work::Launch(launch), Some(prepared)) => {
                running.launched = Some(prepared.launch(is_timed, |grid| match may_repeat {
                    true => lock(repeats).launch(grid, engine.context, stream),
                    false => grid.launch(stream),
                })?);
                launch.range().global
            }
            _ => return Err(Error::unsupported("this kind of command")),
        }
    };
    running.size = extent.into_iter().fold(1, u64::saturating_mul);
    if let Some(start) = start {
        running.start_and_end = Some([start, engine.mark(stream, true)?]);
    }
    Ok(running)
}

impl Running {
    fn end(self, engine: &Engine, fence: &Result<()>, completion: &Completion) -> Result<Times> {
        match self.launched {
            Some(launched) => launched.end(engine, fence, completion)?,
            None => fence.clone()?,
        }
        let Some([first, last]) = self.start_and_end else { return Ok(Times::default()) };
        let start = engine.time_of(&first)?;
        let end = start.saturating_add_signed(last.nanoseconds_since(&first)?);
        Ok(Times { start, end, complete: end })
    }
}
