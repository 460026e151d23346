//! Who last touched each run of shared memory, which shows races.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use clutch_native::mapping::Mapping;
use clutch_protocol::launch::check::{Call, touch};

use super::clock::{Clock, Timeline};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Part of an asynchronous copy.
    Async,
    /// A write of the value that another work-item wrote too, as when each sets one flag.
    Agreed,
    AtomicRead,
}

/// When, by whom and where memory was touched. Zero means never.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp(u64);

impl Stamp {
    pub const WORKERS: usize = 256;
    const LAST_SITE: u64 = 0xfff;

    #[inline(always)]
    fn new(clock: &Clock, call: Call) -> Self {
        let who = (clock.worker as u64) << 10 | call.item();
        let stamp =
            Self(u64::from(clock.now) << 32 | who << 14 | call.site().min(Self::LAST_SITE) << 2);
        stamp.with(if call.kind() & touch::ASYNC != 0 { Kind::Async } else { Kind::Plain })
    }

    fn with(self, kind: Kind) -> Self {
        Self(self.0 & !3 | kind as u64)
    }

    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn worker(self) -> usize {
        (self.0 >> 24) as u8 as usize
    }

    pub fn item(self) -> usize {
        self.0 as usize >> 14 & 0x3ff
    }

    pub fn site(self) -> u64 {
        Some(self.0 >> 2 & Self::LAST_SITE)
            .filter(|&site| site != Self::LAST_SITE)
            .unwrap_or(u64::MAX)
    }

    pub fn kind(self) -> Kind {
        match self.0 & 3 {
            0 => Kind::Plain,
            1 => Kind::Async,
            2 => Kind::Agreed,
            _ => Kind::AtomicRead,
        }
    }
}

/// The three accesses that a granule remembers. Of several unordered reads or atomic accesses it
/// keeps the first, since the later one's work-item may go on to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Written,
    Read,
    Atomic,
}

/// The history of a range of addresses. It takes memory only where it is touched.
pub struct History {
    start: u64,
    length: u64,
    is_global: bool,
    /// Two stamps for each granule, and then the atomic one of each, which few kernels need.
    stamps: Mapping,
}

impl History {
    pub fn new(start: u64, length: u64, is_global: bool) -> io::Result<Self> {
        let stamps = Mapping::sparse(3 * 8 * length as usize)?;
        // Page faults would take most of a long launch's time.
        if length >= 256 << 10 {
            stamps.advise(0..stamps.len(), libc::MADV_HUGEPAGE);
        }
        Ok(Self { start, length, is_global, stamps })
    }

    /// Another group's local memory may be elsewhere.
    pub fn move_to(&mut self, start: u64) {
        self.start = start;
    }

    #[inline(always)]
    fn stamp(&self, granule: u64, slot: Slot) -> &AtomicU64 {
        let index = if slot == Slot::Atomic {
            2 * self.length + granule
        } else {
            2 * granule + slot as u64
        };
        // SAFETY: no granule is shorter than a byte, so the mapping has this word.
        unsafe { &*self.stamps.start().cast::<AtomicU64>().add(index as usize) }
    }

    /// Whether no read of this granule of local memory can race with what it has seen.
    #[inline(always)]
    pub fn is_settled(&self, clock: &Clock, granule: u64, kind: u64) -> bool {
        let is_past = |slot| clock.all_follow(Stamp(self.stamp(granule, slot).load(Acquire)));
        is_past(Slot::Written) && (kind & touch::AMONG_ATOMICS == 0 || is_past(Slot::Atomic))
    }

    /// Records an access within the range, and gives an earlier one that it races with.
    ///
    /// # Safety
    /// `written` is 0, or the address of the bytes that the access is about to write.
    #[inline(always)]
    pub unsafe fn touch(
        &self,
        (clock, timeline): (&Clock, &Timeline),
        call: Call,
        [address, size, written]: [u64; 3],
    ) -> Option<(Slot, Stamp)> {
        let (kind, is_global, now) = (call.kind(), self.is_global, Stamp::new(clock, call));
        let (shift, offset) =
            (kind >> touch::GRANULE_SHIFTS[usize::from(is_global)] & 7, address - self.start);
        // A misaligned write shares granules with its neighbours, which would seem to race.
        if size == 0 || kind & touch::WRITES != 0 && (offset | size) & ((1 << shift) - 1) != 0 {
            return None;
        }
        let mut race = None;
        for granule in offset >> shift..=(offset + size - 1) >> shift {
            let get = |slot| Stamp(self.stamp(granule, slot).load(Acquire));
            let put = |slot, stamp: Stamp| self.stamp(granule, slot).store(stamp.0, Release);
            let is_plain =
                |slot, old| clock.plainly_follows(old, now, is_global, slot == Slot::Read);
            // Closures would stay calls, which take a third of the time.
            macro_rules! unordered {
                ($slot:ident) => {{
                    let is_there = Slot::$slot != Slot::Atomic || kind & touch::AMONG_ATOMICS != 0;
                    let old = if is_there { get(Slot::$slot) } else { Stamp(0) };
                    let is_ordered =
                        || is_plain(Slot::$slot, old) || clock.has_acquired(timeline, old, now);
                    (!old.is_none() && !is_ordered()).then_some((Slot::$slot, old))
                }};
            }
            let last_write = unordered!(Written);
            let sole_write = last_write.filter(|(_, old)| old.kind() != Kind::Agreed);
            let found = match kind & (touch::WRITES | touch::ATOMIC) {
                0 => {
                    if is_plain(Slot::Read, get(Slot::Read)) {
                        put(Slot::Read, now);
                    }
                    sole_write
                        .or(unordered!(Atomic).filter(|(_, old)| old.kind() != Kind::AtomicRead))
                }
                touch::WRITES => {
                    let (last, at) = (get(Slot::Written), (granule << shift) + self.start);
                    let found = last_write.or(unordered!(Read)).or(unordered!(Atomic));
                    // SAFETY: the caller's promise, and the granule is part of the access.
                    let is_same = unsafe {
                        write(
                            kind,
                            written,
                            at - address,
                            at,
                            1 << shift,
                            found.is_some(),
                            is_global,
                        )
                    };
                    let is_agreed = is_same
                        && if is_global { !last.is_none() } else { clock.is_of_this_group(last) };
                    let is_shared =
                        is_agreed && now.kind() == Kind::Plain && !is_plain(Slot::Written, last);
                    put(Slot::Written, if is_shared { now.with(Kind::Agreed) } else { now });
                    found.filter(|(slot, _)| !is_agreed || *slot == Slot::Atomic && !is_shared)
                }
                update => {
                    let (old, updates) = (get(Slot::Atomic), update & touch::WRITES != 0);
                    if is_plain(Slot::Atomic, old) || updates && old.kind() == Kind::AtomicRead {
                        put(Slot::Atomic, if updates { now } else { now.with(Kind::AtomicRead) });
                    }
                    if updates { last_write.or(unordered!(Read)) } else { sole_write }
                }
            };
            race = race.or(found);
        }
        race
    }
}

/// Says whether a granule has the value that is about to be written, if that matters. In global
/// memory it also writes it: another thread that sees the stamp must see the value.
///
/// # Safety
/// `written` is 0 or readable as `kind` says, and `length` bytes at `at` are writable.
#[inline(always)]
unsafe fn write(
    kind: u64,
    written: u64,
    offset: u64,
    at: u64,
    length: usize,
    compares: bool,
    is_global: bool,
) -> bool {
    if written == 0 || !compares && !is_global {
        return false;
    }
    let (mut new, at) = ([0; 16], at as *mut u8);
    if length == 4 && kind & touch::FILLS == 0 && !compares {
        // SAFETY: the caller's promise. The commonest case calls no `memcpy`.
        unsafe {
            at.cast::<u32>().write_unaligned(((written + offset) as *const u32).read_unaligned())
        };
        return false;
    }
    // SAFETY: the caller's promise, and no granule is longer than `new`.
    unsafe {
        match kind & touch::FILLS {
            0 => new.as_mut_ptr().copy_from_nonoverlapping((written + offset) as *const u8, length),
            _ => new.fill(*(written as *const u8)),
        }
        let is_same =
            compares && (0..length).all(|index| at.add(index).read_volatile() == new[index]);
        if is_global {
            at.copy_from_nonoverlapping(new.as_ptr(), length);
        }
        is_same
    }
}
