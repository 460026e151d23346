//! A kernel's call of `enqueue_kernel`, checked and copied so that it can run later.

use clutch_driver_support::index_space::{IndexSpace, volume};
use clutch_protocol::launch::{ALIGNMENT, Enqueue, MAX_WORK_GROUP_SIZE, enqueue_status as status};

use super::arguments::{Argument, ArgumentBlock, Arguments, LOCAL_MEMORY};
use crate::kernel::code::Code;
use clutch_driver_support::local_size::{self, Constraints};

pub struct Child {
    /// Which of the root kernel's blocks is to run.
    pub block: usize,
    pub space: IndexSpace,
    pub arguments: ArgumentBlock,
}

impl Child {
    /// Fails with the status that `enqueue_kernel` is to return.
    ///
    /// # Safety
    /// The call's pointers must be as [`Enqueue`] describes them.
    pub unsafe fn new(root: &Code, constraints: Constraints, call: &Enqueue) -> Result<Self, i32> {
        let block = call.block as usize;
        let kernel = &root.blocks.get(block).ok_or(status::ENQUEUE_FAILURE)?.compiled;
        let (first, locals) = kernel.arguments.split_first().ok_or(status::ENQUEUE_FAILURE)?;
        // SAFETY: the caller's promise.
        let (range, captures) = unsafe {
            (&*call.range, std::slice::from_raw_parts(call.captures, first.size as usize))
        };
        let mut arguments = Arguments::default();
        arguments.push_value(captures);
        for index in 0..locals.len() {
            // SAFETY: the caller's promise.
            match unsafe { *call.local_sizes.add(index) } {
                0 => return Err(status::INVALID_ARG_SIZE),
                size => arguments.push(Argument::Local(size)),
            }
        }
        let arguments = arguments.pack(kernel);
        if arguments.local_size > LOCAL_MEMORY + (locals.len() * ALIGNMENT) as u64 {
            return Err(status::OUT_OF_RESOURCES);
        }

        let (dimensions, largest_group) = (range.work_dim, MAX_WORK_GROUP_SIZE.into());
        let used = |sizes: [u64; 3], unused| {
            [0, 1, 2].map(|axis| if axis < dimensions { sizes[axis as usize] } else { unused })
        };
        let (global, mut local) = (used(range.global_size, 1), used(range.local_size, 1));
        if local.contains(&0) {
            let own = Constraints { cooperates: kernel.has_barriers, largest_group, ..constraints };
            local = local_size::choose(global.map(|size| size.max(1)), own);
        }
        if !(1..=3).contains(&dimensions) || volume(local) > largest_group {
            return Err(status::INVALID_NDRANGE);
        }
        let space = IndexSpace { dimensions, offset: used(range.global_offset, 0), global, local };
        Ok(Self { block, space, arguments })
    }
}
