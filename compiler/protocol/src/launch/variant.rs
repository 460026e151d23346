//! What the driver asks the compiler for.

use serde::{Deserialize, Serialize};

use crate::launch::check::Checks;
use crate::launch::{PlanId, Specialisation};

/// One way to compile one kernel of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub target: Target,
    pub executor: Executor,
    pub specialisation: Specialisation,
    /// Only the SIMD executor has a choice.
    pub plan: PlanId,
}

/// The processor to generate code for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// LLVM's name of the processor to tune for, such as `znver3`. It enables no instruction.
    /// Empty means generic tuning.
    pub cpu: String,
    /// The instruction set's extensions that may be used, as LLVM spells them: `+avx2,+fma`.
    pub features: String,
}

impl Target {
    /// Whether `features` enables this one, named without its sign.
    pub fn has(&self, feature: &str) -> bool {
        self.features.split(',').any(|entry| entry.strip_prefix('+') == Some(feature))
    }
}

/// How the work-items are to be run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Executor {
    /// As SIMD lanes. A kernel that cannot be vectorised gets fibers, and its report says why.
    #[default]
    Simd,
    Fibers,
    /// On fibers, with memory accesses checked: see [`crate::launch::check`].
    Checked(Checks),
    /// Always as a [`crate::launch::GroupsEntry`] that assumes nothing of pages, for a driver that
    /// has no fibers. A work-item that waits for another of its group may wait for ever.
    Groups,
    /// The same, but the object is LLVM bitcode for `spir64`.
    GroupsAsBitcode,
}
