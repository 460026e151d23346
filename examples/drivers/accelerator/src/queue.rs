//! The device's command processor: a thread that runs one stream's batches in order.

use crate::memory::{self, Bank};
use crate::{Accelerator, CORES};
use clutch_driver_api::sdk::{Batch, Command, Completion, Error, Launch, Result, Work};
use opencl_sys::CL_OUT_OF_RESOURCES;
use std::sync::mpsc::{self, Sender};
use std::thread;

type Commands = Vec<Command<'static, Accelerator>>;

/// Its thread ends when it is dropped.
pub struct Queue(Sender<Commands>);

impl Queue {
    pub fn start() -> Result<Self> {
        let (sender, batches) = mpsc::channel();
        let processor = thread::Builder::new().spawn(|| batches.into_iter().for_each(run_batch));
        processor.map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error))?;
        Ok(Self(sender))
    }

    /// A batch is only lent, so each command is kept. One that is dropped unrun fails by itself.
    pub fn push(&self, batch: Batch<Accelerator>) {
        let _ = self.0.send(batch.map(Command::keep).collect());
    }
}

fn run_batch(commands: Commands) {
    let mut went_well = true;
    for command in commands {
        if went_well {
            went_well = command.run(perform);
        } else {
            command.skip();
        }
    }
}

fn perform(work: Work<Accelerator>, completion: &Completion) -> Result<()> {
    match work {
        Work::Marker => Ok(()),
        Work::Copy(transfer) => memory::copy(&transfer),
        Work::Fill(fill) => memory::fill(&fill),
        Work::Launch(launch) => run_kernel(&launch, completion),
        _ => Err(Error::unsupported("this command")),
    }
}

/// Gives each core an equal span of the work-groups.
fn run_kernel(launch: &Launch<Accelerator>, completion: &Completion) -> Result<()> {
    let dispatch = launch.kernel().dispatch(launch, Bank::address)?;
    let (groups, share) = (dispatch.groups(), dispatch.groups().div_ceil(CORES.into()));
    let run_from = |first: u64| {
        // SAFETY: the banks are in this process, and live until the command ends.
        let printed = unsafe { dispatch.run(first..groups.min(first + share)) }?;
        completion.print(&printed);
        Ok(())
    };
    thread::scope(|scope| {
        let others = (share..groups).step_by(share as usize);
        let others: Vec<_> = others.map(|first| scope.spawn(move || run_from(first))).collect();
        run_from(0)?;
        others.into_iter().try_for_each(|core| core.join().expect("a core does not panic"))
    })
}
