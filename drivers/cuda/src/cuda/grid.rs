//! One launch as CUDA takes it, with a copy of its parameters.

use super::api::{Handle, LaunchAttribute, LaunchConfig, call};
use super::{Function, Stream};
use clutch_driver_api::Result;
use smallvec::SmallVec;

/// Equal grids do the same work.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Grid {
    function: Handle,
    /// Tells the function from a later one with the same handle.
    serial_number: u64,
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_memory: u32,
    starts_early: bool,
    parameters: SmallVec<[u8; 512]>,
    offsets: SmallVec<[u16; 24]>,
}

impl Grid {
    /// If it `starts_early`, the function waits for the stream's previous kernel by itself.
    pub fn new<'a>(
        function: &Function,
        [blocks, threads]: [[u64; 3]; 2],
        shared_memory: u32,
        starts_early: bool,
        parameters: impl IntoIterator<Item = &'a [u8]>,
    ) -> Self {
        let mut grid = Self {
            function: function.handle,
            serial_number: function.serial_number,
            blocks: blocks.map(|count| count as u32),
            threads: threads.map(|count| count as u32),
            shared_memory,
            starts_early,
            parameters: SmallVec::new(),
            offsets: SmallVec::new(),
        };
        for bytes in parameters {
            grid.offsets.push(grid.parameters.len() as u16);
            grid.parameters.extend_from_slice(bytes);
        }
        grid
    }

    /// # Safety
    /// The parameters are what the entry point takes. The function, and all that they name, live
    /// until it has run.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let config = LaunchConfig {
            grid: self.blocks,
            block: self.threads,
            shared_memory: self.shared_memory,
            stream: stream.handle,
            attributes: &LaunchAttribute::EARLY_START,
            attribute_count: self.starts_early.into(),
        };
        let address = |&offset: &u16| self.parameters[offset.into()..].as_ptr();
        let pointers: SmallVec<[_; 24]> = self.offsets.iter().map(address).collect();
        // SAFETY: the caller's promise.
        unsafe { call!(cuLaunchKernelEx(&config, self.function, pointers.as_ptr(), 0)) }
    }
}
