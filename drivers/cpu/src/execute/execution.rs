//! Runs one kernel over boxes of an index space: shares its work-groups among threads, and calls its code.

use std::ops::Range as Span;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clutch_driver_api::now;
use clutch_driver_support::index_space::{IndexSpace, volume};
use clutch_protocol::launch::{
    Entry, GroupsEntry, ItemEntry, Order, PlanId, Range, WorkItem, Worker,
};

use super::arguments::ArgumentBlock;
use super::context::Context;
use super::fibers::{FiberGroup, coordinates};
use super::imports::IMPORTS;
use super::slices;
use crate::check::finding::Report;
use crate::check::watch::{LaunchWatch, Watch};
use crate::error::{Result, out_of_resources};
use crate::kernel::code::Code;
use crate::memory::Memory;
use crate::pool::{Loop, Team};
use clutch_native::arch::KernelFloatMode;
use clutch_native::arena::{self, Footprint, Workspace};

/// Picoseconds of work below which other threads would only get in the way.
const BRIEF: u64 = 8_000_000;
/// Picoseconds of work that are worth handing to a thread.
const PIECE: u64 = 3_000_000;
/// Rows of groups that are enough to share work evenly.
const ROWS_PER_THREAD: u64 = 4;
/// The most local and private memory that one thread takes for a work-group.
const LARGEST_FOOTPRINT: usize = 1 << 30;

pub fn is_brief(code: &Code, space: &IndexSpace) -> bool {
    let total = code.cost_per_item().map(|cost| cost.saturating_mul(volume(space.global)));
    code.blocks.is_empty() && total.is_some_and(|total| total < BRIEF)
}

pub struct Execution<'a> {
    pub context: Context<'a>,
    pub arguments: &'a ArgumentBlock,
}

impl Execution<'_> {
    /// Returns the nanoseconds that all threads together spent. Failures go to the diagnostics.
    ///
    /// # Safety
    /// The arguments must suit the code, and the memory that they name must be alive.
    pub unsafe fn run(&self, boxes: impl Iterator<Item = Range>, team: Team) -> u64 {
        let (busy, mut items) = (AtomicU64::new(0), 0u64);
        let (tree, kernel) = (self.context.tree, &self.context.code.compiled);
        let watch = tree.checks.map(|checks| {
            let block = tree.variables.map(|it| it.address() as u64).zip(kernel.variables.as_ref());
            let variables = block.map(|(start, variables)| start..start + variables.size);
            LaunchWatch::new(
                kernel,
                checks,
                &tree.diagnostics,
                self.arguments.reaches(kernel),
                variables,
            )
        });
        for range in boxes {
            items = items.saturating_add(slices::items(&range));
            // SAFETY: the caller's promise.
            if let Err(error) = unsafe { self.run_box(&range, watch.as_ref(), team, &busy) } {
                self.context.tree.diagnostics.fail(error);
            }
        }
        let busy = busy.into_inner();
        self.context.code.record_cost(busy, items);
        busy
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_box(
        &self,
        range: &Range,
        watch: Option<&LaunchWatch>,
        team: Team,
        busy: &AtomicU64,
    ) -> Result<()> {
        let groups = range.group_count.into_iter().try_fold(1, u64::checked_mul);
        let groups =
            groups.ok_or_else(|| out_of_resources("the launch has more than 2^64 work-groups"))?;
        let (code, group_size) = (self.context.code, volume(range.local_size));
        let (kernel, threads) = (&code.compiled, team.size() as u64);
        let footprint = self.footprint(group_size)?;
        let run = |span: Span<u64>| {
            let start = now();
            // SAFETY: the caller's promise; the span is within the box.
            unsafe { self.run_span(range, watch, footprint, span) };
            let spent = now() - start;
            busy.fetch_add(spent, Relaxed);
            spent
        };

        if groups == 1 || threads == 1 {
            run(0..groups);
            return Ok(());
        }
        if kernel.spins && matches!(kernel.entry, Entry::Item { .. }) {
            // A group may wait for an earlier one, so groups start in order, each on a free thread.
            let next = AtomicU64::new(0);
            team.for_each(Loop { count: groups.min(threads), grain: 1 }, &|_| {
                while let group = next.fetch_add(1, Relaxed)
                    && group < groups
                {
                    run(group..group + 1);
                }
            });
            return Ok(());
        }
        let mut per_group = code.cost_per_item().unwrap_or(u64::MAX).saturating_mul(group_size);
        let mut first = 0;
        if per_group.saturating_mul(groups) < BRIEF {
            // Other arguments may make it long this time, so a sample decides.
            first = groups.div_ceil(8);
            let sample = run(0..first).saturating_mul(1000);
            per_group = if sample > BRIEF { sample / first } else { 0 };
        }
        let rest = groups - first;
        let (mut grain, mut bundle) = (PIECE.checked_div(per_group).unwrap_or(rest), 1);
        if let Entry::Groups { width, combines, .. } = kernel.entry {
            if combines {
                grain = grain.max(rest / (2 * threads));
            }
            if let Some(PlanId::Simd { order: Order::Fused(along), .. }) = kernel.plan
                && !kernel.spins
            {
                // Narrow groups fill the lanes only with their neighbours, so they stay together.
                // So do whole rows, if there are enough: memory is fastest in long runs.
                let row = range.group_count[along];
                bundle = match rest / row >= ROWS_PER_THREAD * threads {
                    true => row,
                    false => u64::from(width) / range.local_size[along],
                };
                bundle = bundle.min(rest / threads).max(1);
            }
        }
        let work = Loop { count: rest.div_ceil(bundle), grain: (grain / bundle).max(1) };
        let group_at = |index: u64| first + index.saturating_mul(bundle).min(rest);
        team.for_each(work, &|span| _ = run(group_at(span.start)..group_at(span.end)));
        Ok(())
    }

    fn footprint(&self, group_size: u64) -> Result<Footprint> {
        let (kernel, local) = (&self.context.code.compiled, self.arguments.local_size);
        let switches = matches!(kernel.entry, Entry::Item { switches: true, .. });
        let footprint = Footprint {
            local: local as usize,
            scratch: kernel.scratch_size(group_size).unwrap_or(u64::MAX) as usize,
            stack: kernel.stack_size as usize,
            stacks: if switches { group_size as usize } else { 1 },
        };
        if footprint.total() > LARGEST_FOOTPRINT {
            let (needed, limit) = (footprint.total() >> 20, LARGEST_FOOTPRINT >> 20);
            return Err(out_of_resources(format!(
                "kernel '{}' needs {needed} MiB of private and local memory for a work-group of \
                 {group_size}, above the limit of {limit} MiB",
                kernel.name
            )));
        }
        Ok(footprint)
    }

    /// # Safety
    /// As for `run`, and the span must be within the box.
    unsafe fn run_span(
        &self,
        range: &Range,
        watch: Option<&LaunchWatch>,
        footprint: Footprint,
        span: Span<u64>,
    ) {
        let Context { tree, code, .. } = self.context;
        if tree.diagnostics.has_failed() {
            return;
        }
        // SAFETY: the caller's promise, and the workspace is as large as the code needs.
        let call = |memory: Workspace| unsafe {
            let Some(launch) = watch else { return Ok(self.call(range, memory, None, span)) };
            let local = memory.local as u64..memory.local as u64 + self.arguments.local_size;
            launch.on_thread(range, local, |watch| self.call(range, memory, Some(watch), span))
        };
        let name = &code.compiled.name;
        let reason =
            match catch_unwind(AssertUnwindSafe(|| arena::with_workspace(footprint, call)?)) {
                Ok(Ok(Ok(()))) => return,
                Ok(Ok(Err(divergence))) => return tree.diagnostics.diverged(*divergence),
                Ok(Err(error)) => format!("no memory to run kernel '{name}' in: {error}"),
                Err(_) => format!("internal error while running kernel '{name}'"),
            };
        tree.diagnostics.fail(out_of_resources(reason));
    }

    /// Fails with a description of a barrier that only some work-items reached.
    ///
    /// # Safety
    /// As for `run_span`, and the workspace must be laid out for the kernel's footprint.
    unsafe fn call(
        &self,
        range: &Range,
        memory: Workspace,
        watch: Option<*mut Watch>,
        span: Span<u64>,
    ) -> Result<(), Box<Report>> {
        let Context { tree, code, .. } = &self.context;
        let worker = &Worker {
            arguments: self.arguments.address(),
            range,
            local: memory.local,
            local_size: self.arguments.local_size,
            scratch: watch.map_or(memory.scratch.cast(), |watch| watch.cast()),
            variables: tree.variables.map_or(ptr::null_mut(), Memory::address),
            imports: &IMPORTS,
            default_queue: tree.default_queue,
            // SAFETY: the watch is this thread's.
            extents: watch.map_or(ptr::null(), |watch| unsafe { (*watch).launch }.extents.as_ptr()),
            driver: ptr::from_ref(&self.context).cast_mut().cast(),
        };
        let (kernel, stacks, size) = (&code.compiled, memory.stacks, range.local_size);
        let _mode = KernelFloatMode::enter(kernel.flush_denormals);
        let Entry::Item { switches, .. } = kernel.entry else {
            // SAFETY: the compiler says that the entry point has this type.
            let entry = unsafe { std::mem::transmute::<usize, GroupsEntry>(code.entry) };
            // SAFETY: the caller's promise.
            corosensei::on_stack(stacks.get(0), || unsafe { entry(worker, span.start, span.end) });
            return Ok(());
        };
        // SAFETY: the compiler says that the entry point has this type.
        let entry = unsafe { std::mem::transmute::<usize, ItemEntry>(code.entry) };
        let mut groups = span.map(|index| {
            let within = coordinates(index, range.group_count);
            let id = [0, 1, 2].map(|axis| range.first_group[axis] + within[axis]);
            // SAFETY: the watch is this thread's, and no code is running.
            watch.inspect(|&watch| unsafe { &mut *watch }.begin_group(id));
            id
        });
        if switches {
            let mut fibers = FiberGroup { kernel, entry, worker, size, stacks, fibers: Vec::new() };
            // SAFETY: the caller's promise.
            return groups.try_for_each(|id| unsafe { fibers.run(id) });
        }
        corosensei::on_stack(stacks.get(0), || {
            for group_id in groups {
                let rows = (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| (y, z)));
                for local_id in rows.flat_map(|(y, z)| (0..size[0]).map(move |x| [x, y, z])) {
                    // SAFETY: the caller's promise.
                    unsafe {
                        entry(worker, &WorkItem { local_id, group_id, driver: ptr::null_mut() })
                    };
                }
            }
        });
        Ok(())
    }
}
