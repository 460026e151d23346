//! Runs of launches that come again go to CUDA as graphs.

use super::fake::{child, gpu};
use super::hardware::on_gpu;
use clutch_tests::cl::*;
use clutch_tests::{Queue, Session, create};

/// The launches of `body` that went to the fake CUDA singly, and those that went in graphs.
pub fn singles_and_graphed(trouble: &str, body: impl FnOnce(Session)) -> (usize, usize) {
    let child = child().env("FAKE_CUDA_SLOW", "1").env("FAKE_CUDA_TROUBLE", trouble);
    let log = child.run(|| body(gpu())).success().stdout;
    let sizes = log.lines().filter_map(|line| line.strip_prefix("graph of "));
    (log.matches("launch ").count(), sizes.map(|size| size.parse::<usize>().unwrap()).sum())
}

/// A loop of six launches whose rounds now and then end early, go on or change an argument.
fn rounds() -> impl Iterator<Item = Vec<i32>> {
    (0..60).map(|round| match round % 10 {
        5 => vec![1, 2, 3],
        7 => vec![1, 2, 3, 4, 5, 6, 7],
        9 => vec![1, 2, 3, round, 5, 6],
        _ => vec![1, 2, 3, 4, 5, 6],
    })
}

/// Gives the number after each round.
fn fold_rounds(mut gpu: Session) -> Vec<i32> {
    let (context, none) = (gpu.context.raw(), std::ptr::null());
    // SAFETY: the queue, which has no profiling, gets one owner.
    gpu.queue = unsafe {
        Queue::from_raw(create(|code| {
            clCreateCommandQueueWithProperties(context, gpu.device, none, code)
        }))
    };
    let source = "kernel void fold(global uint *p, int digit) { *p = *p * 31 + digit; }";
    let (kernel, number) = (gpu.kernel(source, "fold"), gpu.zeros::<i32>(1));
    let launch = |digit: i32| {
        kernel.set_arguments(&[&number, &digit]);
        let (queue, kernel) = (gpu.queue.raw(), kernel.raw());
        let (no_sizes, no_events) = (std::ptr::null(), std::ptr::null_mut());
        // SAFETY: there is one size, and no event.
        clutch_tests::check(unsafe {
            clEnqueueNDRangeKernel(queue, kernel, 1, no_sizes, &1, &1, 0, no_events, no_events)
        });
    };
    let run = |digits: Vec<i32>| {
        digits.into_iter().for_each(launch);
        gpu.read::<i32>(&number)[0]
    };
    rounds().map(run).collect()
}

#[test]
fn a_loop_on_an_ordinary_queue_becomes_a_graph() {
    let (singles, graphed) = singles_and_graphed("", |gpu| drop(fold_rounds(gpu)));
    assert!(singles + graphed == rounds().flatten().count() && graphed > 0, "{singles}, {graphed}");
}

#[test]
fn a_refused_graph_loses_no_launch() {
    let counts = singles_and_graphed("graphs", |gpu| drop(fold_rounds(gpu)));
    assert_eq!(counts, (rounds().flatten().count(), 0));
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn a_loop_that_departs_from_its_graph_is_right() {
    let fold = |sum: &mut i32, digits: Vec<i32>| {
        *sum = digits.into_iter().fold(*sum, |sum, digit| sum.wrapping_mul(31).wrapping_add(digit));
        Some(*sum)
    };
    on_gpu(|gpu| {
        assert!(fold_rounds(Session::on(gpu.device)).into_iter().eq(rounds().scan(0, fold)))
    });
}
