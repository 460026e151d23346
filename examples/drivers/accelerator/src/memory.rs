//! The device's memory, which the host reaches only through commands.

use crate::Accelerator;
use clutch_driver_api::sdk::{Error, Fill, Result, Row, Transfer};
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

/// In bytes: `CL_DEVICE_MEM_BASE_ADDR_ALIGN` for a driver that does not say.
const ALIGNMENT: usize = 128;

/// One allocation. Kernels reach it by its address.
pub struct Bank {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the bytes are reached only through raw pointers, by commands that the host orders.
unsafe impl Send for Bank {}
// SAFETY: as above.
unsafe impl Sync for Bank {}

impl Bank {
    pub fn new(length: usize) -> Result<Self> {
        let full = || Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device's memory is full");
        let layout = Layout::from_size_align(length.max(1), ALIGNMENT).map_err(|_| full())?;
        // SAFETY: the size is not 0.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(full)?;
        Ok(Self { start, layout })
    }

    pub fn address(&self) -> u64 {
        self.start.as_ptr() as u64
    }

    fn row(&self, range: Range<usize>) -> *mut [u8] {
        assert!(range.end <= self.layout.size());
        std::ptr::slice_from_raw_parts_mut(
            self.start.as_ptr().wrapping_add(range.start),
            range.len(),
        )
    }
}

impl Drop for Bank {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// Reads, writes and copies all have this one form.
pub fn copy(transfer: &Transfer<Accelerator>) -> Result<()> {
    for (source, target) in transfer.rows() {
        match (source, target) {
            // SAFETY: no other command writes the source meanwhile, and the target is apart from it.
            (Row::Memory(bank, range), target) => write(target, unsafe { &*bank.row(range) }),
            // SAFETY: no other command touches the target meanwhile.
            (Row::Host(host), Row::Memory(bank, range)) => {
                host.read(unsafe { &mut *bank.row(range) })
            }
            (Row::Host(host), target) => {
                let mut row = vec![0; transfer.extent()[0] as usize];
                host.read(&mut row);
                write(target, &row);
            }
        }
    }
    Ok(())
}

pub fn fill(fill: &Fill<Accelerator>) -> Result<()> {
    let row = fill.pattern().repeat(fill.extent()[0] as usize / fill.pattern().len());
    fill.rows().for_each(|target| write(target, &row));
    Ok(())
}

fn write(target: Row<Accelerator>, row: &[u8]) {
    match target {
        // SAFETY: no other command touches the target meanwhile.
        Row::Memory(bank, range) => unsafe { &mut *bank.row(range) }.copy_from_slice(row),
        Row::Host(mut host) => host.write(row),
    }
}
