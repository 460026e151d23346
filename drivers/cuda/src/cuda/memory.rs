//! Allocations. All share one address space with the host.

use super::Context;
use super::api::{api, call, output};
use clutch_driver_api::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Device,
    /// Host memory that every GPU reaches directly.
    Pinned,
    /// Moves between the host and the GPUs as they touch it.
    Managed,
}

pub struct Block {
    context: Context,
    kind: BlockKind,
    address: u64,
}

impl Block {
    /// At least this well is every block aligned.
    pub const ALIGNMENT: u64 = 256;

    pub fn new(context: Context, kind: BlockKind, size: u64) -> Result<Self> {
        const PORTABLE_AND_MAPPED: u32 = 3;
        const ATTACH_GLOBAL: u32 = 1;
        let _entered = context.enter();
        // SAFETY: the pointer is to one value.
        let address = output(|address| unsafe {
            match kind {
                BlockKind::Device => call!(cuMemAlloc_v2(address, size)),
                BlockKind::Pinned => call!(cuMemHostAlloc(address, size, PORTABLE_AND_MAPPED)),
                BlockKind::Managed => call!(cuMemAllocManaged(address, size, ATTACH_GLOBAL)),
            }
        })?;
        Ok(Self { context, kind, address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        let free = match self.kind {
            BlockKind::Pinned => api().cuMemFreeHost,
            BlockKind::Device | BlockKind::Managed => api().cuMemFree_v2,
        };
        // SAFETY: the block is ours, and no command uses it any more.
        unsafe { free(self.address) };
    }
}

/// Whether this is ordinary host memory, which a GPU cannot reach.
pub fn is_pageable(address: u64) -> bool {
    const MEMORY_TYPE: u32 = 2;
    let mut memory_type = 0u32;
    // The call for one attribute takes such memory for an error, and an error is slow.
    // SAFETY: this attribute is 32 bits, and the address is only looked up.
    unsafe {
        (api().cuPointerGetAttributes)(1, &MEMORY_TYPE, &(&raw mut memory_type).cast(), address)
    };
    memory_type == 0
}
