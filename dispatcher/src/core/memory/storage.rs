//! The bytes behind a memory object and its views, with one copy in each memory that needs them.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Arc;

use clutch_driver_api::{abi, host};
use once_cell::sync::OnceCell;
use opencl_sys::*;
use smallvec::SmallVec;

use super::coherence::Coherence;
use super::{Copies, HOST};
use crate::core::context::Context;
use crate::error::Result;
use crate::sync::Lock;

/// A driver's object for each site of a context, made when it is first needed there.
pub struct PerSite<T>(SmallVec<[OnceCell<T>; 1]>);

impl<T> PerSite<T> {
    pub fn new(context: &Context) -> Self {
        Self(context.sites.iter().map(|_| OnceCell::new()).collect())
    }

    pub fn get(&self, site: usize) -> Option<&T> {
        self.0[site].get()
    }

    #[inline]
    pub fn get_or_make(&self, site: usize, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        once(&self.0[site], make)
    }
}

/// Unlike `get_or_try_init`, blocks no thread while a driver is called: the loser of a race drops
/// what it made.
#[inline]
fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => Ok(cell.try_insert(make()?).unwrap_or_else(|(winner, _)| winner)),
    }
}

impl<T> Drop for PerSite<T> {
    /// The first site's allocation is what the others in host memory use.
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

pub struct Storage {
    size: usize,
    flags: cl_mem_flags,
    /// The application's memory, with `CL_MEM_USE_HOST_PTR`.
    pub lent: Option<usize>,
    /// That memory is SVM of a device with its own memory, which uses it in place, by its address.
    in_shared_memory: bool,
    allocations: PerSite<host::Memory>,
    /// The copy in host memory, in a context where no device works there.
    staging: OnceCell<Staging>,
    pub(super) coherence: Lock<Coherence>,
}

enum Staging {
    Pinned(host::Memory),
    Plain(HeapBytes),
}

struct HeapBytes(NonNull<u8>, Layout);

// SAFETY: this only owns the bytes; commands order the uses of them.
unsafe impl Send for HeapBytes {}
// SAFETY: as above.
unsafe impl Sync for HeapBytes {}

impl Drop for HeapBytes {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { std::alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

impl Staging {
    const ALIGNMENT: usize = 4096;

    fn new(context: &Context, size: usize) -> Result<Self> {
        let (site, alignment) = (&context.sites[0], Self::ALIGNMENT as u64);
        let pinned = site.driver.allocate_shared(
            &site.device.backend,
            abi::SHARED_STAGING,
            size as u64,
            alignment,
        );
        let plain = || {
            let layout = Layout::from_size_align(size, Self::ALIGNMENT).ok()?;
            // SAFETY: no memory object is empty.
            Some(Self::Plain(HeapBytes(
                NonNull::new(unsafe { std::alloc::alloc(layout) })?,
                layout,
            )))
        };
        let staging = pinned.ok().map(Self::Pinned).or_else(plain);
        staging
            .ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "the host has no room for {size} bytes"))
    }

    fn address(&self) -> *mut u8 {
        match self {
            Self::Pinned(memory) => memory.host_address(),
            Self::Plain(bytes) => bytes.0.as_ptr(),
        }
    }
}

impl Storage {
    /// `lent` is the address of `size` bytes that outlive the storage.
    pub fn new(
        context: &Context,
        size: usize,
        flags: cl_mem_flags,
        lent: Option<usize>,
    ) -> Arc<Self> {
        let valid = if lent.is_some() { Copies::only(HOST) } else { Copies::NONE };
        Arc::new(Self {
            size,
            flags,
            lent,
            in_shared_memory: !context.shares_host_memory
                && lent.is_some_and(|address| context.shared.find(address).is_some()),
            allocations: PerSite::new(context),
            staging: OnceCell::new(),
            coherence: Lock::new(Coherence::new(size, valid)),
        })
    }

    #[inline]
    pub fn allocation(&self, context: &Context, index: usize) -> Result<&host::Memory> {
        self.allocations.get_or_make(index, || {
            let site = &context.sites[index];
            let in_place = site.copy == HOST && (index > 0 || self.lent.is_some());
            let address = if in_place { self.host_address(context)? } else { 0 };
            let (device, address) =
                (&site.device.backend, std::ptr::with_exposed_provenance_mut(address));
            // SAFETY: the bytes are the application's or the first site's, which are freed last.
            let memory =
                unsafe { site.driver.allocate_at(device, self.size as u64, self.flags, address) };
            Ok(memory?)
        })
    }

    #[inline]
    pub fn handle(&self, context: &Context, site: usize) -> Result<abi::MemoryHandle> {
        Ok(self.allocation(context, site)?.handle())
    }

    /// Its address, if it has no allocation at any site and so no copies.
    #[inline]
    pub fn shared_address(&self) -> Option<usize> {
        self.lent.filter(|_| self.in_shared_memory)
    }

    /// Where the copy in host memory is. It never changes.
    pub fn host_address(&self, context: &Context) -> Result<usize> {
        Ok(match self.lent {
            Some(address) => address,
            None if context.sites[0].copy == HOST => {
                self.allocation(context, 0)?.host_address().expose_provenance()
            }
            None => once(&self.staging, || Staging::new(context, self.size))?
                .address()
                .expose_provenance(),
        })
    }
}
