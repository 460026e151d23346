//! The memory behind buffers, images, pipes and shared allocations.

pub mod shared;
pub mod transfer;

use std::alloc::{self, Layout};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use clutch_protocol::launch::ALIGNMENT;
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use rustix::process::{Resource, getrlimit};

use crate::check::fresh::Registration;
use crate::error::{Error, Result};
use clutch_native::mapping::{Mapping, PAGE, huge_page};

/// From this size on, memory comes straight from the system.
const LARGE: usize = 256 << 10;
/// Kernels written for GPUs often read a little past the end, which must not fault.
const SLACK: usize = 128;

/// Large mappings that were freed lately, oldest first. Array libraries make and free a temporary
/// for each operation, and faulting its pages in costs more than the operation does.
static SPARES: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());
const MOST_SPARES: usize = 16;
const MOST_SPARE_BYTES: usize = 256 << 20;

/// Bytes with a fixed address and undefined contents.
pub struct Memory {
    address: *mut u8,
    owner: Owner,
    bounds: Option<shared::Bounds>,
    fresh: Option<Registration>,
}

enum Owner {
    Application,
    Heap(Layout),
    System(Mapping),
}

// SAFETY: only the address is handed out, and the memory may be freed from any thread.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn borrowed(address: *mut u8) -> Self {
        Self { address, owner: Owner::Application, bounds: None, fresh: None }
    }

    /// Like `new`, with the error of a memory object. It frees the spare mappings before it fails.
    pub fn allocate(length: u64, alignment: u64) -> Result<Self> {
        let attempt = || Self::new(length as usize, alignment as usize);
        let without_spares = |_| {
            SPARES.try_lock().into_iter().for_each(|mut spares| spares.clear());
            attempt()
        };
        attempt().or_else(without_spares).map_err(|error| {
            let message = format!("cannot allocate {length} bytes: {error}");
            Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, message)
        })
    }

    /// `alignment` is a power of two.
    pub fn new(length: usize, alignment: usize) -> io::Result<Self> {
        let alignment = alignment.max(ALIGNMENT);
        let too_large = || io::Error::from(io::ErrorKind::OutOfMemory);
        if length >= isize::MAX as usize / 4 || alignment >= isize::MAX as usize / 4 {
            return Err(too_large());
        }
        if length >= LARGE {
            return Self::map(length + SLACK, alignment);
        }
        let layout = Layout::from_size_align(length + SLACK, alignment).map_err(|_| too_large())?;
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc(layout) };
        if address.is_null() {
            return Err(too_large());
        }
        Ok(Self { address, owner: Owner::Heap(layout), bounds: None, fresh: None })
    }

    /// The pages stay untouched, so that each lands on the NUMA node that first works on it.
    fn map(length: usize, alignment: usize) -> io::Result<Self> {
        // Buffers with the same low address bits compete for cache sets when a kernel walks them in
        // step, and their loads wait for one another's stores. So they start at different offsets.
        const STARTS: usize = 16;
        const STEP: usize = (4 << 10) + 2 * ALIGNMENT;
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let stagger = TURN.fetch_add(5, Ordering::Relaxed) % STARTS * STEP;

        let (size, huge) =
            ((length + STARTS * STEP + alignment).next_multiple_of(*PAGE), huge_page());
        let mapping = match take_spare(size) {
            Some(spare) => spare,
            // Only what the buffer fills may get huge pages, or it would take up to twice its size.
            None if size < huge => Mapping::new(size)?,
            None => {
                let mapping = Mapping::aligned(size, huge)?;
                mapping.advise(0..size / huge * huge, libc::MADV_HUGEPAGE);
                mapping
            }
        };
        let start = mapping.start().wrapping_add(stagger);
        let address = start.map_addr(|at| at.next_multiple_of(alignment));
        Ok(Self { address, owner: Owner::System(mapping), bounds: None, fresh: None })
    }

    /// Lets launches find the bounds from any pointer into the memory.
    pub fn record_bounds(&mut self, length: u64) {
        self.bounds = Some(shared::Bounds::record(self.address as u64, length));
    }

    /// Lets checked mode tell which of its bytes nobody has written yet.
    ///
    /// # Safety
    /// It is new, and has this length.
    pub unsafe fn record_as_fresh(&mut self, length: u64) {
        // SAFETY: the caller's promise. The registration is dropped first.
        self.fresh = unsafe { Registration::new(self.address, length as usize) };
    }

    pub fn address(&self) -> *mut u8 {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Before another allocation can get the address.
        (self.bounds, self.fresh) = (None, None);
        match std::mem::replace(&mut self.owner, Owner::Application) {
            Owner::Application => {}
            // SAFETY: the address came from `alloc` with this layout.
            Owner::Heap(layout) => unsafe { alloc::dealloc(self.address, layout) },
            Owner::System(mapping) => keep_spare(mapping),
        }
    }
}

// These never wait for the lock: in a forked child its holder may be gone.
fn take_spare(size: usize) -> Option<Mapping> {
    let mut spares = SPARES.try_lock().ok()?;
    let index = spares.iter().rposition(|spare| (size..=size + size / 8).contains(&spare.len()))?;
    Some(spares.remove(index))
}

fn keep_spare(mapping: Mapping) {
    if mapping.len() <= MOST_SPARE_BYTES
        && let Ok(mut spares) = SPARES.try_lock()
    {
        spares.push(mapping);
        // Under `ulimit -v` they would take room from the application's own allocations.
        if getrlimit(Resource::As).current.is_some() {
            spares.clear();
        }
        while spares.len() > MOST_SPARES
            || spares.iter().map(Mapping::len).sum::<usize>() > MOST_SPARE_BYTES
        {
            spares.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_of_every_class_is_aligned_and_writable() {
        let huge = huge_page();
        for length in [1, LARGE - 1, LARGE, huge / 2, huge - SLACK, 3 * huge + 1] {
            for alignment in [1, 128, *PAGE, 4 * huge] {
                let memory = Memory::new(length, alignment).unwrap();
                assert_eq!(memory.address().addr() % alignment.max(ALIGNMENT), 0);
                // SAFETY: within the allocation.
                unsafe { memory.address().add(length + SLACK - 1).write_volatile(1) };
            }
        }
        assert!(Memory::new(usize::MAX, 1).is_err());
    }
}
