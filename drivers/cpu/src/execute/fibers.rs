//! The fiber executor: each work-item is a coroutine, which yields wherever it waits for others.

use std::cell::Cell;
use std::ptr;

use clutch_protocol::launch::{CompiledKernel, ItemEntry, WorkItem, Worker};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use crate::check::finding::Report;
use clutch_native::arena::{Stack, Stacks};

/// The coordinates of the `index`th element of a box of `size`, with x running fastest.
pub fn coordinates(index: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [index % x, index / x % y, index / x / y]
}

/// Why a work-item stopped. After a `Pause` it can go on at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Barrier { site: u32 },
    Ballot { site: u32, predicate: bool },
    Shuffle { site: u32, value: u32, from: u32 },
    Pause,
    End,
}

impl Stop {
    fn sub_group_site(self) -> Option<u32> {
        match self {
            Self::Ballot { site, .. } | Self::Shuffle { site, .. } => Some(site),
            _ => None,
        }
    }
}

/// Suspends the work-item, and returns the result of the operation that it waited in.
///
/// # Safety
/// `item` must be the running work-item of a [`FiberGroup`].
pub unsafe fn suspend(item: *const WorkItem, stop: Stop) -> u64 {
    // SAFETY: `FiberGroup::run` put the fiber's yielder there.
    unsafe { &*(*item).driver.cast::<Yielder<u64, Stop>>() }.suspend(stop)
}

pub struct Fiber<'a> {
    /// None for a work-item that ended without ever waiting.
    coroutine: Option<Coroutine<u64, Stop, (), Stack<'a>>>,
    stop: Stop,
}

impl Fiber<'_> {
    fn resume(&mut self, result: u64) {
        self.stop = match self.coroutine.as_mut().map(|it| it.resume(result)) {
            Some(CoroutineResult::Yield(stop)) => stop,
            _ => Stop::End,
        };
    }
}

impl Drop for Fiber<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing on a fiber's stack needs dropping, and kernels cannot be unwound.
        self.coroutine.iter_mut().for_each(|coroutine| unsafe { coroutine.force_reset() });
    }
}

/// Runs work-groups of one size, one after another.
pub struct FiberGroup<'a> {
    pub kernel: &'a CompiledKernel,
    pub entry: ItemEntry,
    pub worker: &'a Worker,
    pub size: [u64; 3],
    pub stacks: &'a Stacks,
    /// The running group's work-items, in linear order.
    pub fibers: Vec<Fiber<'a>>,
}

impl FiberGroup<'_> {
    /// Fails with a description of a barrier that only some work-items reach.
    ///
    /// # Safety
    /// It must be sound to call the entry point with the worker for each work-item of this group.
    pub unsafe fn run(&mut self, group_id: [u64; 3]) -> Result<(), Box<Report>> {
        let Self { entry, worker, size, stacks, .. } = *self;
        // A work-item that ends without waiting leaves its fiber to the next.
        let (count, started) = (size.iter().product(), &Cell::new(0));
        let body = move |yielder: &Yielder<u64, Stop>, _| loop {
            let index = started.replace(started.get() + 1);
            let (local_id, driver) =
                (coordinates(index, size), ptr::from_ref(yielder).cast_mut().cast());
            // SAFETY: the caller's promise.
            unsafe { entry(worker, &WorkItem { local_id, group_id, driver }) };
            if started.get() != index + 1 || started.get() == count {
                break;
            }
        };
        self.fibers.clear();
        for stack in (0..).take_while(|_| started.get() < count) {
            // SAFETY: the fiber is not resumed after this call, and whoever had its stack has ended.
            let coroutine =
                Some(unsafe { Coroutine::with_stack_unchecked(stacks.get(stack), body) });
            let mut fiber = Fiber { coroutine, stop: Stop::Pause };
            fiber.resume(0);
            let ended = || Fiber { coroutine: None, stop: Stop::End };
            self.fibers.resize_with(started.get() as usize - 1, ended);
            self.fibers.push(fiber);
        }

        let sub_group_size = self.kernel.sub_group_size.max(1) as usize;
        let is_held = |fiber: &Fiber| matches!(fiber.stop, Stop::End | Stop::Barrier { .. });
        loop {
            self.fibers.chunks_mut(sub_group_size).for_each(advance_sub_group);
            if !self.fibers.iter().all(is_held) {
                continue;
            }
            let first = self.fibers[0].stop;
            if self.fibers.iter().any(|fiber| fiber.stop != first) {
                return Err(self.describe_divergence(group_id).into());
            }
            if first == Stop::End {
                return Ok(());
            }
            self.fibers.iter_mut().for_each(|fiber| fiber.stop = Stop::Pause);
        }
    }

    fn describe_divergence(&self, [x, y, z]: [u64; 3]) -> Report {
        let site = |number: u32| self.kernel.site(number.into());
        let stops = || self.fibers.iter().map(|fiber| fiber.stop);
        let Some(awaited @ Stop::Barrier { site: barrier }) =
            stops().find(|&stop| stop != Stop::End)
        else {
            unreachable!("the work-items have not all ended");
        };
        let (absent, stop) =
            (0..).zip(stops()).find(|&(_, stop)| stop != awaited).unwrap_or((0, Stop::End));
        let instead = match stop {
            Stop::Barrier { site: at } => format!("waits at another barrier, at {}", site(at)),
            _ => "has returned".into(),
        };
        let [i, j, k] = coordinates(absent, self.size);
        let message = format!(
            "{}: kernel '{}', work-group ({x}, {y}, {z}): divergent barrier: only {} of {} work-items reach it; \
             local work-item ({i}, {j}, {k}) {instead}",
            site(barrier),
            self.kernel.name,
            stops().filter(|&stop| stop == awaited).count(),
            self.fibers.len(),
        );
        let other = if let Stop::Barrier { site: at } = stop { Some(site(at)) } else { None };
        Report {
            kind: "barrier",
            kernel: self.kernel.name.clone(),
            site: site(barrier),
            other,
            message,
            count: 1,
        }
    }
}

/// Runs a sub-group until each work-item has ended, waits at a barrier, or waits for one that pauses.
fn advance_sub_group(fibers: &mut [Fiber]) {
    fibers.iter_mut().filter(|fiber| fiber.stop == Stop::Pause).for_each(|fiber| fiber.resume(0));
    while let Some(site) = fibers.iter().filter_map(|fiber| fiber.stop.sub_group_site()).min()
        && fibers.iter().all(|fiber| fiber.stop != Stop::Pause)
    {
        let is_active = |fiber: &Fiber| fiber.stop.sub_group_site() == Some(site);
        let (mut ballot, mut values) = (0, [0; u64::BITS as usize]);
        for (index, fiber) in fibers.iter().enumerate().filter(|(_, fiber)| is_active(fiber)) {
            match fiber.stop {
                Stop::Ballot { predicate, .. } => ballot |= u64::from(predicate) << index,
                Stop::Shuffle { value, .. } => values[index] = value,
                _ => {}
            }
        }
        for fiber in fibers.iter_mut().filter(|fiber| is_active(fiber)) {
            fiber.resume(match fiber.stop {
                Stop::Shuffle { from, .. } => values[from as usize % values.len()].into(),
                _ => ballot,
            });
        }
    }
}
