//! What users switch on to see inside: the log, the timeline and the list of leaks.

pub mod leaks;
pub mod log;
pub mod trace;

/// Nanoseconds on the monotonic clock: the host timer, and the time base of profiling and traces.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
