//! Large copies and fills. Arm's cores notice by themselves that whole lines are being overwritten,
//! and then bypass the caches, so ordinary stores serve.

use std::ptr;

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { ptr::copy_nonoverlapping(from, to, length) };
}

/// Writes `line` to `lines` consecutive cache lines.
///
/// # Safety
/// `to` must be valid for them all.
pub unsafe fn fill(line: &[u8; LINE], to: *mut u8, lines: usize) {
    for index in 0..lines {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<[u8; LINE]>().add(index).write(*line) };
    }
}
