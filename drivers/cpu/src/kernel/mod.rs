//! Kernels, and the code that they get.

pub mod code;
mod heat;
pub mod local_size;
mod shape;
mod variants;

use std::sync::Arc;

use clutch_compiler_client::{ArgumentKind, Kernel as Reflection};
use clutch_driver_api::KernelInfo;
use clutch_launch::{DEFAULT_SUB_GROUP_SIZE, MAX_WORK_GROUP_SIZE};

use crate::program::Module;
use local_size::Needs;
pub use variants::Choice;
use variants::Variants;

/// Work-groups of a multiple of this many work-items fill the lanes.
pub const PREFERRED_MULTIPLE: u64 = 16;
/// The sub-group sizes that a kernel may require.
pub const SUB_GROUP_SIZES: [usize; 4] = [4, 8, 16, 32];

/// The private memory of one work-group, in bytes, where all its work-items are alive at once.
const GROUP_PRIVATE_MEMORY: u64 = 256 << 20;

/// One kernel of a program. All the application's objects for it share this, and so its code.
pub struct Kernel {
    pub program: Arc<Module>,
    index: usize,
    /// The indices of the images and samplers.
    sampled: Vec<u32>,
    variants: Variants,
}

impl Kernel {
    pub fn new(program: Arc<Module>, index: usize) -> Self {
        let arguments = (0..).zip(&program.compiled.kernels()[index].arguments);
        let sampled = arguments.filter(|(_, argument)| {
            matches!(argument.kind, ArgumentKind::Image | ArgumentKind::Sampler)
        });
        Self {
            sampled: sampled.map(|(index, _)| index).collect(),
            program,
            index,
            variants: Variants::default(),
        }
    }

    pub fn reflection(&self) -> &Reflection {
        &self.program.compiled.kernels()[self.index]
    }

    pub fn name(&self) -> &str {
        &self.reflection().name
    }

    pub fn info(&self) -> KernelInfo {
        let kernel = self.reflection();
        let required =
            kernel.required_work_group_size.map(|size| size.map(u64::from).iter().product());
        KernelInfo {
            max_work_group_size: self.largest_group().min(required.unwrap_or(u64::MAX)),
            preferred_multiple: PREFERRED_MULTIPLE,
            sub_group_size: kernel.required_sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE),
            ..clutch_compiler_sdk::kernel_info(kernel)
        }
    }

    fn largest_group(&self) -> u64 {
        let kernel = self.reflection();
        let private = if kernel.uses_group_functions { kernel.private_memory_size } else { 0 };
        let fitting = (GROUP_PRIVATE_MEMORY / private.max(1)).clamp(1, MAX_WORK_GROUP_SIZE.into());
        1 << fitting.ilog2()
    }

    pub fn needs(&self, compute_units: u64) -> Needs {
        let kernel = self.reflection();
        Needs {
            compute_units,
            largest_group: self.largest_group(),
            may_be_non_uniform: !kernel.uniform_work_groups,
            cooperates: kernel.uses_group_functions,
        }
    }

    /// The local size of a launch that gives none.
    pub fn local_size(&self, global: [u64; 3], compute_units: u64) -> [u64; 3] {
        match self.reflection().required_work_group_size {
            Some(required) => required.map(u64::from),
            None => local_size::choose(global, self.needs(compute_units)),
        }
    }
}
