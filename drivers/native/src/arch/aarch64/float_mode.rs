//! Sets FPCR to the floating-point mode that kernels run in, whatever the calling thread had.

use std::arch::asm;

/// Round to nearest, keep denormals and the payloads of NaNs, use IEEE's half, trap on nothing.
const KERNEL_MODE: u64 = 0;
const FLUSH_DENORMALS: u64 = 1 << 24;

/// Holds the thread in the kernels' mode. Dropping it restores the thread's mode and status flags.
pub struct KernelFloatMode {
    mode: u64,
    status: u64,
}

impl KernelFloatMode {
    pub fn enter(flush_denormals: bool) -> Self {
        let (mode, status) = read();
        set_mode(if flush_denormals { FLUSH_DENORMALS } else { KERNEL_MODE });
        Self { mode, status }
    }
}

impl Drop for KernelFloatMode {
    fn drop(&mut self) {
        set_mode(self.mode);
        // SAFETY: the register held these flags before.
        unsafe { asm!("msr fpsr, {}", in(reg) self.status, options(nostack)) };
    }
}

fn read() -> (u64, u64) {
    let (mode, status);
    // SAFETY: only reads the two registers.
    unsafe {
        asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) mode, out(reg) status, options(nostack, preserves_flags));
    }
    (mode, status)
}

fn set_mode(mode: u64) {
    // A write drains the pipeline.
    if read().0 != mode {
        // SAFETY: the word is a valid mode or one that the register held before.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_mode_is_replaced_and_restored() {
        let flush_and_round_up = FLUSH_DENORMALS | 1 << 22;
        set_mode(flush_and_round_up);
        let mode = KernelFloatMode::enter(false);
        let inside = read().0;
        drop(mode);
        let after = read().0;
        set_mode(KERNEL_MODE);
        assert_eq!((inside, after), (KERNEL_MODE, flush_and_round_up));
    }
}
