//! The threads that compute.
//!
//! A pool has one *seat* per core, and only a seated thread computes. Workers own all seats but the
//! first. That one is for an application thread that waits for its commands: it does the work
//! itself, with no hand-off. While no application thread wants it, the *stand-in* worker takes it.
//!
//! A seated thread runs a [`Task`], and spreads the loops that it meets over the other seats with
//! [`Crew::for_each`].

mod board;
mod hints;
mod shares;
#[cfg(test)]
mod tests;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crossbeam_channel::{Receiver, Sender};

use crate::os::futex;
use board::{Board, Opener};
pub use hints::Hints;

/// Work that any seated thread may run.
pub trait Task: Send + Sync {
    fn run(self: Arc<Self>, seat: &Seat);
}

type Tasks = (Sender<Arc<dyn Task>>, Receiver<Arc<dyn Task>>);

/// Keeps a value's cache line, and the one that is prefetched with it, to itself.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

/// Workers start when first needed, and end when the pool is dropped.
pub struct Pool {
    shared: Arc<Shared>,
}

struct Shared {
    processors: Vec<u32>,
    admits_hosts: bool,
    boards: Box<[Board]>,
    /// One for each priority, the most urgent first.
    tasks: [Tasks; 3],
    /// The latest work asked that idle workers sleep at once.
    saves_power: AtomicBool,
    /// Changes whenever there is new work. Idle workers watch it, and then sleep on it.
    news: Padded<AtomicU32>,
    sleepers: Padded<AtomicUsize>,
    first_seat: Padded<FirstSeat>,
    workers_started: AtomicBool,
    stopping: AtomicBool,
}

#[derive(Default)]
struct FirstSeat {
    taken: AtomicBool,
    /// An application thread has sat here since the stand-in last looked.
    attended: AtomicBool,
    /// Application threads that sleep until their commands end.
    hosts_asleep: AtomicU32,
    /// One of the states in `worker`.
    stand_in: AtomicU32,
}

impl Pool {
    /// A pool of `seats` threads on `processors`. Application threads may run anywhere, so a pool
    /// that must keep to its processors does not admit them.
    pub fn new(processors: Vec<u32>, seats: usize, admits_hosts: bool) -> Self {
        let shared = Shared {
            processors,
            admits_hosts,
            boards: (0..seats.max(1)).map(|_| Board::default()).collect(),
            tasks: std::array::from_fn(|_| crossbeam_channel::unbounded()),
            saves_power: AtomicBool::new(false),
            news: Padded::default(),
            sleepers: Padded::default(),
            first_seat: Padded::default(),
            workers_started: AtomicBool::new(false),
            stopping: AtomicBool::new(false),
        };
        Self { shared: Arc::new(shared) }
    }

    pub fn admits_hosts(&self) -> bool {
        self.shared.admits_hosts
    }

    /// Has a worker run `task`.
    pub fn schedule(&self, task: Arc<dyn Task>, hints: Hints) {
        let shared = &self.shared;
        shared.follow(hints);
        // The receiver lives as long as the sender.
        let _ = shared.tasks[hints.priority as usize].0.send(task);
        shared.wake_workers(1);
        shared.alert_stand_in(shared.boards.len() == 1);
    }

    /// A number that changes when there is new work.
    pub fn news(&self) -> u32 {
        self.shared.news.0.load(SeqCst)
    }

    /// Seats the calling application thread, if there is room.
    pub fn seat_host(&self) -> Option<Seat<'_>> {
        self.shared.first_seat.0.attended.store(true, Relaxed);
        self.shared.admits_hosts.then(|| self.shared.take_first_seat(true))?
    }

    /// Calls `sleep`, during which the calling application thread will do none of the pending work.
    pub fn while_host_sleeps(&self, sleep: impl FnOnce()) {
        let shared = &self.shared;
        let first = &shared.first_seat.0;
        first.hosts_asleep.fetch_add(1, SeqCst);
        if shared.has_tasks() {
            shared.wake_workers(1);
        }
        first.attended.store(false, Relaxed);
        shared.alert_stand_in(shared.has_work());
        sleep();
        first.hosts_asleep.fetch_sub(1, SeqCst);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let shared = &self.shared;
        shared.stopping.store(true, SeqCst);
        shared.wake_workers(usize::MAX);
        shared.alert_stand_in(true);
    }
}

impl Shared {
    fn take_first_seat(self: &Arc<Self>, is_hosts: bool) -> Option<Seat<'_>> {
        let taken = &self.first_seat.0.taken;
        (!taken.load(Relaxed) && !taken.swap(true, Acquire)).then(|| Seat {
            pool: self,
            index: 0,
            is_hosts,
        })
    }

    fn wake_workers(self: &Arc<Self>, count: usize) {
        self.start_workers();
        self.news.0.fetch_add(1, SeqCst);
        if self.sleepers.0.load(SeqCst) > 0 {
            futex::wake(&self.news.0, count);
        }
    }

    fn follow(&self, hints: Hints) {
        // A store for each launch would take the line from the workers' caches.
        if self.saves_power.load(Relaxed) != hints.saves_power {
            self.saves_power.store(hints.saves_power, Relaxed);
        }
    }

    fn has_tasks(&self) -> bool {
        self.tasks.iter().any(|(_, waiting)| !waiting.is_empty())
    }

    fn has_work(&self) -> bool {
        self.has_tasks() || self.boards.iter().any(Board::is_open)
    }
}

/// The right to compute on one of a pool's cores.
pub struct Seat<'a> {
    pool: &'a Arc<Shared>,
    index: usize,
    /// An application thread sits here.
    is_hosts: bool,
}

/// A loop to spread over the seats.
#[derive(Clone, Copy)]
pub struct Loop {
    pub count: u64,
    /// The fewest iterations that are worth handing to another thread.
    pub grain: u64,
}

/// The threads that work for one command: the calling one and, if that is seated, the idle workers.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    seat: Option<&'a Seat<'a>>,
    /// Tells whose loops these are, so that a waiting thread helps only with what it waits for.
    owner: usize,
    hints: Hints,
}

impl<'a> Crew<'a> {
    pub fn new(seat: Option<&'a Seat<'a>>, owner: usize) -> Self {
        Self { seat, owner, hints: Hints::default() }
    }

    pub fn with(self, hints: Hints) -> Self {
        Self { hints, ..self }
    }

    pub fn size(&self) -> usize {
        self.seat.map_or(1, |seat| seat.pool.boards.len())
    }

    /// Calls `body` with spans that cover `0..count` once, from as many seats as pays off.
    ///
    /// Equal loops give each seat the same iterations, unless another runs dry and steals them, so
    /// that data stays in the cache and NUMA node where the last loop left it. `body` must not panic.
    pub fn for_each(&self, work: Loop, body: &(dyn Fn(Range<u64>) + Sync)) {
        let threads = (work.count / work.grain.max(1)).min(self.size() as u64) as usize;
        let Some(&Seat { pool, index, .. }) = self.seat.filter(|_| threads > 1) else {
            return body(0..work.count);
        };
        let (owner, priority) = (self.owner, self.hints.priority);
        let opener = Opener { owner, priority, seat: index, threads, seats: self.size() };
        pool.follow(self.hints);
        pool.boards[index].run(work, body, opener, || {
            pool.wake_workers(threads - 1);
            pool.alert_stand_in(pool.first_seat.0.hosts_asleep.load(Relaxed) > 0);
        });
    }
}

impl Seat<'_> {
    /// Works on a loop that another seat has opened, of the given owner or of any. Says whether there was one.
    pub fn help(&self, owner: Option<usize>) -> bool {
        let (before, after) = self.pool.boards.split_at(self.index);
        let open = || after.iter().chain(before).filter(|board| board.is_open());
        let most_urgent = open().min_by_key(|board| board.rank());
        most_urgent.into_iter().chain(open()).any(|board| board.help(self.index, owner))
    }

    /// Runs one piece of whatever is waiting, and says whether there was any.
    fn work(&self) -> bool {
        // Tasks first: they would otherwise starve behind one stream's endless loops.
        let task = self.pool.tasks.iter().find_map(|(_, waiting)| waiting.try_recv().ok());
        task.map(|task| task.run(self)).is_some() || self.help(None)
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        if self.index == 0 {
            let first = &self.pool.first_seat.0;
            first.taken.store(false, Release);
            // Other application threads found the seat taken, and have left their work to the pool.
            if self.is_hosts && first.hosts_asleep.load(Relaxed) > 0 && self.pool.has_work() {
                self.pool.alert_stand_in(true);
            }
        }
    }
}
