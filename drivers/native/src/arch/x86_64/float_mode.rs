//! Sets MXCSR to the floating-point mode that kernels run in, whatever the calling thread had.

use std::arch::asm;

/// Round to nearest, keep denormals, mask every exception.
const KERNEL_MODE: u32 = 0x1f80;
const FLUSH_DENORMALS: u32 = 0x8040;
const STATUS_FLAGS: u32 = 0x3f;

/// Holds the thread in the kernels' mode. Dropping it restores the thread's mode and status flags.
pub struct KernelFloatMode {
    saved: u32,
}

impl KernelFloatMode {
    pub fn enter(flush_denormals: bool) -> Self {
        let saved = read();
        let wanted = KERNEL_MODE | if flush_denormals { FLUSH_DENORMALS } else { 0 };
        if saved & !STATUS_FLAGS != wanted {
            write(wanted);
        }
        Self { saved }
    }
}

impl Drop for KernelFloatMode {
    fn drop(&mut self) {
        if read() != self.saved {
            write(self.saved);
        }
    }
}

fn read() -> u32 {
    let mut word = 0u32;
    // SAFETY: stores the control register into a local.
    unsafe { asm!("stmxcsr [{}]", in(reg) &mut word, options(nostack, preserves_flags)) };
    word
}

fn write(word: u32) {
    // SAFETY: the word is a valid mode or one that the register held before.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &word, options(nostack, readonly)) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_mode_is_replaced_and_restored() {
        let flush_and_round_up = KERNEL_MODE | FLUSH_DENORMALS | 0x4000;
        write(flush_and_round_up);
        let mode = KernelFloatMode::enter(false);
        let inside = read();
        drop(mode);
        let after = read();
        write(KERNEL_MODE);
        assert_eq!((inside, after), (KERNEL_MODE, flush_and_round_up));
    }
}
