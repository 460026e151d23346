//! Launches at the limits: of registers, arguments, shapes and memory for `printf`.

use super::fake::{assembled_ptx, child, gpu};
use super::hardware::on_gpu;
use clutch_tests::cl::*;
use clutch_tests::{Context, Local, Queue, Session, check, create, info};
use std::ptr::null;

#[test]
fn the_reported_group_size_needs_no_spills_and_larger_ones_run() {
    let outcome = child().env("FAKE_CUDA_TROUBLE", "registers").run(|| {
        let gpu = gpu();
        let kernel = gpu.kernel("kernel void f() {}", "f");
        let key = CL_KERNEL_WORK_GROUP_SIZE;
        assert_eq!(info!(usize, clGetKernelWorkGroupInfo(kernel.raw(), gpu.device, key)), 256);
        gpu.run(&kernel, &[], &[1024], Some(&[1024]));
    });
    assert!(outcome.success().stdout.contains("of 1024x1x1"));
}

#[test]
fn a_launch_may_have_more_local_memory_than_is_reported() {
    let check_limits = |reported: u64| {
        let gpu = gpu();
        assert_eq!(info!(u64, clGetDeviceInfo(gpu.device, CL_DEVICE_LOCAL_MEM_SIZE)), reported);
        let kernel = gpu.kernel("kernel void f(local int *a) {}", "f");
        gpu.run(&kernel, &[&Local(89 << 10)], &[1], None);
        kernel.set_arguments(&[&Local(90 << 10)]);
        assert_eq!(gpu.enqueue(&kernel, None, &[1], None).err(), Some(CL_OUT_OF_RESOURCES));
    };
    let is_raised = || std::env::var_os("CLUTCH_CUDA_LOCAL_MEMORY").is_some();
    for child in [child(), child().env("CLUTCH_CUDA_LOCAL_MEMORY", "1M")] {
        child.run(|| check_limits(if is_raised() { 89 << 10 } else { 48 << 10 })).success();
    }
}

/// With the other arguments, it is as large as the device allows.
const WORDS: usize = (32764 - 8 - 8 - 1 - 16) / 4;

fn pass_large_arguments(gpu: &Session) -> Vec<u32> {
    let source = format!(
        "typedef struct {{ uint at[{WORDS}]; }} Table;
        kernel void f(uchar small, Table table, local uint *shared, uint4 wide, global uint *out) {{
            shared[get_local_id(0)] = table.at[{WORDS} - 1 - get_global_id(0)];
            out[get_global_id(0)] += shared[get_local_id(0)] + small + wide.w;
        }}"
    );
    let (kernel, out) = (gpu.kernel(&source, "f"), gpu.zeros::<u32>(WORDS));
    for factor in [1, 100] {
        let table: [u32; WORDS] = std::array::from_fn(|index| index as u32 * factor);
        kernel.set_arguments(&[&3u8, &table, &Local(4096), &[0, 0, 0, 40u32], &out]);
        gpu.enqueue(&kernel, None, &[WORDS], None).unwrap();
    }
    gpu.read(&out)
}

/// Each work-item's local id and the depth of its group, in groups of 2 by 3 by 100.
fn run_deep_groups(gpu: &Session, global: [usize; 3]) -> Vec<[u32; 4]> {
    let source = "kernel void f(global uint4 *out) {
        out[get_global_linear_id()] = (uint4)(get_local_id(0), get_local_id(1), get_local_id(2), get_local_size(2));
    }";
    let out = gpu.zeros::<[u32; 4]>(global.iter().product());
    gpu.run(&gpu.build(source, "-cl-std=CL3.0").kernel("f"), &[&out], &global, Some(&[2, 3, 100]));
    gpu.read(&out)
}

#[test]
fn large_arguments_and_deep_groups_keep_to_cudas_limits() {
    let files = assembled_ptx(|gpu| {
        pass_large_arguments(gpu);
        run_deep_groups(gpu, [4, 6, 200]);
        run_deep_groups(gpu, [4, 5, 270]);
    });
    assert!(!files[0].contains(".local"), "each work-item copies the table");
    assert!(files[1].contains(".reqntid 2, 300, 1"));
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn large_arguments_and_deep_groups_give_right_results() {
    on_gpu(|gpu| {
        assert!(
            pass_large_arguments(gpu).into_iter().eq((0..WORDS as u32).rev().map(|i| 101 * i + 86))
        );
        for [x, y, z] in [[4, 6, 200], [4, 5, 270]] {
            for (i, found) in (0u32..).zip(run_deep_groups(gpu, [x, y, z].map(|it| it as usize))) {
                let layer = i / (x * y);
                let depth = (z - layer / 100 * 100).min(100);
                assert_eq!(found, [i % x % 2, i / x % y % 3, layer % 100, depth]);
            }
        }
    });
}

/// The fake GPU has room for the buffers of 31 launches.
#[test]
fn queued_launches_share_a_few_print_buffers() {
    let outcome = child().run(|| {
        let gpu = gpu();
        let kernel = gpu.kernel("kernel void f() { printf(\"hello\"); }", "f");
        let events =
            Vec::from_iter((0..100).map(|_| gpu.enqueue(&kernel, None, &[1], None).unwrap()));
        assert!(events.iter().all(|event| event.wait() == CL_COMPLETE));
    });
    assert_eq!(outcome.success().stdout.matches("launch").count(), 100);
}

/// Each launch reads, through the cache for read-only memory, what other groups of the last one wrote.
fn pass_values_along(gpu: &Session, launches: u32) -> Vec<u32> {
    let source = "kernel void f(global const uint *from, global uint *to) {
        to[get_global_id(0)] = from[(get_global_id(0) + 4099) % get_global_size(0)] + 1;
    }";
    let (kernel, mut buffers) = (gpu.kernel(source, "f"), [(); 2].map(|()| gpu.zeros::<u32>(8192)));
    for _ in 0..launches {
        kernel.set_arguments(&[&buffers[0], &buffers[1]]);
        gpu.enqueue(&kernel, None, &[8192], Some(&[64])).unwrap();
        buffers.swap(0, 1);
    }
    gpu.read(&buffers[0])
}

#[test]
fn a_kernel_loads_nothing_before_a_branch_on_its_wait() {
    let ptx = &assembled_ptx(|gpu| drop(pass_values_along(gpu, 1)))[0];
    let places = ["griddepcontrol.wait", "bra", "ld.global.nc"].map(|text| ptx.find(text).unwrap());
    assert!(places.is_sorted(), "{ptx}");
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn a_launch_that_starts_early_sees_all_that_the_last_one_wrote() {
    on_gpu(|gpu| {
        // A launch that is timed does not start early.
        // SAFETY: the queue and the new reference to the context each get one owner.
        let gpu = &unsafe {
            let (context, device) = (gpu.context.raw(), gpu.device);
            let queue = create(|e| clCreateCommandQueueWithProperties(context, device, null(), e));
            check(clRetainContext(context));
            Session { queue: Queue::from_raw(queue), context: Context::from_raw(context), device }
        };
        // The launches pile up behind this one, and so follow each other as closely as they can.
        let source =
            "kernel void f(volatile global int *p) { for (int i = 0; i < 100000; i++) *p += 1; }";
        let (delay, counter) = (gpu.kernel(source, "f"), gpu.zeros::<i32>(1));
        delay.set_arguments(&[&counter]);
        for _ in 0..50 {
            gpu.enqueue(&delay, None, &[1], None).unwrap();
            assert!(pass_values_along(gpu, 1000) == [1000; 8192]);
        }
    });
}

#[test]
fn min_and_max_are_one_instruction_where_the_sign_of_zero_is_free() {
    let files = assembled_ptx(|gpu| {
        let source = "kernel void f(global float4 *p) { p[0] = min(p[1], max(p[2], p[3].x)); }";
        for options in ["-cl-no-signed-zeros", ""] {
            gpu.run(&gpu.build(source, options).kernel("f"), &[&gpu.zeros::<f32>(16)], &[1], None);
        }
    });
    let count = |ptx: &String| ptx.matches("min.f32").count() + ptx.matches("max.f32").count();
    assert_eq!([count(&files[0]), count(&files[1])], [8, 0]);
}

#[test]
fn a_wait_for_an_event_does_not_last_through_later_launches() {
    let outcome = child().env("FAKE_CUDA_ENDS", "1").run(|| {
        let gpu = gpu();
        let kernel = gpu.kernel("kernel void f() {}", "f");
        let events = [(); 2].map(|()| gpu.enqueue(&kernel, None, &[1], None).unwrap());
        assert_eq!(events[0].wait(), CL_COMPLETE);
        println!("the wait ends");
    });
    let printed = outcome.success().stdout;
    assert_eq!(printed.split_once("the wait").unwrap().0.matches("a kernel ends").count(), 1);
}

#[test]
fn a_branch_that_only_chooses_values_becomes_selects() {
    let source = "kernel void f(global uint *p, uint a, uint b, uint c, uint d) {
        uint4 v = (uint4)(a, b, c, d);
        if (get_global_id(0) & 1) { uint first = a; a = b, b = c, c = d, d = first; }
        vstore4((uint4)(a, b, c, d) + v, get_global_id(0), p);
    }";
    let files = assembled_ptx(|gpu| drop(gpu.build(source, "-cl-nv-verbose")));
    // The one branch is that on the wait for the previous kernel.
    let counts = ["selp.b32", " bra"].map(|text| files[0].matches(text).count());
    assert_eq!(counts, [4, 1], "{}", files[0]);
}

#[test]
fn large_structures_are_cleared_and_copied_in_words() {
    let source = "typedef struct { uint at[65]; } Row;
    kernel void f(global Row *rows, uint index) {
        Row row = {};
        row.at[index] = 1;
        rows[get_global_id(0)] = row;
    }";
    let ptx = &assembled_ptx(|gpu| drop(gpu.build(source, "-cl-nv-verbose")))[0];
    let stores = ptx.lines().filter_map(|line| line.trim().strip_prefix("st.global.b32"));
    let offset = |line: &str| line.split(['+', ']']).nth(1).unwrap().parse().unwrap_or(0);
    let mut offsets: Vec<u32> = stores.map(offset).collect();
    offsets.sort_unstable();
    assert!(offsets.into_iter().eq((0..260).step_by(4)), "{ptx}");
    assert!(!ptx.contains("st.local.b8"), "{ptx}");
}
