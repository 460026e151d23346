//! The driver's own threads, and the processors that threads may run on.

use std::io;
use std::mem::MaybeUninit;
use std::ptr;

/// Enough for 8192 processors, the most that Linux supports.
type Mask = [u64; 128];

/// The processors that thread `id` may run on. Zero is the calling thread.
pub fn affinity(id: libc::pid_t) -> Vec<u32> {
    let mut mask: Mask = [0; _];
    // SAFETY: the mask is as large as we say.
    unsafe { libc::sched_getaffinity(id, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    let words = (0u32..).zip(mask).filter(|&(_, word)| word != 0);
    words
        .flat_map(|(at, word)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * 64 + bit)
        })
        .collect()
}

/// Confines the calling thread to `processors`, as far as the system allows.
pub fn confine_to(processors: &[u32]) {
    let mut mask: Mask = [0; _];
    for &processor in processors {
        mask[processor as usize / 64] |= 1 << (processor % 64);
    }
    // SAFETY: the mask is as large as we say.
    unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
}

/// Starts a detached thread to which none of the application's asynchronous signals is delivered.
pub fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // Native kernels and event callbacks are the application's code, written for a usual stack.
    const STACK: usize = 8 << 20;
    let mut blocked = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises `blocked`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS]
        {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let spawned = std::thread::Builder::new().name(name).stack_size(STACK).spawn(body);
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned.map(drop)
}
