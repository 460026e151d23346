//! The driver's state that running code reaches through its [`Worker`].

use std::sync::Mutex;

use clutch_protocol::launch::Worker;
use clutch_protocol::launch::check::Checks;

use super::children::Children;
use super::diagnostics::Diagnostics;
use crate::kernel::code::Code;
use crate::memory::Memory;
use clutch_driver_support::local_size::Constraints;

/// What a launch by the host shares with all the kernels that it enqueues.
pub struct LaunchTree<'a> {
    pub root: &'a Code,
    pub variables: Option<&'a Memory>,
    pub default_queue: u64,
    /// In checked mode.
    pub checks: Option<Checks>,
    pub constraints: Constraints,
    pub diagnostics: Diagnostics<'a>,
    pub children: Mutex<Children>,
}

/// One kernel of the tree, while it runs.
pub struct Context<'a> {
    pub tree: &'a LaunchTree<'a>,
    pub code: &'a Code,
    /// Its index among the [`Children`], unless the host enqueued it.
    pub command: Option<usize>,
}

impl Context<'_> {
    /// # Safety
    /// The worker must be one that running code was given.
    pub unsafe fn of<'a>(worker: *const Worker) -> &'a Context<'a> {
        // SAFETY: an execution puts its context in its workers, and outlives them.
        unsafe { &*(*worker).driver.cast() }
    }
}
