//! Copies what a command borrows from its batch, so that it can run after `submit` has returned.

use std::sync::Arc;

use clutch_driver_api::abi::ACCESS_WRITE;
use clutch_driver_api::sdk::{self, Command, Driver, Place, Work};
use clutch_driver_support::index_space::IndexSpace;
use clutch_protocol::launch::check::Extent;

use super::operation::{Action, Operation};
use crate::error::Error;
use crate::execute::Launch;
use crate::execute::arguments::{Argument, Arguments};
use crate::kernel::Kernel;
use crate::memory::transfer::{Pattern, Side, Source, Transfer};
use crate::memory::{Memory, shared};
use crate::object::Object;

/// The handle that kernels get for any on-device queue.
const QUEUE: u64 = 1;

/// This driver, as far as its commands show it.
pub trait Objects: Driver<Memory = Memory, Kernel = Arc<Kernel>, Object = Object> {}

pub fn snapshot(mut command: Command<impl Objects>, compute_units: u64) -> Operation {
    let transfer = |source, target, extent: [u64; 3]| {
        let (target, extent) = (side(target), extent.map(|size| size as usize));
        Action::Transfer(Transfer { source, target, extent })
    };
    let action = match command.work() {
        Work::Marker => Action::Nothing,
        Work::Copy(it) => transfer(Source::Memory(side(it.source())), it.target(), it.extent()),
        Work::Fill(it) => {
            transfer(Source::Pattern(Pattern(it.pattern().into())), it.target(), it.extent())
        }
        Work::Launch(it) => Action::Launch(launch(&it, compute_units)),
        Work::Native(_) => return native(command.keep()),
        _ => Action::Refuse(Error::unsupported("this kind of command")),
    };
    Operation::Ours(action, command.detach())
}

fn native(command: Command<'static, impl Objects>) -> Operation {
    Operation::Native(Box::new(|may_run| {
        if !may_run {
            command.skip();
            return false;
        }
        command.running();
        command.run(|work, _| {
            if let Work::Native(native) = work {
                native.call();
            }
            Ok(())
        })
    }))
}

fn side(place: Place<impl Objects>) -> Side {
    let base = place.memory.map_or(0, |memory| memory.address().expose_provenance());
    let start = std::ptr::with_exposed_provenance_mut(base + place.offset as usize);
    Side { start, row_pitch: place.row_pitch as usize, slice_pitch: place.slice_pitch as usize }
}

fn launch(launch: &sdk::Launch<impl Objects>, compute_units: u64) -> Launch {
    let mut arguments = Arguments::default();
    for argument in launch.arguments() {
        let kept = match argument {
            sdk::Argument::Value(bytes) => {
                arguments.push_value(bytes);
                continue;
            }
            sdk::Argument::Memory { memory, offset, length: size, access } => {
                let read_only = (access & ACCESS_WRITE == 0).into();
                let extent = Extent { size, read_only, ..Extent::default() };
                Argument::Buffer(memory.address() as u64 + offset, extent)
            }
            sdk::Argument::Pointer(address) => {
                Argument::Pointer(address, shared::extent_at(address))
            }
            sdk::Argument::Local(length) => Argument::Local(length),
            sdk::Argument::Object(object) => match &**object {
                // SAFETY: the host keeps the image until the command ends, which is after its last use.
                Object::Image(image) => Argument::Image(unsafe { &*std::ptr::from_ref(image) }),
                Object::Sampler(bits) => Argument::Word(*bits),
                Object::Pipe(memory) => Argument::Word(memory.address() as u64),
                Object::Queue => Argument::Word(QUEUE),
            },
            _ => Argument::Word(0),
        };
        arguments.push(kept);
    }
    let kernel = Arc::clone(&**launch.kernel());
    let space = IndexSpace::new(launch.range(), |global| kernel.local_size(global, compute_units));
    let default_queue = launch.default_queue().map_or(0, |_| QUEUE);
    Launch { kernel, space, arguments, default_queue, compute_units }
}
