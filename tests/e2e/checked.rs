//! Checked mode finds seeded bugs at their lines, and says nothing of correct kernels.

use clutch_tests::cl::*;
use clutch_tests::{Child, Local, Memory, Session, create};

/// A kernel's body, whose faulty line ends in `// bug`, and a part of the report on it.
type Bug = (&'static str, &'static str);

/// Each kernel has these parameters and runs as two groups of 32.
const HEAD: &str =
    "(global int *out, global int *input, local int *shared, constant int *table, int zero) {
    int id = get_global_id(0), lid = get_local_id(0);";

const HELPERS: &str = "
constant int PRIMES[4] = {2, 3, 5, 7};
global int totals[8], after_totals[8];
typedef struct { global int *data; int at; } cursor;";

const BOUNDS: &[Bug] = &[
    (
        "out[id + 1] = 1; // bug",
        "(63, 0, 0): out-of-bounds write of 4 bytes at offset 256 of argument 'out', which has 256 bytes",
    ),
    (
        "out[id] = input[id - 1]; // bug",
        "(0, 0, 0): out-of-bounds read of 4 bytes at offset -4 of argument 'input'",
    ),
    (
        "int sum = 0;\nfor (int i = 0; i <= 64; i++)\nsum += input[i]; // bug\nout[id] = sum;",
        "offset 256 of argument 'input'",
    ),
    ("out[id] = vload4(0, input + id).w; // bug", "read of"),
    ("atomic_inc(out + 64); // bug", "write of 4 bytes at offset 256 of argument 'out'"),
    (
        "global int *p = id & 1 ? input : out;\nint value = p[id + 1]; // bug\nif (value == 5) out[0] = 1;",
        "(63, 0, 0): out-of-bounds read of 4 bytes at offset 256 of argument 'input'",
    ),
    ("cursor c = {out, id};\nc.data[c.at * 2] = 1; // bug", "of argument 'out'"),
    (
        "global cursor *all = (global cursor *)out;\ncursor c = {0};\nall[id] = c; // bug",
        "write of 16 bytes",
    ),
    ("out[id] = table[id + 1]; // bug", "of argument 'table'"),
    ("out[id] = PRIMES[id % 5]; // bug", "offset 16 of constant 'PRIMES'"),
    ("totals[id % 9] = after_totals[0]; // bug", "offset 32 of variable 'totals'"),
    (
        "global int *nothing = zero ? out : 0;\nnothing[id] = 1; // bug",
        "through a null or invalid pointer",
    ),
    ("input[id] = 0; // bug", "of argument 'input', which is read-only"),
    (
        "local int tile[32], next[32];\nnext[lid] = 0;\ntile[lid + 1] = id; // bug",
        "offset 128 of local variable 'tile'",
    ),
    ("shared[lid * 2] = id; // bug", "of argument 'shared', which has 128 bytes"),
    (
        "int window[4] = {0};\nwindow[id % 5] = 1; // bug\nout[id] = window[zero];",
        "offset 16 of private variable 'window'",
    ),
    (
        "int pair[2] = {1, 2};\nint *last = pair + 2;\nout[id] = *last; // bug",
        "offset 8 of private variable 'pair'",
    ),
];

const ORDER: &[Bug] = &[
    (
        "shared[lid] = id;\nif (lid) out[id] = shared[lid - 1]; // bug",
        "race: read of 4 bytes at offset 0 of argument 'shared', which local work-item 0 wrote",
    ),
    (
        "local int last;\nlast = id; // bug",
        "race: write of 4 bytes at offset 0 of local variable 'last', which local work-item 0 wrote",
    ),
    (
        "shared[lid] = id;\nbarrier(CLK_LOCAL_MEM_FENCE);\nint next = shared[min(lid + 1, 31)];\nshared[lid] = next; // bug",
        "which local work-item 0 read",
    ),
    (
        "shared[lid] = id;\nbarrier(CLK_GLOBAL_MEM_FENCE);\nout[id] = shared[31 - lid]; // bug",
        "race: read",
    ),
    (
        "shared[lid] = id;\nsub_group_barrier(CLK_LOCAL_MEM_FENCE);\nif (lid == 31) out[id] = shared[0]; // bug",
        "race: read",
    ),
    ("if (lid < 16)\nbarrier(CLK_LOCAL_MEM_FENCE); // bug", "divergent barrier: only 16 of 32"),
    ("for (int i = 0; i < lid; i++)\nbarrier(CLK_LOCAL_MEM_FENCE); // bug", "divergent barrier"),
    (
        "if (lid < 8)\nbarrier(CLK_LOCAL_MEM_FENCE); // bug\nelse\nbarrier(CLK_LOCAL_MEM_FENCE);",
        "waits at another barrier",
    ),
];

const HAPPENS_BEFORE: &[Bug] = &[
    ("shared[lid] = 0;\natomic_inc(shared + lid / 2); // bug", "race: atomic write of 4 bytes"),
    (
        "out[id] = 1;\nbarrier(CLK_LOCAL_MEM_FENCE);\nif (out[id ^ 1] == 7) out[id] = 2; // bug",
        "no global-memory barrier",
    ),
    ("if (lid == 0) out[0] = id + 1; // bug", "with no release and acquire between"),
    ("shared[lid] = id;\nwork_group_any(zero);\nout[id] = shared[31 - lid]; // bug", "race: read"),
    (
        "event_t copy = async_work_group_copy(shared, input, 32, 0);
         barrier(CLK_LOCAL_MEM_FENCE);
         out[id] = shared[lid]; // bug
         wait_group_events(1, &copy);",
        "which the asynchronous copy at",
    ),
    (
        "global atomic_int *lock = (global atomic_int *)out + 1;
         if (lid) return;
         while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_work_group));
         out[0] += 1; // bug
         atomic_store_explicit(lock, 0, memory_order_release, memory_scope_work_group);",
        "race",
    ),
    (
        "for (int i = 0; i < 2; i++)\nif (i == lid % 2)\nbarrier(CLK_LOCAL_MEM_FENCE); // bug",
        "in another iteration",
    ),
];

const VALUES: &[Bug] = &[
    (
        "int sum;\nif (lid) sum = 1;\nout[id] = sum + 1; // bug",
        "written to global memory; it came from private variable 'sum'",
    ),
    (
        "int some[4];\nsome[zero] = 1;\nif (some[1]) out[id] = 1; // bug",
        "decides a branch; it came from private variable 'some'",
    ),
    (
        "int at = shared[lid] & 31;\nout[id] = input[at]; // bug",
        "used in an address; it came from argument 'shared'",
    ),
    (
        "out[id] = (*(global int4 *)(input + 1)).y; // bug",
        "misaligned access at offset 4 of argument 'input'",
    ),
    (
        "int *p;\n{ int inner[2] = {1, 2}; p = inner; }\nout[id] = p[zero]; // bug",
        "'inner', whose life has ended",
    ),
    (
        "int first[1] = {0}, *last = first;
         for (int i = 0; i < 2; i++) { int row[1] = {i};
         out[id] = last[zero]; // bug
         last = row; }",
        "'row', whose life has ended",
    ),
];

const CORRECT: &[&str] = &[
    "local int lock, count;
     if (lid == 0) lock = count = 0;
     barrier(CLK_LOCAL_MEM_FENCE);
     for (bool done = false; !done;)
         if (!atomic_cmpxchg(&lock, 0, 1)) count++, done = true, atomic_xchg(&lock, 0);
     barrier(CLK_LOCAL_MEM_FENCE);
     out[id] = count;",
    "local int4 quads[8];
     if (lid % 4 == 0) quads[lid / 4].x = 32;
     if (lid % 4 == 1) quads[lid / 4].y = 32;
     out[id] = lid % 4 == 0 ? quads[lid / 4].x : 32;",
    "local cursor same;
     cursor own;
     own.data = out, own.at = 32;
     same = own;
     same.data[id] = same.at;",
    "int unset[2], word;
     word = (word & ~255) | 32;
     int dropped = unset[zero] * 3;
     out[id] = zero ? dropped : word & 255;",
    "out[id] = 16;
     barrier(CLK_GLOBAL_MEM_FENCE);
     if (lid == 0 && atomic_fetch_add((global atomic_int *)totals, 1) == 1)
         for (int i = 0; i < 64; i++) out[i] *= 2;",
    "shared[lid] = 1;
     for (int step = 16; step; step /= 2) {
         barrier(CLK_LOCAL_MEM_FENCE);
         if (lid < step) shared[lid] += shared[lid + step];
     }
     barrier(CLK_LOCAL_MEM_FENCE);
     out[id] = shared[0];",
    "local int flag, count;
     flag = 1, count = 0;
     barrier(CLK_LOCAL_MEM_FENCE);
     atomic_add(&count, flag);
     barrier(CLK_LOCAL_MEM_FENCE);
     out[id] = count;",
    "shared[lid] = 32;
     sub_group_barrier(CLK_LOCAL_MEM_FENCE);
     out[id] = shared[lid ^ 1];",
    "local int one[32], other[32];
     local int *ends[2] = {one + 32, other + 32};
     ends[zero][-1 - lid] = 32;
     cursor before = {out - 1, id + 1};
     before.data[before.at] = one[31 - lid];",
    "event_t copy = async_work_group_copy(shared, input, 32, 0);
     wait_group_events(1, &copy);
     out[id] = work_group_reduce_add(1 + shared[31 - lid]);",
];

fn source(bodies: impl Iterator<Item = &'static str>) -> String {
    let kernel = |(index, body)| format!("\nkernel void k{index}{HEAD}\n{body}\n}}");
    HELPERS.to_owned() + &bodies.enumerate().map(kernel).collect::<String>()
}

/// Runs each kernel, and gives what it left in `out` if it completed.
fn run_all(source: &str, count: usize) -> Vec<Option<Vec<i32>>> {
    let cpu = Session::cpu();
    let program = cpu.build(source, "-cl-std=CL3.0 -s bugs.cl");
    let (mut zeros, flags) = ([0i32; 64], CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
    // SAFETY: the array has the stated size, and the new handle gets one owner.
    let input = unsafe {
        let (context, data) = (cpu.context.raw(), zeros.as_mut_ptr().cast());
        Memory::from_raw(create(|code| clCreateBuffer(context, flags, 256, data, code)))
    };
    let run = |index| {
        let (kernel, out) = (program.kernel(&format!("k{index}")), cpu.zeros::<i32>(64));
        kernel.set_arguments(&[&out, &input, &Local(128), &input, &0]);
        let status = cpu.enqueue(&kernel, None, &[64], Some(&[32])).unwrap().wait();
        (status == CL_COMPLETE).then(|| cpu.read(&out))
    };
    (0..count).map(run).collect()
}

fn assert_found(bugs: &'static [Bug]) {
    let source = source(bugs.iter().map(|bug| bug.0));
    let child = Child::named("checked").env("CLUTCH_CHECK", "1");
    let reports = child
        .run(|| assert_eq!(run_all(&source, bugs.len()), vec![None; bugs.len()]))
        .success()
        .stderr;
    let lines = (1..).zip(source.lines()).filter(|line| line.1.ends_with("// bug"));
    for (index, ((line, _), (_, expected))) in lines.zip(bugs).enumerate() {
        let place = format!("bugs.cl:{line}: kernel 'k{index}', ");
        let is_found =
            reports.lines().any(|report| report.contains(&place) && report.contains(expected));
        assert!(is_found, "no report has {place:?} and {expected:?}:\n{reports}");
    }
}

#[test]
fn accesses_outside_their_objects_are_found() {
    assert_found(BOUNDS);
}

#[test]
fn races_and_divergent_barriers_are_found() {
    assert_found(ORDER);
}

#[test]
fn races_are_judged_by_what_happens_before_what() {
    assert_found(HAPPENS_BEFORE);
}

#[test]
fn uninitialised_values_misalignment_and_ended_variables_are_found() {
    assert_found(VALUES);
}

#[test]
fn a_new_buffer_is_uninitialised_until_anyone_writes_it() {
    let body = |expected| {
        let cpu = Session::cpu();
        let copy =
            cpu.kernel("kernel void f(global int *to, global int *from) { *to = *from; }", "f");
        // SAFETY: there is no host pointer, and the new handle gets one owner.
        let new = || unsafe {
            Memory::from_raw(create(|code| {
                clCreateBuffer(cpu.context.raw(), 0, 256, std::ptr::null_mut(), code)
            }))
        };
        let [first, second, third] = [(); 3].map(|()| new());
        let status = |to: &Memory, from: &Memory| {
            copy.set_arguments(&[to, from]);
            cpu.enqueue(&copy, None, &[1], None).unwrap().wait()
        };
        assert_eq!(status(&third, &first), expected);
        cpu.write(&first, &[7]);
        assert_eq!([status(&second, &first), status(&third, &second)], [CL_COMPLETE; 2]);
    };
    let child = |name| Child::named(name).env("CLUTCH_CHECK", "1");
    child("all").run(|| body(CL_OUT_OF_RESOURCES)).success();
    let stderr =
        child("going").env("CLUTCH_KEEP_GOING", "1").run(|| body(CL_COMPLETE)).success().stderr;
    child("some").env("CLUTCH_CHECKS", "races, alignment").run(|| body(CL_COMPLETE)).success();
    assert!(stderr.contains("it came from argument 'from'"), "{stderr}");
}

#[test]
fn a_python_run_ends_with_a_summary_and_fails_if_asked() {
    const PROGRAM: &str = "import pyopencl as cl
c = cl.create_some_context(False); q = cl.CommandQueue(c)
f = cl.Program(c, 'kernel void f(global int *p) { p[get_global_id(0) + 1] = 1; }').build().f
for _ in range(3):
    try: f(q, (4,), None, cl.Buffer(c, 0, 16)).wait()
    except cl.Error: pass";
    let dir = clutch_tests::scratch_dir();
    let report = dir.path().join("report.json");
    for (flags, code) in [(&[][..], 0), (&["--fail-on-findings"], 1)] {
        let mut clutch = clutch_tests::command(clutch_tests::artifact("clutch"));
        clutch
            .args(["run", "--check", "--report"])
            .arg(&report)
            .args(flags)
            .env("PYOPENCL_NO_CACHE", "1");
        let outcome = clutch_tests::run(clutch.arg(clutch_tests::python()).args(["-c", PROGRAM]));
        assert_eq!(
            (outcome.status.code(), outcome.stderr.matches("out-of-bounds write").count()),
            (Some(code), 1),
            "{outcome:#?}"
        );
        assert!(outcome.stderr.ends_with("findings of the checks: 1\n"), "{outcome:#?}");
        let json: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&report).unwrap()).unwrap();
        let finding = &json["findings"][0];
        assert_eq!(
            (&finding["kind"], &finding["line"], &finding["count"]),
            (&"out-of-bounds".into(), &1.into(), &3.into())
        );
    }
}

#[test]
fn correct_kernels_give_no_report() {
    let (source, count) = (source(CORRECT.iter().copied()), CORRECT.len());
    let child = Child::named("checked").env("CLUTCH_CHECK", "1");
    let outcome =
        child.run(|| assert_eq!(run_all(&source, count), vec![Some(vec![32; 64]); count]));
    assert_eq!(outcome.success().stderr, "");
}
