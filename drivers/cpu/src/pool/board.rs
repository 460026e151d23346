//! Where a seat offers its current loop to the others.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use super::Loop;
use super::hints::Priority;
use super::shares::Shares;
use crate::os::futex;

/// The loop may have iterations left. The bits below the flags count the helpers.
const OPEN: u32 = 1 << 31;
/// The loop's opener sleeps until the helpers have left.
const AWAITED: u32 = 1 << 30;

#[derive(Default)]
#[repr(align(128))]
pub struct Board {
    state: AtomicU32,
    owner: AtomicUsize,
    rank: AtomicU32,
    /// A `Job` on the opener's stack, valid while the board is open or has helpers.
    job: AtomicPtr<()>,
    shares: OnceLock<Shares>,
}

/// Who opens a loop, and for how many of the pool's seats.
pub struct Opener {
    pub owner: usize,
    pub priority: Priority,
    pub seat: usize,
    pub threads: usize,
    pub seats: usize,
}

struct Job<'a> {
    count: u64,
    /// Iterations per unit of the shares.
    unit: u64,
    shares: &'a Shares,
    body: &'a (dyn Fn(Range<u64>) + Sync),
}

impl Job<'_> {
    fn work(&self, seat: usize) {
        while let Some(units) = self.shares.next(seat) {
            let end = u64::from(units.end).saturating_mul(self.unit).min(self.count);
            (self.body)(u64::from(units.start) * self.unit..end);
        }
    }
}

/// Closes the board and waits for its helpers, also when the opener unwinds.
struct Closing<'a>(&'a AtomicU32);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let state = self.0;
        state.fetch_and(!OPEN, AcqRel);
        if futex::spin_until(|| state.load(Acquire) == 0) {
            return;
        }
        state.fetch_or(AWAITED, AcqRel);
        while let waiting @ 1.. = state.load(Acquire) & !AWAITED {
            futex::wait(state, waiting | AWAITED, None);
        }
        state.store(0, Release);
    }
}

impl Board {
    pub fn is_open(&self) -> bool {
        self.state.load(SeqCst) & OPEN != 0
    }

    /// The lower, the more urgent its loop is.
    pub fn rank(&self) -> u32 {
        self.rank.load(Relaxed)
    }

    /// Opens a loop, calls `announce`, and works on it until all of it is done.
    pub fn run(
        &self,
        work: Loop,
        body: &(dyn Fn(Range<u64>) + Sync),
        opener: Opener,
        announce: impl FnOnce(),
    ) {
        let Opener { owner, priority, seat, threads, seats } = opener;
        // A few units would be shared out unevenly, unless their number is a multiple of the threads.
        let each = work.count.div_ceil(threads as u64);
        let unit =
            each.div_ceil(each.div_ceil(work.grain)).max(work.count.div_ceil(u32::MAX.into()));
        let shares = self.shares.get_or_init(|| Shares::new(seats));
        shares.deal(work.count.div_ceil(unit) as u32, threads);
        let job = Job { count: work.count, unit, shares, body };
        self.job.store((&raw const job).cast_mut().cast(), Relaxed);
        self.owner.store(owner, Relaxed);
        self.rank.store(priority as u32, Relaxed);
        self.state.store(OPEN, SeqCst);
        let _closing = Closing(&self.state);
        announce();
        job.work(seat);
    }

    /// Works on the open loop, if there is one and it is `owner`'s, until none of it is left to take.
    pub fn help(&self, seat: usize, owner: Option<usize>) -> bool {
        let wanted = || owner.is_none_or(|owner| owner == self.owner.load(Relaxed));
        let join = |state| (state & OPEN != 0 && wanted()).then(|| state + 1);
        if self.state.fetch_update(SeqCst, SeqCst, join).is_err() {
            return false;
        }
        // The board may have been reopened for another owner between the look and the join.
        if wanted() {
            // SAFETY: the opener keeps its job alive until all helpers have left.
            unsafe { &*self.job.load(Relaxed).cast::<Job>() }.work(seat);
            self.state.fetch_and(!OPEN, AcqRel);
        }
        if self.state.fetch_sub(1, AcqRel) == AWAITED + 1 {
            futex::wake(&self.state, 1);
        }
        true
    }
}
