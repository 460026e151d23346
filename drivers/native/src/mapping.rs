//! Anonymous memory from `mmap`, for large buffers, stacks and loaded code.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

/// The system's page size.
pub static PAGE: LazyLock<usize> = LazyLock::new(rustix::param::page_size);

/// The size of a transparent huge page, which is what one page of page-table entries maps.
pub fn huge_page() -> usize {
    *PAGE / size_of::<u64>() * *PAGE
}

/// Zeroed, private pages that take no memory until they are touched.
pub struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: a mapping hands out only raw pointers, and may be unmapped from any thread.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps at least `len` readable and writable bytes.
    pub fn new(len: usize) -> io::Result<Self> {
        Self::with_flags(len, MapFlags::PRIVATE)
    }

    /// Like `new`, at a multiple of `alignment`, which is a power of two of at least a page.
    pub fn aligned(len: usize, alignment: usize) -> io::Result<Self> {
        let len = len.max(1).next_multiple_of(*PAGE);
        let roomy = std::mem::ManuallyDrop::new(Self::new(len + alignment - *PAGE)?);
        let before = roomy.start.align_offset(alignment);
        // The three parts make up the mapping, which is not dropped as a whole.
        let part = |offset, len| Self { start: roomy.start.wrapping_add(offset), len };
        for (offset, len) in [(0, before), (before + len, roomy.len - before - len)] {
            drop((len > 0).then(|| part(offset, len)));
        }
        Ok(part(before, len))
    }

    /// Like `new`, for memory of which little is expected to be touched.
    pub fn sparse(len: usize) -> io::Result<Self> {
        let mapping = Self::with_flags(len, MapFlags::PRIVATE | MapFlags::NORESERVE)?;
        mapping.advise(0..mapping.len, libc::MADV_NOHUGEPAGE);
        Ok(mapping)
    }

    fn with_flags(len: usize, flags: MapFlags) -> io::Result<Self> {
        let len = len.max(1).checked_next_multiple_of(*PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping at an address of the system's choice disturbs nothing.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, protection, flags) }?;
        Ok(Self { start: start.cast(), len })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    #[expect(clippy::len_without_is_empty, reason = "it has at least a page")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Sets the protection of whole pages.
    pub fn protect(&mut self, bytes: Range<usize>, protection: MprotectFlags) -> io::Result<()> {
        assert!(bytes.end <= self.len);
        let start = self.start.wrapping_add(bytes.start).cast();
        // SAFETY: the pages are ours, and no reference into them outlives `&mut self`.
        Ok(unsafe { mm::mprotect(start, bytes.len(), protection) }?)
    }

    /// Makes the first pages executable and read-only.
    ///
    /// Hardened services may not execute what was ever writable, but may map a file that has it.
    pub fn make_executable(&mut self, len: usize) -> io::Result<()> {
        if self.protect(0..len, MprotectFlags::READ | MprotectFlags::EXEC).is_err() {
            let mut file = File::from(memfd_create(c"clutch-kernel", MemfdFlags::CLOEXEC)?);
            let (code, flags) =
                (ProtFlags::READ | ProtFlags::EXEC, MapFlags::PRIVATE | MapFlags::FIXED);
            // SAFETY: the pages that are read and replaced are ours.
            unsafe {
                file.write_all(std::slice::from_raw_parts(self.start, len))?;
                mm::mmap(self.start.cast(), len, code, flags, file, 0)?;
            }
        }
        Ok(())
    }

    /// Passes a hint about whole pages to the system, and says whether it was understood.
    pub fn advise(&self, bytes: Range<usize>, advice: i32) -> bool {
        assert!(bytes.end <= self.len);
        // SAFETY: the pages are ours, and are reached only through raw pointers.
        unsafe { libc::madvise(self.start().add(bytes.start).cast(), bytes.len(), advice) == 0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours and no longer used.
        unsafe { libc::munmap(self.start().cast(), self.len) };
    }
}
