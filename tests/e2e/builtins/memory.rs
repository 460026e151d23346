//! Loads and stores, async copies, atomics and pipes.

use std::ptr::null;

use clutch_tests::cl::clCreatePipe;
use clutch_tests::{Memory, Session, create};

#[test]
fn vectors_of_three_touch_three_elements() {
    let cpu = Session::cpu();
    let source = "kernel void f(global int *p, global half *h) {
        vstore3(vload3(0, p + 1) * 10, 1, p + 1);
        vstorea_half3_rtz((float3)(1, 2.0019f, 1e9f), 1, h);
        vstore_half(vload_half(0, h) + vloada_half3(1, h).y, 1, h);
    }";
    let (ints, halves) = (cpu.buffer(&[0, 1, 2, 3, 4, 5, 6, 7]), cpu.buffer(&[0x3c00u16; 8]));
    cpu.run(&cpu.kernel(source, "f"), &[&ints, &halves], &[1], None);
    assert_eq!(cpu.read::<i32>(&ints), [0, 1, 2, 3, 10, 20, 30, 7]);
    let expected = [0x3c00, 0x4200, 0x3c00, 0x3c00, 0x3c00, 0x4000, 0x7bff, 0x3c00];
    assert_eq!(cpu.read::<u16>(&halves), expected);
}

#[test]
fn async_copies_gather_and_scatter() {
    let cpu = Session::cpu();
    let source = "kernel void f(global short2 *in, global short2 *out) {
        local short2 tile[12];
        event_t event = async_work_group_strided_copy(tile, in, 12, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy(out, tile, 12, 0);
        event = async_work_group_copy_2D2D(out, 12, tile, 1, sizeof(short2), 2, 3, 4, 2, event);
        wait_group_events(1, &event);
    }";
    let values: Vec<[i16; 2]> = (0..24).map(|i| [i, -i]).collect();
    let out = cpu.zeros::<[i16; 2]>(18);
    cpu.run(&cpu.kernel(source, "f"), &[&cpu.buffer(&values), &out], &[5], Some(&[5]));
    let expected: Vec<_> = (0..12).chain([1, 2, 5, 6, 9, 10]).map(|i| values[2 * i]).collect();
    assert_eq!(cpu.read::<[i16; 2]>(&out), expected);
}

#[test]
fn atomics_lose_no_update() {
    let cpu = Session::cpu();
    let source =
        "kernel void f(global int *ints, global atomic_ulong *wide, global atomic_float *real) {
        int i = get_global_id(0);
        atomic_inc(ints);
        atomic_min(ints + 1, -i);
        atomic_max((global uint *)ints + 2, (uint)-i);
        for (int seen = 0, guess = -1; seen != guess;)
            guess = seen, seen = atomic_cmpxchg(ints + 3, guess, guess + 2);
        ulong old = atomic_load_explicit(wide, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(wide, &old, old + (1ul << 32))) {}
        atomic_fetch_add_explicit(real, 0.5f, memory_order_relaxed);
        atomic_fetch_max(real + 1, (float)i);
    }";
    let (ints, wide, real) = (cpu.zeros::<i32>(4), cpu.zeros::<u64>(1), cpu.zeros::<f32>(2));
    let kernel = cpu.build(source, "-cl-std=CL3.0").kernel("f");
    cpu.run(&kernel, &[&ints, &wide, &real], &[1000], None);
    assert_eq!(cpu.read::<i32>(&ints), [1000, -999, -1, 2000]);
    assert_eq!(cpu.read::<u64>(&wide), [1000 << 32]);
    assert_eq!(cpu.read::<f32>(&real), [500.0, 999.0]);
}

#[test]
fn half_atomics_leave_their_neighbours_alone() {
    let cpu = Session::cpu();
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void f(global atomic_half *out) {
        local atomic_half least;
        if (get_local_id(0) == 0) atomic_store(&least, 9.0h);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_min(&least, (half)(get_local_id(0) + 2));
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(out + 1, atomic_load(&least));
    }";
    let out = cpu.buffer(&[7u16, 0, 7]);
    cpu.run(&cpu.build(source, "-cl-std=CL3.0").kernel("f"), &[&out], &[64], Some(&[16]));
    assert_eq!(cpu.read::<u16>(&out), [7, 0x5800, 7]);
}

#[test]
fn a_pipe_refuses_when_full_or_empty_and_wraps_around() {
    let cpu = Session::cpu();
    let source = "
    kernel void put(write_only pipe int p, global int *refused) {
        int value = get_global_id(0) + 1;
        reserve_id_t id = work_group_reserve_write_pipe(p, get_local_size(0));
        if (is_valid_reserve_id(id)) {
            write_pipe(p, id, get_local_id(0), &value);
            work_group_commit_write_pipe(p, id);
        } else {
            atomic_inc(refused);
        }
    }
    kernel void take(read_only pipe int p, global int *out) {
        int value;
        if (read_pipe(p, &value) == 0)
            atomic_add(out, value);
        else
            atomic_inc(out + 1);
    }";
    let program = cpu.build(source, "-cl-std=CL2.0");
    // SAFETY: the context is live, and the new pipe gets one owner.
    let pipe = unsafe {
        Memory::from_raw(create(|code| clCreatePipe(cpu.context.raw(), 0, 4, 50, null(), code)))
    };
    for _ in 0..2 {
        let (refused, taken) = (cpu.zeros::<i32>(1), cpu.zeros::<i32>(2));
        for _ in 0..2 {
            cpu.run(&program.kernel("put"), &[&pipe, &refused], &[40], Some(&[20]));
        }
        cpu.run(&program.kernel("take"), &[&pipe, &taken], &[64], None);
        assert_eq!(cpu.read::<i32>(&refused), [40]);
        assert_eq!(cpu.read::<i32>(&taken), [820, 24]);
    }
}
