//! Stores that go around the caches, and so need not first read the lines that they overwrite.

use std::arch::asm;
use std::ptr;

use crate::os::mapping::PAGE;

pub const LINE: usize = 64;

/// Copies `lines` cache lines, advancing each pointer by its step after each.
///
/// # Safety
/// The lines must be valid, the targets aligned, and `lines` not zero.
#[inline(always)]
unsafe fn stream_lines(
    from: *const u8,
    from_step: usize,
    to: *mut u8,
    to_step: usize,
    lines: usize,
) {
    // SAFETY: the caller's promise. A prefetch never faults.
    unsafe {
        asm!(
            "2:",
            "prefetcht0 [{from} + 256]",
            "movups {a}, [{from}]",
            "movups {b}, [{from} + 16]",
            "movups {c}, [{from} + 32]",
            "movups {d}, [{from} + 48]",
            "movntps [{to}], {a}",
            "movntps [{to} + 16], {b}",
            "movntps [{to} + 32], {c}",
            "movntps [{to} + 48], {d}",
            "add {from}, {from_step}",
            "add {to}, {to_step}",
            "dec {lines}",
            "jnz 2b",
            from = inout(reg) from => _,
            to = inout(reg) to => _,
            lines = inout(reg) lines => _,
            from_step = in(reg) from_step,
            to_step = in(reg) to_step,
            a = out(xmm_reg) _,
            b = out(xmm_reg) _,
            c = out(xmm_reg) _,
            d = out(xmm_reg) _,
            options(nostack),
        );
    }
}

/// Orders the streamed stores before all later ones.
fn fence() {
    // SAFETY: has no operands.
    unsafe { asm!("sfence", options(nostack, preserves_flags)) };
}

/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // The prefetchers follow one stream in each page, so several pages at once keep more in flight.
    const PAGES: usize = 4;
    let head = to.align_offset(LINE).min(length);
    let end = head + (length - head) / (PAGES * PAGE) * (PAGES * PAGE);
    // SAFETY: all parts lie within `length`, and lines after the head are aligned.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for block in (head..end).step_by(PAGES * PAGE) {
            for line in (block..block + PAGE).step_by(LINE) {
                stream_lines(from.add(line), PAGE, to.add(line), PAGE, PAGES);
            }
        }
        ptr::copy_nonoverlapping(from.add(end), to.add(end), length - end);
    }
    fence();
}

/// Writes `line` to `lines` consecutive cache lines.
///
/// # Safety
/// `to` must be aligned to a line and valid for them all.
pub unsafe fn fill(line: &[u8; LINE], to: *mut u8, lines: usize) {
    if lines > 0 {
        // SAFETY: the caller's promise.
        unsafe { stream_lines(line.as_ptr(), 0, to, LINE, lines) };
        fence();
    }
}
