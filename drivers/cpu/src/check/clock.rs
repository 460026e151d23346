//! Says whether one access happens before another, as the memory model has it.
//!
//! A launch has one counter. It ticks where a group starts, and at each barrier and release, and an
//! access has the time of its thread's last tick. An acquire learns the time of the last release at
//! its address, its *horizon*. An access happens before it if it is older than the horizon, and its
//! maker has released since. Beside vector clocks this can only add order, so it raises no false alarm.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use clutch_process::lock;
use clutch_protocol::launch::check::order;

use super::history::{Kind, Stamp};

/// Addresses share so many horizons. Two that collide only add order.
const HORIZONS: usize = 1 << 12;

/// What all threads of a launch share.
pub struct Timeline {
    ticks: AtomicU64,
    horizons: Box<[AtomicU32]>,
    /// By worker, in the order in which it ran them.
    groups: Box<[Mutex<Vec<Group>>]>,
}

struct Group {
    start: u32,
    id: [u64; 3],
    /// All that its work-items did before this time has been released.
    released: u32,
    /// The same for each work-item. Empty until one releases.
    items: Vec<u32>,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            ticks: AtomicU64::new(1),
            horizons: (0..HORIZONS).map(|_| AtomicU32::new(0)).collect(),
            groups: (0..Stamp::WORKERS).map(|_| Mutex::default()).collect(),
        }
    }

    fn horizon(&self, address: u64) -> &AtomicU32 {
        &self.horizons
            [(address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - HORIZONS.ilog2())) as usize]
    }

    fn with_group<T>(&self, stamp: Stamp, read: impl FnOnce(&Group) -> T) -> T {
        let groups = lock(&self.groups[stamp.worker()]);
        read(&groups[groups.partition_point(|it| it.start <= stamp.time()).saturating_sub(1)])
    }

    pub fn group_of(&self, stamp: Stamp) -> [u64; 3] {
        self.with_group(stamp, |group| group.id)
    }
}

#[derive(Clone, Copy, Default)]
struct Item {
    horizon: u32,
    /// The horizon that an acquiring fence would give it.
    observed: u32,
    has_fenced: bool,
    /// The barriers that its sub-group had passed when it came to the last.
    arrival: u32,
}

#[derive(Clone, Copy, Default)]
struct SubGroup {
    barriers: u32,
    fenced: u32,
    horizon: u32,
}

/// The times of the running group. Each is that of the last barrier of some kind.
#[derive(Default)]
pub struct Clock {
    pub worker: usize,
    pub now: u32,
    start: u32,
    /// With a fence for local memory, for global memory, and for either.
    fenced: [u32; 3],
    /// That waited for asynchronous copies.
    waited: u32,
    horizon: u32,
    /// The work-items that wait at a barrier, and the most that they have observed.
    arrived: (usize, u32),
    /// The site and the iterations of the first of them.
    awaited: (u64, u64),
    items: Vec<Item>,
    sub_groups: Vec<SubGroup>,
    sub_group_shift: u32,
}

impl Clock {
    pub fn begin_group(
        &mut self,
        timeline: &Timeline,
        id: [u64; 3],
        size: usize,
        sub_group_size: u32,
    ) {
        let (worker, mut items, mut sub_groups) =
            (self.worker, std::mem::take(&mut self.items), std::mem::take(&mut self.sub_groups));
        items.clear();
        items.resize(size, Item::default());
        sub_groups.clear();
        sub_groups.resize(size.div_ceil(sub_group_size as usize), SubGroup::default());
        *self = Self {
            worker,
            items,
            sub_groups,
            sub_group_shift: sub_group_size.ilog2(),
            ..Self::default()
        };
        self.start = self.tick(timeline);
        lock(&timeline.groups[worker]).push(Group {
            start: self.start,
            id,
            released: 0,
            items: Vec::new(),
        });
    }

    fn tick(&mut self, timeline: &Timeline) -> u32 {
        self.now = timeline.ticks.fetch_add(1, Relaxed).try_into().unwrap_or(u32::MAX);
        self.now
    }

    /// After four billion ticks, nothing more can be told.
    pub fn has_run_out(&self) -> bool {
        self.now == u32::MAX
    }

    #[inline]
    pub fn is_of_this_group(&self, stamp: Stamp) -> bool {
        stamp.worker() == self.worker && stamp.time() >= self.start
    }

    /// Whether barriers or the program's order put `old`, which may be none, before `now`.
    ///
    /// Any barrier orders a read before a later write: the read has had its value by then. Local
    /// memory starts anew in each group.
    #[inline(always)]
    pub fn plainly_follows(
        &self,
        old: Stamp,
        now: Stamp,
        is_global: bool,
        old_is_read: bool,
    ) -> bool {
        if !self.is_of_this_group(old) {
            return !is_global || old.is_none();
        }
        if old.kind() == Kind::Async {
            return old.time() < self.waited;
        }
        if old.time() < self.fenced[if old_is_read { 2 } else { is_global.into() }] {
            return true;
        }
        // Any work-item may do any part of a copy.
        if now.kind() == Kind::Async {
            return self.items.len() == 1;
        }
        let sub_group = now.item() >> self.sub_group_shift;
        old.item() == now.item()
            || old.item() >> self.sub_group_shift == sub_group
                && old.time() < self.sub_groups[sub_group].fenced
    }

    /// Whether a write to local memory, which may be none, happens before all that the group does now.
    #[inline]
    pub fn all_follow(&self, old: Stamp) -> bool {
        let passed = if old.kind() == Kind::Async { self.waited } else { self.fenced[0] };
        !self.is_of_this_group(old) || old.time() < passed
    }

    /// Whether releases and acquires put `old` before `now`.
    #[cold]
    pub fn has_acquired(&self, timeline: &Timeline, old: Stamp, now: Stamp) -> bool {
        let sub_group = &self.sub_groups[now.item() >> self.sub_group_shift];
        let horizon = self.horizon.max(sub_group.horizon).max(self.items[now.item()].horizon);
        let released =
            |group: &Group| group.released.max(group.items.get(old.item()).copied().unwrap_or(0));
        old.time() < horizon && old.time() < timeline.with_group(old, released)
    }

    /// Records a step of [`order`]. Fails at a barrier that another work-item waits at in another
    /// iteration.
    pub fn step(
        &mut self,
        timeline: &Timeline,
        kind: u64,
        item: usize,
        site: u64,
        word: u64,
    ) -> Result<(), ()> {
        let (own, sub_group) = (self.items[item], item >> self.sub_group_shift);
        let known = own.horizon.max(own.observed);
        let in_group = timeline.horizon(word ^ u64::from(self.start) << 40);
        let horizons = [in_group, timeline.horizon(word)];
        let horizons = &horizons[..if kind & order::IN_GROUP != 0 { 1 } else { 2 }];
        match kind & order::STEP {
            order::BARRIER => return self.arrive(timeline, kind, (site, word), known),
            order::ENTER_SUB_GROUP_BARRIER => {
                let sub_group = &mut self.sub_groups[sub_group];
                (self.items[item].arrival, sub_group.horizon) =
                    (sub_group.barriers, sub_group.horizon.max(known));
            }
            order::LEAVE_SUB_GROUP_BARRIER
                if own.arrival == self.sub_groups[sub_group].barriers =>
            {
                self.sub_groups[sub_group].barriers += 1;
                self.sub_groups[sub_group].fenced = self.tick(timeline);
            }
            order::FENCE => {
                if kind & order::ACQUIRES != 0 {
                    self.items[item].horizon = known;
                }
                if kind & order::RELEASES != 0 {
                    self.items[item].has_fenced = true;
                    self.release(timeline, Some(item));
                }
            }
            order::PUBLISH => {
                let follows_barrier = kind & order::LEGACY != 0 && self.fenced[1] != 0;
                if kind & order::RELEASES != 0 || follows_barrier {
                    self.release(timeline, (kind & order::RELEASES != 0).then_some(item));
                } else if !own.has_fenced {
                    return Ok(());
                }
                horizons.iter().for_each(|horizon| _ = horizon.fetch_max(self.now, AcqRel));
            }
            order::OBSERVE => {
                let own = &mut self.items[item];
                own.observed =
                    horizons.iter().fold(own.observed, |most, it| most.max(it.load(Acquire)));
                if kind & order::ACQUIRES != 0 {
                    own.horizon = own.horizon.max(own.observed);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn arrive(
        &mut self,
        timeline: &Timeline,
        kind: u64,
        place: (u64, u64),
        known: u32,
    ) -> Result<(), ()> {
        if self.arrived.0 == 0 {
            self.awaited = place;
        }
        self.arrived = (self.arrived.0 + 1, self.arrived.1.max(known));
        if self.arrived.0 == self.items.len() {
            let (observed, now) = (std::mem::take(&mut self.arrived).1, self.tick(timeline));
            let fences = [order::LOCAL, order::GLOBAL, order::LOCAL | order::GLOBAL];
            for (time, _) in self.fenced.iter_mut().zip(fences).filter(|(_, bits)| kind & bits != 0)
            {
                (*time, self.horizon) = (now, self.horizon.max(observed));
            }
            self.waited = if kind & order::COPIES != 0 { now } else { self.waited };
        }
        // Two different barriers are the fibers' to report.
        if self.awaited.0 == place.0 && self.awaited.1 != place.1 { Err(()) } else { Ok(()) }
    }

    /// Releases all that happened before the last barrier, and all that happens before `item`.
    fn release(&mut self, timeline: &Timeline, item: Option<usize>) {
        let now = item.map_or(0, |_| self.tick(timeline));
        let mut groups = lock(&timeline.groups[self.worker]);
        let Some(group) = groups.last_mut() else { return };
        group.released = self.fenced[2].max(self.waited);
        let Some(item) = item else { return };
        group.items.resize(self.items.len(), 0);
        let (sub_group, lanes) = (item >> self.sub_group_shift, 1 << self.sub_group_shift);
        if let fenced @ 1.. = self.sub_groups[sub_group].fenced {
            group
                .items
                .iter_mut()
                .skip(sub_group * lanes)
                .take(lanes)
                .for_each(|it| *it = fenced.max(*it));
        }
        group.items[item] = now;
    }
}
