//! Anonymous memory straight from the kernel.

use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

pub const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;

/// Zeroed, private pages that take no memory until they are touched.
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping hands out only raw pointers, and may be unmapped from any thread.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps at least `len` readable and writable bytes.
    pub fn new(len: usize) -> io::Result<Self> {
        Self::with_flags(len, 0)
    }

    /// Like `new`, for memory of which little is expected to be touched.
    pub fn sparse(len: usize) -> io::Result<Self> {
        let mapping = Self::with_flags(len, libc::MAP_NORESERVE)?;
        mapping.advise(0..mapping.len, libc::MADV_NOHUGEPAGE);
        Ok(mapping)
    }

    fn with_flags(len: usize, flags: i32) -> io::Result<Self> {
        let len = len.max(1).checked_next_multiple_of(PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
        };
        match NonNull::new(start.cast()) {
            Some(pointer) if start != libc::MAP_FAILED => Ok(Self { start: pointer, len }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Sets the protection of whole pages.
    pub fn protect(&mut self, bytes: Range<usize>, protection: i32) -> io::Result<()> {
        assert!(bytes.end <= self.len);
        // SAFETY: the pages are ours, and no reference into them outlives `&mut self`.
        match unsafe {
            libc::mprotect(self.start().add(bytes.start).cast(), bytes.len(), protection)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Passes a hint about whole pages to the kernel, and says whether it was understood.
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
