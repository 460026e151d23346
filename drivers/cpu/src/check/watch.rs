//! What checked mode keeps while a kernel runs: one part for the launch, and one for each thread.

use std::io;
use std::ops::Range as Span;
use std::sync::{Arc, Mutex};

use clutch_driver_support::index_space::volume;
use clutch_process::lock;
use clutch_protocol::launch::check::{Call, Checks, Extent, Quiet, touch};
use clutch_protocol::launch::{ArgumentKind, CompiledKernel, Range};

use super::clock::{Clock, Timeline};
use super::finding::{Bug, Finding, Other};
use super::fresh::Fresh;
use super::history::{History, Slot, Stamp};
use crate::execute::{Diagnostics, coordinates};

/// Global memory that some arguments reach. Those that overlap share one.
struct Region {
    span: Span<u64>,
    /// If the kernel may write it.
    history: Option<History>,
    fresh: Option<Arc<Fresh>>,
}

pub struct LaunchWatch<'a> {
    pub kernel: &'a CompiledKernel,
    pub diagnostics: &'a Diagnostics<'a>,
    pub extents: Vec<Extent>,
    checks: Checks,
    regions: Vec<Region>,
    timeline: Timeline,
    /// The threads' states that are not in use, and the number that there are.
    idle: Mutex<(Vec<GroupState>, usize)>,
}

struct GroupState {
    clock: Clock,
    history: History,
    /// A byte for each of local memory, with the bits set that are not initialised.
    bits: Vec<u8>,
    /// [`Quiet::times`], with room for a read of a few granules at offset 0.
    quiet_times: Vec<u32>,
}

/// Compiled code passes its address to each call.
#[repr(C)]
pub struct Watch<'a> {
    quiet: Quiet,
    pub launch: &'a LaunchWatch<'a>,
    range: &'a Range,
    local: Span<u64>,
    group: [u64; 3],
    /// The group has written private memory through a pointer that could not be traced.
    pub is_blind: bool,
    state: GroupState,
}

impl<'a> LaunchWatch<'a> {
    /// `addresses` and `extents` are by argument. `variables` is the program's block.
    pub fn new(
        kernel: &'a CompiledKernel,
        checks: Checks,
        diagnostics: &'a Diagnostics<'a>,
        arguments: impl Iterator<Item = (u64, Extent)>,
        variables: Option<Span<u64>>,
    ) -> Self {
        let arguments: Vec<_> = arguments.zip(&kernel.arguments).collect();
        let is_known = |extent: &Extent| extent.size > 0 && *extent != Extent::UNKNOWN;
        let buffers = arguments
            .iter()
            .filter(|((_, extent), slot)| slot.kind == ArgumentKind::Buffer && is_known(extent));
        let buffers = buffers
            .map(|&((at, extent), slot)| (at - extent.before..at + extent.size, slot.written));
        let mut spans: Vec<_> = buffers.chain(variables.map(|span| (span, true))).collect();
        spans.sort_by_key(|(span, _)| span.start);
        spans.dedup_by(|(later, is_written), (span, any_is_written)| {
            let overlaps = later.start < span.end;
            if overlaps {
                (span.end, *any_is_written) =
                    (span.end.max(later.end), *any_is_written || *is_written);
            }
            overlaps
        });
        let region = |(span, is_written): (Span<u64>, bool)| Region {
            history: (is_written && checks.races)
                .then(|| History::new(span.start, span.end - span.start, true).ok())
                .flatten(),
            fresh: Fresh::holding(&span),
            span,
        };
        let mut regions: Vec<_> = spans.into_iter().map(region).collect();
        regions.retain(|region| region.history.is_some() || region.fresh.is_some());
        let extents = arguments.iter().map(|&((address, extent), slot)| {
            let is_watched = slot.kind == ArgumentKind::Local
                || regions.iter().any(|it| it.span.contains(&address));
            Extent { watched: is_watched.into(), ..extent }
        });
        let (extents, timeline) = (extents.collect(), Timeline::new());
        Self { kernel, diagnostics, extents, checks, regions, timeline, idle: Mutex::default() }
    }

    /// Lends a thread its watch, for groups of `range` that have this local memory.
    pub fn on_thread<T>(
        &self,
        range: &Range,
        local: Span<u64>,
        body: impl FnOnce(*mut Watch) -> T,
    ) -> io::Result<T> {
        let length = local.end - local.start;
        let mut state = loop {
            let mut idle = lock(&self.idle);
            match idle.0.pop() {
                Some(state) => break state,
                None if idle.1 < Stamp::WORKERS => {
                    let (mut clock, history) = (Clock::default(), History::new(0, length, false)?);
                    (clock.worker, idle.1) = (idle.1, idle.1 + 1);
                    break GroupState {
                        clock,
                        history,
                        bits: vec![0; length as usize],
                        quiet_times: vec![0; length as usize + 4],
                    };
                }
                None => drop(idle),
            }
            std::thread::yield_now();
        };
        state.history.move_to(local.start);
        let quiet = Quiet { now: 0, times: state.quiet_times.as_mut_ptr() };
        let mut watch =
            Watch { quiet, launch: self, range, local, group: [0; 3], is_blind: false, state };
        let outcome = body(&raw mut watch);
        lock(&self.idle).0.push(watch.state);
        Ok(outcome)
    }
}

impl Watch<'_> {
    pub fn begin_group(&mut self, id: [u64; 3]) {
        let (launch, size) = (self.launch, volume(self.range.local_size) as usize);
        (self.group, self.is_blind) = (id, false);
        self.state.clock.begin_group(&launch.timeline, id, size, launch.kernel.sub_group_size);
        self.quiet.now = self.state.clock.now;
        if launch.checks.uninitialised {
            self.state.bits.fill(0xff);
        }
    }

    /// As [`clutch_protocol::launch::check::TOUCH_SYMBOL`] says.
    ///
    /// # Safety
    /// `written` is 0, or the address of the bytes that the access is about to write.
    #[inline(always)]
    pub unsafe fn touch(
        &mut self,
        call: Call,
        address: u64,
        size: u64,
        offset: u64,
        written: u64,
    ) -> u64 {
        let (kind, holds) =
            (call.kind(), |span: &Span<u64>| span.start <= address && address + size <= span.end);
        let (history, bits) = if holds(&self.local) {
            self.update_quiet(kind, address - self.local.start, size);
            (
                Some(&self.state.history),
                self.state.bits.as_mut_ptr() as u64 + (address - self.local.start),
            )
        } else if let Some(region) = self.launch.regions.iter().find(|region| holds(&region.span)) {
            let is_read = kind & (touch::WRITES | touch::ATOMIC) != touch::WRITES;
            (
                region.history.as_ref(),
                region.fresh.as_ref().map_or(0, |it| it.bits_at(address, size, is_read)),
            )
        } else {
            // Stacks are small, and this call is on the kernel's.
            let is_private = address.abs_diff((&raw const kind).addr() as u64)
                <= self.launch.kernel.stack_size + 4096;
            self.is_blind |= is_private && kind & touch::WRITES != 0;
            return 0;
        };
        if let Some(history) = history.filter(|_| kind & touch::RACES != 0) {
            let clocks = (&self.state.clock, &self.launch.timeline);
            // SAFETY: the caller's promise.
            if let Some(earlier) = unsafe { history.touch(clocks, call, [address, size, written]) }
            {
                self.report_race(call, earlier, offset, size, holds(&self.local));
            }
        }
        bits
    }

    /// Before an access to local memory is recorded.
    #[inline(always)]
    fn update_quiet(&self, kind: u64, offset: u64, size: u64) {
        let (shift, GroupState { clock, history, bits, .. }) =
            (kind >> touch::GRANULE_SHIFTS[0] & 7, &self.state);
        let is_plain_read = kind & (touch::WRITES | touch::ATOMIC | touch::ASYNC) == 0;
        for granule in offset >> shift..(offset + size).div_ceil(1 << shift) {
            let is_initialised =
                || bits[(granule << shift) as usize..].iter().take(1 << shift).all(|&it| it == 0);
            let is_quiet =
                is_plain_read && history.is_settled(clock, granule, kind) && is_initialised();
            // SAFETY: there is a time for each byte.
            unsafe {
                self.quiet.times.add(granule as usize).write(if is_quiet { clock.now } else { 0 })
            };
        }
    }

    pub fn order(&mut self, call: Call, word: u64) {
        let (timeline, item) = (&self.launch.timeline, call.item() as usize);
        if self.state.clock.step(timeline, call.kind(), item, call.site(), word).is_err() {
            self.report(call, Bug::Iteration);
        }
        self.quiet.now = self.state.clock.now;
    }

    #[cold]
    #[inline(never)]
    fn report_race(
        &self,
        call: Call,
        (slot, stamp): (Slot, Stamp),
        offset: u64,
        size: u64,
        is_local: bool,
    ) {
        let clock = &self.state.clock;
        let group = (!clock.is_of_this_group(stamp)).then(|| self.launch.timeline.group_of(stamp));
        if !clock.has_run_out() {
            self.report(
                call,
                Bug::Race { offset, size, is_local, other: Other { slot, stamp, group } },
            );
        }
    }

    pub fn report(&self, call: Call, bug: Bug) {
        let (range, local) = (self.range, coordinates(call.item(), self.range.local_size));
        let global_id = std::array::from_fn(|axis| {
            range.global_offset[axis]
                .wrapping_add(self.group[axis] * range.enqueued_local_size[axis] + local[axis])
        });
        self.launch.diagnostics.found(self.launch.kernel, &Finding { bug, call, global_id });
    }
}
