//! Sleeping on a word of memory, and spinning before that.

use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps while `word` holds `expected`. May return early.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|time| libc::timespec {
        tv_sec: time.as_secs() as _,
        tv_nsec: time.subsec_nanos() as _,
    });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word and the timeout outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
}

/// Wakes up to `count` threads that sleep on `word`.
pub fn wake(word: &AtomicU32, count: usize) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word outlives the call.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            operation,
            count.min(i32::MAX as usize) as i32,
        )
    };
}

/// Polls `ready` for about as long as a few sleeps and wake-ups would take. Says whether it came true.
pub fn spin_until(mut ready: impl FnMut() -> bool) -> bool {
    const GIVE_WAY_AFTER_NS: u64 = 10_000;
    const GIVE_UP_AFTER_NS: u64 = 200_000;
    let mut start = None;
    loop {
        for _ in 0..32 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        let now = super::now();
        match now - *start.get_or_insert(now) {
            ..GIVE_WAY_AFTER_NS => {}
            // The thread that we wait for may need this very core.
            GIVE_WAY_AFTER_NS..GIVE_UP_AFTER_NS => std::thread::yield_now(),
            _ => return ready(),
        }
    }
}
