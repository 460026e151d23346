//! One of the host's commands, in a form that can wait in a stream and then be run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clutch_driver_api::abi::{TRACE_WAIT, Times};
use clutch_driver_api::sdk::Completion;

use crate::device::Device;
use crate::error::{Error, Result, out_of_resources};
use crate::execute::Launch;
use crate::memory::transfer::Transfer;
use crate::pool::Team;

/// Nanoseconds. Finding code that is ready takes far fewer.
const NOTABLE_WAIT: u64 = 100_000;

#[expect(clippy::large_enum_variant, reason = "a box would cost each launch an allocation")]
pub enum Action {
    Nothing,
    Transfer(Transfer),
    Launch(Launch),
    Refuse(Error),
}

#[expect(clippy::large_enum_variant, reason = "as for `Action`")]
pub enum Operation {
    Ours(Action, Completion),
    /// A native kernel, which the SDK calls. The function runs it if given true and else skips it,
    /// and says whether it went well.
    Native(Box<dyn FnOnce(bool) -> bool + Send>),
}

impl Operation {
    /// It should take less time than waking a thread does, and cannot wait for the application.
    pub fn is_brief(&self) -> bool {
        match self {
            Self::Ours(Action::Transfer(transfer), _) => transfer.is_brief(),
            Self::Ours(Action::Launch(launch), _) => launch.is_brief(),
            Self::Ours(..) => true,
            Self::Native(_) => false,
        }
    }

    /// It runs the application's code, which a sub-device must keep on its own processors.
    pub fn computes(&self) -> bool {
        matches!(self, Self::Native(_) | Self::Ours(Action::Launch(_), _))
    }

    /// Begins what can be done while it waits for its turn.
    pub fn prepare(&self) {
        if let Self::Ours(Action::Launch(launch), _) = self {
            launch.compile_ahead();
        }
    }

    pub fn skip(self) {
        match self {
            Self::Ours(_, completion) => completion.skip(),
            Self::Native(run) => _ = run(false),
        }
    }

    /// Does the work and ends the command. Says whether that went well.
    pub fn run(self, team: Team, device: &Device, reports_start: bool) -> bool {
        let (action, completion) = match self {
            Self::Ours(action, completion) => (action, completion),
            Self::Native(run) => return run(true),
        };
        if reports_start {
            completion.running();
        }
        let mut plan = String::new();
        let outcome =
            catch_unwind(AssertUnwindSafe(|| action.perform(team, device, &completion, &mut plan)));
        let outcome =
            outcome.unwrap_or_else(|_| Err(out_of_resources("internal error in the CPU driver")));
        let went_well = outcome.is_ok();
        completion.finish_as(outcome, &plan);
        went_well
    }
}

impl Action {
    /// For the trace, a launch says which `plan` it ran.
    fn perform(
        &self,
        team: Team,
        device: &Device,
        completion: &Completion,
        plan: &mut String,
    ) -> Result<Times> {
        let mut start = completion.now();
        let mut end = None;
        match self {
            Self::Nothing => {}
            // SAFETY: the host keeps both sides valid until the command ends.
            Self::Transfer(transfer) => unsafe { transfer.run(team, device.uncached_from()) },
            Self::Launch(launch) => {
                let choice = launch.kernel.variants.choose(launch)?;
                let (toolchain, name) =
                    (&launch.kernel.program.toolchain, &launch.kernel.reflection().name);
                if toolchain.is_traced {
                    *plan = choice.code.champion().plan();
                    if completion.now() - start > NOTABLE_WAIT {
                        toolchain.host.trace(TRACE_WAIT, name, plan, start);
                    }
                }
                // Compiling is no part of the time that a kernel runs for.
                start = completion.now();
                // SAFETY: the host has checked the arguments, and keeps them valid until the command ends.
                end = unsafe { launch.run(&choice, team, &|text| completion.print(text)) }?;
            }
            Self::Refuse(error) => return Err(error.clone()),
        }
        let complete = completion.now();
        Ok(Times { start, end: end.unwrap_or(complete).min(complete), complete })
    }
}
