//! The parts of OpenCL C that the compiler lowers itself, on both executors.

use clutch_tests::{Child, Local, Session};

fn on_both_executors(body: impl Fn(&Session)) {
    for executor in ["simd", "fibers"] {
        let child = Child::named(executor).env("CLUTCH_CPU_EXECUTOR", executor);
        child.run(|| body(&Session::cpu())).success();
    }
}

/// Runs `k(global int *out, int one)` as two groups of 32, and checks each work-item's result.
#[track_caller]
fn expect(cpu: &Session, source: &str, options: &str, wanted: impl Fn(i32) -> i32) {
    let kernel = cpu.build(source, &format!("-cl-std=CL3.0 {options}")).kernel("k");
    let out = cpu.zeros::<i32>(64);
    cpu.run(&kernel, &[&out, &1], &[64], Some(&[32]));
    assert_eq!(cpu.read::<i32>(&out), (0..64).map(wanted).collect::<Vec<_>>(), "{source}");
}

#[test]
fn integer_division_never_traps() {
    let source = "kernel void k(global int *out, int one) {
        int id = get_global_id(0), by = id % 4 - one;
        volatile int sink = INT_MIN / by + INT_MIN % by + (uint)id / (one - 1);
        out[id] = by ? 12 / by * 10 + 7 % by + ((int2)(id) / (int2)(0, one)).y : -1;
    }";
    let wanted = |id| [-120 + id, -1, 120 + id, 61 + id][id as usize % 4];
    on_both_executors(|cpu| expect(cpu, source, "", wanted));
}

#[test]
fn generic_pointers_know_their_spaces() {
    let source = "global int far = 3;
    int describe(int *p) { return *p + 10 * !!to_global(p) + 100 * !!to_local(p) + 1000 * !!to_private(p); }
    kernel void k(global int *out, int one) {
        local int near;
        int id = get_global_id(0), own = 1;
        near = 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        int *all[3] = {&own, &near, &far};
        out[id] = describe(all[id * one % 3]) + describe(&near);
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| [1001, 102, 13][id as usize % 3] + 102));
}

#[test]
fn variables_keep_their_values_and_addresses_between_kernels() {
    let source = "constant char word[] = \"abc\";
    global int numbers[3] = {1, 2, 3}, zeroed[1000];
    global struct { float3 scale; global int *second; constant char *text; } links = {(float3)(0, 0, 4), numbers + 1, word + 1};
    kernel void change(void) { static global int calls = 10; *links.second += calls++; zeroed[999]++; }
    kernel void show(global int *out) { out[0] = numbers[1], out[1] = zeroed[999], out[2] = *links.text * links.scale.z; }";
    on_both_executors(|cpu| {
        let (program, out) = (cpu.build(source, "-cl-std=CL2.0"), cpu.zeros::<i32>(3));
        for _ in 0..2 {
            cpu.run(&program.kernel("change"), &[], &[1], None);
        }
        cpu.run(&program.kernel("show"), &[&out], &[1], None);
        assert_eq!(cpu.read::<i32>(&out), [23, 2, 4 * i32::from(b'b')]);
    });
}

#[test]
fn a_work_item_may_wait_for_a_later_one() {
    let source = "kernel void k(global int *out, int one) {
        local atomic_int turn;
        int place = 31 - get_local_id(0);
        atomic_store(&turn, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_load(&turn) != place) {}
        out[get_global_id(0)] = atomic_fetch_add(&turn, one);
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| 31 - id % 32));
}

#[test]
fn sub_groups_of_a_required_size_rejoin_in_each_iteration() {
    let source = "__attribute__((intel_reqd_sub_group_size(8)))
    kernel void k(global int *out, int one) {
        int sum = 0;
        for (int round = 0; round < 3 * one; round++) {
            sum += sub_group_reduce_add(1);
            if (get_sub_group_local_id() < 2) sum += 100 * sub_group_non_uniform_reduce_add(1);
        }
        out[get_global_id(0)] = sum;
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| if id % 8 < 2 { 624 } else { 24 }));
}

#[test]
fn restrict_does_not_carry_a_value_across_a_barrier() {
    let source = "int pass(local int *restrict cells, int at) {
        cells[at] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        cells[at ^ 1] = at;
        barrier(CLK_LOCAL_MEM_FENCE);
        return cells[at];
    }
    kernel void k(global int *restrict out, int one) {
        local int cells[32];
        out[get_global_id(0)] = pass(cells, get_local_id(0));
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| (id % 32) ^ 1));
}

#[test]
fn kernels_and_blocks_can_be_called() {
    let source = "int memcpy(int x) { return x + 1; }
    kernel void inner(global int *out, int by) { out[get_global_id(0)] += memcpy(by); }
    kernel void k(global int *out, int one) {
        int id = get_global_id(0);
        int (^scaled)(int) = ^(int factor) { return id * factor + one; };
        inner(out, scaled(2));
        inner(out, scaled(3));
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| 5 * id + 4));
}

#[test]
fn each_work_item_has_its_own_copy_of_a_structure() {
    let source = "typedef struct { int counts[3]; } triple;
    kernel void k(char step, triple given, local int *unused, global int *out) {
        int id = get_global_id(0);
        given.counts[id % 3] += id * step;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = given.counts[0] + given.counts[1] + given.counts[2];
    }";
    on_both_executors(|cpu| {
        let out = cpu.zeros::<i32>(20);
        cpu.run(&cpu.kernel(source, "k"), &[&-2i8, &[1, 10, 100], &Local(4), &out], &[20], None);
        assert_eq!(cpu.read::<i32>(&out), (0..20).map(|id| 111 - 2 * id).collect::<Vec<_>>());
    });
}

#[test]
fn local_variables_can_start_as_zero() {
    let source = "kernel void k(global int *out, int one) {
        local int counts[40];
        atomic_add(counts + 39, one);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = counts[39];
    }";
    on_both_executors(|cpu| expect(cpu, source, "-cl-zero-init-local-mem-vars", |_| 32));
}

#[test]
fn contraction_follows_the_pragma_and_halves_round_at_each_step() {
    let source = "#pragma OPENCL FP_CONTRACT OFF
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global int *out, int one) {
        float x = 1 + 0x1p-13f * one, y = 1 - 0x1p-13f * one;
        half big = 2048 * one, small = one;
        out[get_global_id(0)] = (x * y - 1 == 0) + (int)(big + small + small);
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |_| 2049));
}

#[test]
fn private_memory_may_exceed_a_thread_s_stack() {
    let source = "kernel void k(global int *out, int one) {
        int large[3 << 20], id = get_global_id(0);
        for (int at = id; at < 3 << 20; at += 1 << 16) large[at * one] = at;
        out[id] = large[id + (47 << 16)] - (47 << 16);
    }";
    on_both_executors(|cpu| expect(cpu, source, "", |id| id));
}

#[test]
fn a_call_tree_that_doubles_at_each_level_compiles() {
    let level =
        |n| format!("int f{n}(int x) {{ return x > 0 ? f{0}(x - 1) + 1 : f{0}(x + 2); }}\n", n - 1);
    let source = "int f0(int x) { return x; }\n".to_owned()
        + &(1..=40).map(level).collect::<String>()
        + "kernel void k(global int *out, int one) { out[get_global_id(0)] = f40(40 + get_global_id(0)); }";
    expect(&Session::cpu(), &source, "", |id| 40 + id);
}

#[test]
fn jumps_into_nested_cycles_keep_their_values() {
    // Each state changes the value, and goes to one of two others by a bit of it.
    let next = |state: i32, bit: bool| (state * 2 + 1 + i32::from(bit)) % 5;
    let state = |n| {
        let (one, other) = (next(n, true), next(n, false));
        format!(
            "s{n}: x = (x * 3 + {n}) % 1009; if (!--fuel) goto end; if (x & 4) goto s{one}; goto s{other};\n"
        )
    };
    let source = format!(
        "kernel void k(global int *out, int one) {{
            int x = get_global_id(0), fuel = one + x % 20;
            switch (x % 4) {{ case 1: goto s1; case 2: goto s2; case 3: goto s3; }}
            {} end: out[get_global_id(0)] = x;
        }}",
        (0..5).map(state).collect::<String>()
    );
    let walk = |id: i32| {
        let step = |(x, state): (i32, i32), _| {
            let x = (x * 3 + state) % 1009;
            (x, next(state, x & 4 != 0))
        };
        (0..=id % 20).fold((id, id % 4), step).0
    };
    on_both_executors(|cpu| expect(cpu, &source, "", walk));
}

#[test]
fn small_constant_powers_keep_signs_and_special_values() {
    let source = "kernel void k(global int *out, int one) {
        float x = (int)get_global_id(0) - 32;
        float2 special = pown((float2)(-0.0f, -INFINITY) * one, (int2)3);
        out[get_global_id(0)] = pow(x, 2) + pow((double)x, 3) + pow((float4)x, (float4)4).w
            + round(pown((float2)x, (int2)(2, 1)).y) + (signbit(special.x) && special.y == -INFINITY);
    }";
    let wanted = |id: i32| (0..=4).map(|exponent| (id - 32).pow(exponent)).sum();
    expect(&Session::cpu(), source, "", wanted);
}
