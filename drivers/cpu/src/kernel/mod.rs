//! A kernel of a program: the sizes of its work-groups and sub-groups, and its compiled variants.

pub mod code;
pub mod contest;
mod debugger;
mod perf_map;
mod plans;
mod race;

use std::sync::Arc;

use clutch_compiler_client::Kernel as Reflection;
use clutch_driver_api::KernelInfo;
use clutch_driver_api::abi::LOG_WARN;
use clutch_driver_support::local_size::{self, Constraints};
use clutch_driver_support::variants::{Policy, Variants};
use clutch_driver_support::{kernel_info, sub_groups};
use clutch_protocol::launch::DEFAULT_SUB_GROUP_SIZE;

use crate::error::Error;
use crate::program::Module;
use contest::Contest;

/// The sub-group sizes that a kernel may require.
pub const SUB_GROUP_SIZES: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

/// Work is counted in nanoseconds for which threads were busy.
const POLICY: Policy = Policy { eager: 4, repeats: 2, threshold: 10_000_000 };

pub struct Kernel {
    pub program: Arc<Module>,
    index: usize,
    pub variants: Variants<Arc<Contest>>,
    standings: plans::Standings,
}

impl Kernel {
    pub fn new(program: Arc<Module>, index: usize) -> Self {
        let policy = if program.is_tuned() { POLICY } else { Policy { eager: 0, ..POLICY } };
        let arguments = program.compiled.kernels()[index].arguments.iter();
        let variants = Variants::new(policy, arguments.map(|argument| argument.kind));
        Self { program, index, variants, standings: Default::default() }
    }

    pub fn reflection(&self) -> &Reflection {
        &self.program.compiled.kernels()[self.index]
    }

    pub fn log_unspecialised(&self, Error { message, .. }: &Error) {
        let (host, name) = (self.program.toolchain.host, &self.reflection().name);
        host.log(LOG_WARN, format_args!("kernel '{name}' is not specialised further: {message}"));
    }

    pub fn info(&self) -> KernelInfo {
        let kernel = self.reflection();
        let mut info =
            kernel_info(kernel, local_size::largest_group(kernel), DEFAULT_SUB_GROUP_SIZE);
        info.sub_group_size = kernel.required_sub_group_size.unwrap_or(info.sub_group_size);
        info
    }

    /// The size of sub-groups in work-groups of this size, if it is not the kernel's usual one.
    pub fn narrowed_sub_groups(&self, local: [u64; 3]) -> Option<u32> {
        sub_groups::narrowed(self.reflection(), DEFAULT_SUB_GROUP_SIZE, local)
    }

    pub fn constraints(&self, compute_units: u64) -> Constraints {
        Constraints::of(self.reflection(), compute_units)
    }

    /// The local size of a launch that gives none.
    pub fn local_size(&self, global: [u64; 3], compute_units: u64) -> [u64; 3] {
        local_size::for_kernel(self.reflection(), global, compute_units)
    }
}
