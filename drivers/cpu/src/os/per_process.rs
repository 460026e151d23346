//! State that a forked child must not inherit.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// A value made on first use, and made anew in a forked child.
///
/// The child leaks the inherited value: its threads are gone, and its locks may be held for ever.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// Racing callers may each run `make`; one result is kept.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let forks = FORKS.load(Ordering::Relaxed);
        let seen = self.current.load(Ordering::Acquire);
        // SAFETY: a published value is freed only by `drop`.
        if let Some((made_after, value)) = unsafe { seen.as_ref() }
            && *made_after == forks
        {
            return value;
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only counts, and the library is never unloaded.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        let ours = Box::into_raw(Box::new((forks, make())));
        let kept =
            match self.current.compare_exchange(seen, ours, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => ours,
                Err(theirs) => {
                    // SAFETY: ours was never published.
                    drop(unsafe { Box::from_raw(ours) });
                    theirs
                }
            };
        // SAFETY: a published value is freed only by `drop`.
        unsafe { &(*kept).1 }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: the pointer is null or came from `Box::into_raw`, and nothing borrows `self`.
        unsafe {
            if current
                .as_ref()
                .is_some_and(|(made_after, _)| *made_after == FORKS.load(Ordering::Relaxed))
            {
                drop(Box::from_raw(current));
            }
        }
    }
}
