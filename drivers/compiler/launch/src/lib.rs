//! The convention by which the CPU driver calls compiled kernels.

mod range;
mod specialisation;

pub use range::Range;
pub use specialisation::Specialisation;

/// The most work-items that a work-group may have.
pub const MAX_WORK_GROUP_SIZE: u32 = 1024;

/// The sub-group size of a kernel that does not require another.
pub const DEFAULT_SUB_GROUP_SIZE: u32 = 16;
