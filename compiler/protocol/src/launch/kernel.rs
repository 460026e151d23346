//! What the compiler returns for one variant of one kernel.

use serde::{Deserialize, Serialize};

use crate::launch::{Argument, PlanId, Rival, Variables};

/// Machine code for a kernel, and all that is needed to call it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompiledKernel {
    pub name: String,
    /// A relocatable, position-independent ELF object for the target, with no writable state.
    pub object: Vec<u8>,
    pub entry: Entry,
    pub arguments: Vec<Argument>,
    /// The size of the argument block.
    pub arguments_size: u32,
    /// The bytes at the start of the local arena that the kernel's own `local` variables take,
    /// a multiple of [`crate::launch::ALIGNMENT`].
    pub local_size: u64,
    /// The bytes of private memory of one work-item that are not in registers.
    pub private_size: u64,
    /// The stack that one call of the entry point needs. Imports need theirs on top of it.
    pub stack_size: u64,
    pub sub_group_size: u32,
    /// The kernel has work-group barriers.
    pub has_barriers: bool,
    /// The kernel has a loop that may wait for another work-group to change memory.
    pub spins: bool,
    pub duration: Duration,
    /// The kernel calls [`crate::launch::Imports::print`].
    pub prints: bool,
    /// The kernel was built with `-cl-denorms-are-zero`, so the driver may flush them.
    pub flush_denormals: bool,
    /// The object has DWARF sections, and a debugger should be told of it.
    pub has_debug_info: bool,
    /// The program's variables, if this kernel or one of its blocks uses any. They are the same
    /// for all kernels of a program: make the block at the first launch that has them.
    pub variables: Option<Variables>,
    /// The blocks that this kernel may enqueue, directly or through one another, compiled for any
    /// launch. [`crate::launch::Enqueue::block`] indexes the list of the kernel that the host enqueued;
    /// the blocks' own lists are empty.
    pub blocks: Vec<CompiledKernel>,
    /// The source position of each `site` number that the code gives to an import.
    pub sites: Vec<Site>,
    /// The names of the memory objects that checked code refers to by number.
    pub object_names: Vec<String>,
    /// The plan that it really has, unless it runs on fibers.
    pub plan: Option<PlanId>,
    /// The plans that are worth timing against it, the cheapest first.
    pub rivals: Vec<Rival>,
    /// How the kernel was vectorised, or why it was not, for people to read.
    pub report: String,
}

/// The type of the entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// A [`crate::launch::GroupsEntry`], which runs `width` work-items at a time. If it `combines` atomic
    /// updates within a call, few long spans of groups are faster than many short ones.
    Groups { width: u32, scratch_fixed: u64, scratch_per_item: u64, combines: bool },
    /// An [`crate::launch::ItemEntry`]. Unless it `switches`, it calls no import that suspends, so
    /// work-items may run one after another on one stack. If it is `checked`, the driver puts
    /// its own state in the place of the scratch memory, and fills [`crate::launch::Worker::extents`].
    Item { switches: bool, checked: bool },
}

/// What the time of a launch depends on, and so when an earlier launch's time foretells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duration {
    /// The number of work-items alone: there is no loop.
    Items,
    /// Also the range and the arguments that are passed by value.
    Arguments,
    /// Also what is in memory.
    Data,
}

/// A position in the program's source. The line is 0 where it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub file: String,
    pub line: u32,
}

impl CompiledKernel {
    /// The source position that the code gave this number.
    pub fn site(&self, number: u64) -> Site {
        self.sites.get(number as usize).cloned().unwrap_or_default()
    }

    /// Its memory accesses are checked: see [`crate::launch::check`].
    pub fn is_checked(&self) -> bool {
        matches!(self.entry, Entry::Item { checked: true, .. })
    }

    /// The scratch memory that a worker needs for groups of `group_size` work-items, or `None`
    /// if that overflows.
    pub fn scratch_size(&self, group_size: u64) -> Option<u64> {
        match self.entry {
            Entry::Groups { scratch_fixed, scratch_per_item, .. } => scratch_per_item
                .checked_mul(group_size.checked_next_multiple_of(64)?)?
                .checked_add(scratch_fixed),
            Entry::Item { .. } => Some(0),
        }
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            0 => out.write_str("an unknown line"),
            line => write!(out, "{}:{line}", self.file),
        }
    }
}
