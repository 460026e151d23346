//! Atomics that order other accesses.

use super::fake::assembled_ptx;
use super::hardware::on_gpu;
use clutch_tests::Session;

/// Each group counts under a lock, with plain accesses that a cache could otherwise serve.
fn count_under_lock(gpu: &Session, order: &str) -> i32 {
    let source = format!(
        "kernel void f(global atomic_int *lock, global int *count) {{
            for (int round = 0; round < 20; round++) {{
                while (atomic_exchange_explicit(lock, 1, memory_order_{order}, memory_scope_device));
                ++*count;
                atomic_fetch_sub_explicit(lock, 1, memory_order_{order}, memory_scope_device);
            }}
        }}"
    );
    let (kernel, count) = (gpu.build(&source, "-cl-std=CL3.0").kernel("f"), gpu.zeros::<i32>(1));
    gpu.run(&kernel, &[&gpu.zeros::<i32>(1), &count], &[256], Some(&[1]));
    gpu.read(&count)[0]
}

#[test]
fn only_an_ordered_update_has_fences() {
    let orders = ["relaxed", "acq_rel", "seq_cst"];
    let files =
        assembled_ptx(|gpu| orders.into_iter().for_each(|it| _ = count_under_lock(gpu, it)));
    let fences = |ptx: &String| ["fence.acq_rel.gpu", "fence.sc.gpu"].map(|it| ptx.contains(it));
    assert_eq!(Vec::from_iter(files.iter().map(fences)), [[false; 2], [true, false], [true; 2]]);
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn a_lock_of_ordered_updates_excludes() {
    on_gpu(|gpu| assert_eq!(["acq_rel", "seq_cst"].map(|it| count_under_lock(gpu, it)), [5120; 2]));
}
