//! Bit operations that the NVPTX back end rewrites: networks of gates, small switches and negations.

use super::fake::assembled_ptx;
use super::hardware::on_gpu;
use clutch_tests::Session;
use rand::{Rng, SeedableRng, rngs::SmallRng};

const INPUTS: usize = 8;
const GATES: usize = 300;

/// Runs a random network of gates, and gives its last signals beside the host's.
fn run_network(gpu: &Session, seed: u64) -> [Vec<u32>; 2] {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut values: Vec<u32> = (0..INPUTS).map(|_| random.random()).collect();
    let words = gpu.buffer(&values);
    let mut body = String::from_iter((0..INPUTS).map(|i| format!("uint s{i} = words[{i}];\n")));
    for gate in INPUTS..INPUTS + GATES {
        // Each gate takes in an input or its neighbour, so that none is dead or constant.
        let (a, b) = (gate - 1, random.random_range(gate.saturating_sub(12)..gate - 1));
        let (x, y, mask) = (values[a], values[b], random.random::<u32>());
        let (text, value) = match random.random_range(0..6) {
            0 => (format!("(s{a} & s{b}) ^ s{}", gate % INPUTS), x & y ^ values[gate % INPUTS]),
            1 => (format!("s{a} | ~s{b}"), x | !y),
            2 => (format!("s{a} ^ {mask}u"), x ^ mask),
            3 => (format!("~(s{a} & s{b})"), !(x & y)),
            _ => (format!("s{a} ^ s{b}"), x ^ y),
        };
        body += &format!("uint s{gate} = {text};\n");
        values.push(value);
    }
    body.extend((0..INPUTS).map(|i| format!("words[{i}] = s{};\n", GATES + i)));
    let kernel = gpu.kernel(&format!("kernel void f(global uint *words) {{ {body} }}"), "f");
    gpu.run(&kernel, &[&words], &[1], None);
    [gpu.read(&words), values.split_off(GATES)]
}

const SWITCHES: &str = "
    uint align(uint high, uint low, uint bytes) {
        switch (bytes & 3) {
        case 0: return high;
        case 1: return high << 8 | low >> 24;
        case 2: return high << 16 | low >> 16;
        default: return high << 24 | low >> 8;
        }
    }
    uint uneven(uint x, uint how) {
        switch (how) {
        case 1: return x << 8;
        case 2: return x << 16;
        case 3: return x << 20;
        default: return x + 1;
        }
    }
    kernel void f(global uint4 *at) {
        uint i = get_global_id(0);
        uint4 v = at[i];
        at[i] = (uint4)(align(v.x, v.y, i), align(v.x, 0, i), align(0, v.y, i), uneven(v.x, i));
    }";

fn run_switches(gpu: &Session) -> Vec<u32> {
    let words = gpu.buffer(&[0x1122_3344u32, 0x5566_7788, 0, 0].repeat(4));
    gpu.run(&gpu.kernel(SWITCHES, "f"), &[&words], &[4], None);
    gpu.read(&words)
}

/// The assembler reads the argument again after the loop, and would then negate it in the shift.
fn halve_a_negation(gpu: &Session) -> i32 {
    let source = "kernel void f(global int4 *counts, global int *out, uint n) {
        int4 count = 1;
        ulong k = 0;
        do count = as_int4(as_uint4(count) + 1); while (++k <= n);
        counts[get_global_id(0)] = count;
        out[get_global_id(0) + (n & 3UL)] = 1 + ((int)-n >> 1);
    }";
    let (counts, out) = (gpu.zeros::<i32>(4), gpu.zeros::<i32>(2));
    gpu.run(&gpu.kernel(source, "f"), &[&counts, &out, &5u32], &[1], None);
    gpu.read(&out)[1]
}

#[test]
fn no_negation_is_shifted() {
    assert!(!assembled_ptx(|gpu| _ = halve_a_negation(gpu))[0].contains("neg.s32"));
}

#[test]
fn gates_become_tables_and_switches_become_arithmetic() {
    let files = assembled_ptx(|gpu| drop((run_network(gpu, 0), run_switches(gpu))));
    assert!(files[0].contains("lop3.b32") && !files[0].contains("xor.b32"), "{}", files[0]);
    assert!(files[1].contains("shf.l") && !files[1].contains("brx"), "{}", files[1]);
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn rewritten_logic_agrees_with_the_host() {
    on_gpu(|gpu| {
        for seed in 0..40 {
            let [found, expected] = run_network(gpu, seed);
            assert_eq!(found, expected, "seed {seed}");
        }
        let expected = [
            [0x1122_3344, 0x1122_3344, 0, 0x1122_3345],
            [0x2233_4455, 0x2233_4400, 0x55, 0x2233_4400],
            [0x3344_5566, 0x3344_0000, 0x5566, 0x3344_0000],
            [0x4455_6677, 0x4400_0000, 0x55_6677, 0x3440_0000],
        ];
        assert_eq!(run_switches(gpu), expected.as_flattened());
        assert_eq!(halve_a_negation(gpu), -2);
    });
}
