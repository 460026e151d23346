//! Many commands and builds from many threads, with right results and flat memory.
//!
//! The full run is `cargo test --release --test e2e soak -- --ignored --nocapture`.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clutch_tests::cl::*;
use clutch_tests::*;

const THREADS: usize = 8;
/// Memory is measured between phases, when no thread is in the middle of a round.
const PHASES: usize = 10;
const ITEMS: usize = 64;
/// A round has this many links of four commands, and four more commands.
const LINKS: usize = 24;
const ROUND_COMMANDS: usize = 4 * LINKS + 4;

/// `NUMBER` makes each build new to the cache.
const SOURCE: &str = "
    kernel void add(global uint *to, global const uint *from, global uint *launches) {
        size_t i = get_global_id(0);
        to[i] += from[i] + NUMBER;
        if (i == 0) atomic_inc(launches);
    }";

static CALLBACKS: AtomicU64 = AtomicU64::new(0);

extern "C" fn count(_: cl_event, status: cl_int, _: *mut c_void) {
    CALLBACKS.fetch_add((status == CL_COMPLETE).into(), Relaxed);
}

struct Worker<'a> {
    cpu: &'a Session,
    /// One in order that all threads share, and two of its own: in order, and not.
    queues: [cl_command_queue; 3],
    launches: &'a Memory,
}

impl Worker<'_> {
    /// A chain of commands that hops between queues, on buffers that live only for it.
    fn round(&self, kernel: &Kernel, number: u32, seed: u32) {
        let [sum, term, copy] = [(); 3].map(|()| self.cpu.zeros::<u32>(ITEMS));
        let (bytes, mut found) = (4 * ITEMS, [0u32; ITEMS]);
        kernel.set_arguments(&[&sum, &copy, self.launches]);
        // SAFETY: all buffers have `bytes` bytes, `found` outlives its read, and each event gets one owner.
        unsafe {
            let gate =
                Event::from_raw(create(|code| clCreateUserEvent(self.cpu.context.raw(), code)));
            let (mut last, mut hop) = (gate.raw(), seed as usize);
            check(clRetainEvent(last));
            macro_rules! then {
                ($function:ident($($argument:expr),*)) => {{
                    let before = Event::from_raw(last);
                    hop += 1;
                    check($function(self.queues[hop / 5 % 3], $($argument,)* 1, &before.raw(), &mut last));
                    last
                }};
            }
            for link in 0..LINKS as u32 {
                let pattern = seed + link;
                then!(clEnqueueFillBuffer(term.raw(), (&raw const pattern).cast(), 4, 0, bytes));
                then!(clEnqueueCopyBuffer(term.raw(), copy.raw(), 0, 0, bytes));
                then!(clEnqueueNDRangeKernel(kernel.raw(), 1, null(), &ITEMS, null()));
                then!(clEnqueueMarkerWithWaitList());
                if link == seed % LINKS as u32 {
                    check(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
                }
            }
            check(clSetEventCallback(
                then!(clEnqueueMarkerWithWaitList()),
                CL_COMPLETE,
                Some(count),
                null_mut(),
            ));
            then!(clEnqueueMigrateMemObjects(1, &sum.raw(), 0));
            then!(clEnqueueCopyBuffer(sum.raw(), copy.raw(), 0, 0, bytes));
            then!(clEnqueueReadBuffer(copy.raw(), CL_FALSE, 0, bytes, found.as_mut_ptr().cast()));
            drop((sum, term, copy));
            self.queues.iter().for_each(|&queue| check(clFlush(queue)));
            assert_eq!(Event::from_raw(last).wait(), CL_COMPLETE);
        }
        assert_eq!(found, [(0..LINKS as u32).map(|link| seed + link + number).sum::<u32>(); ITEMS]);
    }
}

/// What the process has allocated and touched, without the pages of files.
fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// ThreadSanitizer is slow, and its own records grow.
fn is_sanitised() -> bool {
    std::env::var_os("TSAN_OPTIONS").is_some()
}

fn soak(commands: usize, builds: usize) {
    let cpu = Session::cpu();
    let launches = cpu.zeros::<u32>(1);
    let rounds = commands.div_ceil(ROUND_COMMANDS * THREADS * PHASES);
    let rounds_per_build = (rounds * PHASES * THREADS / builds).max(1);
    let meeting = Barrier::new(THREADS);
    let work = |thread: usize| {
        // SAFETY: the list ends with 0, and the queue gets one owner.
        let queue = |properties| unsafe {
            let list = [CL_QUEUE_PROPERTIES.into(), properties, 0];
            Queue::from_raw(create(|code| {
                clCreateCommandQueueWithProperties(
                    cpu.context.raw(),
                    cpu.device,
                    list.as_ptr(),
                    code,
                )
            }))
        };
        let own = [queue(0), queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)];
        let worker = Worker {
            cpu: &cpu,
            queues: [cpu.queue.raw(), own[0].raw(), own[1].raw()],
            launches: &launches,
        };
        let (mut built, mut sizes) = (None, Vec::new());
        for round in 0..rounds * PHASES {
            let seed = (round * THREADS + thread) as u32;
            built.take_if(|_| round % rounds_per_build == 0);
            let (kernel, number) = built.get_or_insert_with(|| {
                (cpu.build(SOURCE, &format!("-DNUMBER={seed}")).kernel("add"), seed)
            });
            // A thread that panicked would leave the others waiting for it.
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                worker.round(kernel, *number, seed)
            }));
            outcome.unwrap_or_else(|_| std::process::exit(1));
            if (round + 1) % rounds == 0 {
                meeting.wait();
                sizes.push(resident_kib());
                meeting.wait();
            }
        }
        sizes
    };
    let sizes = std::thread::scope(|scope| {
        (1..THREADS).for_each(|thread| _ = scope.spawn(move || work(thread)));
        work(0)
    });
    let total = rounds * PHASES * THREADS;
    assert_eq!(cpu.read::<u32>(&launches), [(total * LINKS) as u32]);
    while CALLBACKS.load(Relaxed) < total as u64 {
        std::thread::yield_now();
    }
    println!(
        "{} commands, {} builds; KiB resident: {sizes:?}",
        total * ROUND_COMMANDS,
        THREADS * (rounds * PHASES).div_ceil(rounds_per_build)
    );
    // The allocator takes a while to reach its working size.
    assert!(sizes[PHASES - 1] <= sizes[2] + 2048 || is_sanitised(), "memory grows");
}

#[test]
fn a_short_soak_ends_right_with_flat_memory() {
    in_child(&[], || soak(if is_sanitised() { 8000 } else { 80_000 }, 16));
}

#[test]
#[ignore = "it takes minutes"]
fn ten_million_commands_and_two_thousand_builds() {
    soak(10_000_000, 2000);
}
