//! Non-temporal stores, which bypass the caches and need not first read the lines they overwrite.

use std::arch::{asm, is_x86_feature_detected};
use std::ptr;

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// Copies `lines` cache lines, advancing each pointer by its step after each. The lines must be
/// valid, the targets aligned, and `lines` not zero.
type Mover =
    unsafe fn(from: *const u8, from_step: usize, to: *mut u8, to_step: usize, lines: usize);

macro_rules! mover {
    ($name:ident, $feature:literal, $register:ident, $load:literal, $store:literal, $($offset:literal)*) => {
        #[target_feature(enable = $feature)]
        unsafe fn $name(from: *const u8, from_step: usize, to: *mut u8, to_step: usize, lines: usize) {
            // SAFETY: see `Mover`. A prefetch never faults.
            unsafe {
                asm!(
                    "2:",
                    "prefetcht0 [{from} + 256]",
                    $(
                        concat!($load, " {part}, [{from} + ", $offset, "]"),
                        concat!($store, " [{to} + ", $offset, "], {part}"),
                    )*
                    "add {from}, {from_step}",
                    "add {to}, {to_step}",
                    "dec {lines}",
                    "jnz 2b",
                    from = inout(reg) from => _,
                    to = inout(reg) to => _,
                    lines = inout(reg) lines => _,
                    from_step = in(reg) from_step,
                    to_step = in(reg) to_step,
                    part = out($register) _,
                    options(nostack),
                );
            }
        }
    };
}

mover!(move_with_sse, "sse2", xmm_reg, "movups", "movntps", 0 16 32 48);
mover!(move_with_avx, "avx", ymm_reg, "vmovups", "vmovntps", 0 32);
mover!(move_with_avx512, "avx512f", zmm_reg, "vmovups", "vmovntps", 0);

/// Wider stores hold the processor's few write-combining buffers for less time.
fn widest_mover() -> Mover {
    if is_x86_feature_detected!("avx512f") {
        move_with_avx512
    } else if is_x86_feature_detected!("avx") {
        move_with_avx
    } else {
        move_with_sse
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
    // The prefetchers follow one stream in each 4 KiB region, so several keep more in flight.
    // Exactly 4 KiB apart they would share a cache set, which is up to ten times slower on AMD's cores.
    const REGION: usize = (4 << 10) + 8 * LINE;
    const REGIONS: usize = 8;
    let move_lines = widest_mover();
    let head = to.align_offset(LINE).min(length);
    let end = head + (length - head) / (REGIONS * REGION) * (REGIONS * REGION);
    // SAFETY: all parts lie within `length`, and lines after the head are aligned.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for block in (head..end).step_by(REGIONS * REGION) {
            for line in (block..block + REGION).step_by(LINE) {
                move_lines(from.add(line), REGION, to.add(line), REGION, REGIONS);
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
        unsafe { widest_mover()(line.as_ptr(), 0, to, LINE, lines) };
        fence();
    }
}
