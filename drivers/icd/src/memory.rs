//! A vendor's buffer, the host's bytes behind it, and the sub-buffers that kernel arguments need.

use crate::device::Opened;
use crate::shared::Shared;
use crate::steps::Steps;
use crate::transfer::{Side, copy};
use crate::vendor::{Context, Mem};
use clutch_driver_api::abi::MemoryRequest;
use clutch_driver_api::sdk::Allocation;
use clutch_driver_api::{Error, Result};
use clutch_process::lock;
use opencl_sys::*;
use std::alloc::Layout;
use std::collections::HashMap;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The host does not say when the application releases a sub-buffer, so only so many are kept.
const KEPT_PARTS: usize = 256;

pub struct Memory {
    /// Sub-buffers, by offset and length.
    parts: Mutex<HashMap<(u64, u64), Arc<Mem>>>,
    /// Shared memory has none, and commands name it by its address.
    whole: Option<Arc<Mem>>,
    length: u64,
    /// Counts the commands that write to it, so that an image can tell when its copy is stale.
    writes: AtomicU64,
    /// Dropped after the buffers.
    backing: Backing,
}

enum Backing {
    /// The bytes are the vendor's.
    Device,
    /// The vendor works on the host's bytes at this address, which may be ours to free.
    InPlace {
        address: usize,
        _owned: Option<HostBytes>,
    },
    /// The vendor would not use the bytes at this address in place. They count, and the buffer is
    /// only a copy for the length of a launch.
    Mirrored(usize),
    Shared {
        _owned: Shared,
    },
}

/// Aligned bytes of the host's.
pub struct HostBytes(usize, Layout);

impl HostBytes {
    pub fn new(length: usize, alignment: usize) -> Result<Self> {
        let full = || Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the host is out of memory");
        // Vendors pad their own buffers, and kernels that read a little too far get by on that.
        let layout =
            Layout::from_size_align(length.saturating_add(128), alignment).map_err(|_| full())?;
        // SAFETY: the size is not 0.
        match unsafe { std::alloc::alloc(layout) }.expose_provenance() {
            0 => Err(full()),
            address => Ok(Self(address, layout)),
        }
    }

    pub fn address(&self) -> *mut u8 {
        self.0 as *mut u8
    }
}

impl Drop for HostBytes {
    fn drop(&mut self) {
        // SAFETY: they were allocated with this layout.
        unsafe { std::alloc::dealloc(self.address(), self.1) }
    }
}

impl Memory {
    /// Memory that only the vendor touches.
    pub fn new(context: &Context, length: u64) -> Result<Self> {
        Self::with_buffer(context, length, Backing::Device)
    }

    pub fn allocate(opened: &Opened, request: &MemoryRequest) -> Result<Allocation<Self>> {
        let Some(in_place) = opened.device.in_place else {
            return Self::new(&opened.context, request.length).map(Allocation::new);
        };
        let (given, length) = (request.host_address.expose_provenance(), request.length);
        let owned = (given == 0)
            .then(|| HostBytes::new(length as usize, in_place.alignment))
            .transpose()?;
        let address = owned.as_ref().map_or(given, |bytes| bytes.0);
        let backing = match address.is_multiple_of(in_place.alignment) {
            true => Backing::InPlace { address, _owned: owned },
            false => Backing::Mirrored(address),
        };
        let memory = Self::with_buffer(&opened.context, length, backing)?;
        // SAFETY: the bytes are the memory's own, or outlive it.
        Ok(unsafe { Allocation::at_host_address(memory, address as _) }
            .with_device_address(address as u64))
    }

    pub fn shared(shared: Shared, length: u64) -> Allocation<Self> {
        let address = shared.address as u64;
        Allocation::new(Self::of(None, length, Backing::Shared { _owned: shared }))
            .with_device_address(address)
    }

    fn with_buffer(context: &Context, length: u64, backing: Backing) -> Result<Self> {
        let (flags, address) = match backing {
            Backing::InPlace { address, .. } => (CL_MEM_USE_HOST_PTR, address as _),
            _ => (0, null_mut()),
        };
        let (flags, size) = (flags | CL_MEM_READ_WRITE, length as usize);
        // SAFETY: the context is alive, and the bytes outlive the buffer.
        let whole = unsafe {
            create!(Mem, context.platform, clCreateBuffer(context.raw(), flags, size, address))
        }?;
        Ok(Self::of(Some(Arc::new(whole)), length, backing))
    }

    fn of(whole: Option<Arc<Mem>>, length: u64, backing: Backing) -> Self {
        Self { parts: Mutex::default(), whole, length, writes: AtomicU64::new(0), backing }
    }

    pub fn whole(&self) -> &Arc<Mem> {
        self.whole.as_ref().expect("no command names the handle of shared memory")
    }

    /// Where copies and fills find a byte: in a buffer, or without one at an address.
    pub fn place(&self, offset: usize) -> (Option<&Mem>, usize) {
        match self.backing {
            Backing::Mirrored(address) => (None, address + offset),
            _ => (Some(self.whole()), offset),
        }
    }

    pub fn address_in_place(&self) -> Option<usize> {
        if let Backing::InPlace { address, .. } = self.backing { Some(address) } else { None }
    }

    /// Whether the host and other drivers write to it, which no count sees.
    pub fn is_written_unseen(&self) -> bool {
        !matches!(self.backing, Backing::Device)
    }

    /// Brings these bytes of a mirror up to date, before a launch.
    pub fn upload(&self, steps: &mut Steps, bytes: Range<usize>) -> Result<()> {
        // SAFETY: the host's bytes outlive the launch.
        self.mirror(bytes)
            .map_or(Ok(()), |(host, buffer, extent)| unsafe { copy(steps, host, buffer, extent) })
    }

    /// Takes them back from a mirror, after a launch that may write them.
    pub fn download(&self, steps: &mut Steps, bytes: Range<usize>) -> Result<()> {
        // SAFETY: the host's bytes outlive the launch.
        self.mirror(bytes)
            .map_or(Ok(()), |(host, buffer, extent)| unsafe { copy(steps, buffer, host, extent) })
    }

    fn mirror(&self, bytes: Range<usize>) -> Option<(Side<'_>, Side<'_>, [usize; 3])> {
        let (Backing::Mirrored(address), extent) = (&self.backing, [bytes.len(), 1, 1]) else {
            return None;
        };
        let host = Side::packed(None, address + bytes.start, extent);
        Some((host, Side::packed(Some(self.whole()), bytes.start, extent), extent))
    }

    /// A buffer that holds just these bytes.
    pub fn part(&self, offset: u64, length: u64) -> Result<Arc<Mem>> {
        let whole = self.whole();
        if length == self.length {
            return Ok(whole.clone());
        }
        let mut parts = lock(&self.parts);
        if let Some(part) = parts.get(&(offset, length)) {
            return Ok(part.clone());
        }
        // NVIDIA's platform has crashed on releasing one of many sub-buffers that overlap.
        parts.retain(|&(start, size), _| start + size <= offset || offset + length <= start);
        let region = cl_buffer_region { origin: offset as usize, size: length as usize };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is alive, and `region` is of the stated kind.
        let part = Arc::new(unsafe {
            create!(Mem, whole.platform, clCreateSubBuffer(whole.raw(), 0, kind, region))
        }?);
        if parts.len() == KEPT_PARTS {
            parts.clear();
        }
        parts.insert((offset, length), part.clone());
        Ok(part)
    }

    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// Counts a write, and gives the number of earlier ones.
    pub fn note_write(&self) -> u64 {
        self.writes.fetch_add(1, Relaxed)
    }
}
