use clutch_tests::Session;

use super::{Case, INTEGERS, Integer, case, check_cases};

/// The high half of a product, and the product plus `c` saturated to 128 bits.
fn product(of: Integer, [a, b, c]: [i128; 3]) -> (i128, i128) {
    match a.checked_mul(b) {
        Some(product) => (product >> of.bits, product.saturating_add(c)),
        None => (((a as u128 * b as u128) >> 64) as i128, i128::MAX),
    }
}

fn cases(of: Integer) -> Vec<Case> {
    type Rule = fn(Integer, [i128; 3]) -> i128;
    let rules: [(&str, Rule); 19] = [
        ("abs(a)", |_, [a, ..]| a.abs()),
        ("abs_diff(a, b)", |_, [a, b, _]| (a - b).abs()),
        ("add_sat(a, b)", |of, [a, b, _]| of.saturate(a + b).into()),
        ("sub_sat(a, b)", |of, [a, b, _]| of.saturate(a - b).into()),
        ("hadd(a, b)", |_, [a, b, _]| (a + b) >> 1),
        ("rhadd(a, b)", |_, [a, b, _]| (a + b + 1) >> 1),
        ("clamp(a, min(b, c), max(b, c))", |_, [a, b, c]| a.clamp(b.min(c), b.max(c))),
        ("clz(a)", |of, [a, ..]| (of.wrap(a).leading_zeros() + of.bits - 64).into()),
        ("popcount(a)", |of, [a, ..]| of.wrap(a).count_ones().into()),
        ("mul_hi(a, b)", |of, abc| product(of, abc).0),
        ("mad_hi(a, b, c)", |of, abc| product(of, abc).0 + abc[2]),
        ("mad_sat(a, b, c)", |of, abc| of.saturate(product(of, abc).1).into()),
        ("rotate(a, b)", |of, [a, b, _]| {
            let shifted = i128::from(of.wrap(a)) << b.rem_euclid(of.bits.into());
            shifted | shifted >> of.bits
        }),
        ("bitselect(a, b, c)", |_, [a, b, c]| a & !c | b & c),
        ("bit_reverse(a)", |of, [a, ..]| (of.wrap(a).reverse_bits() >> (64 - of.bits)).into()),
        ("bitfield_insert(a, b, 3, 5)", |_, [a, b, _]| a & !0xf8 | b << 3 & 0xf8),
        ("bitfield_extract_signed(a, 2, 6)", |_, [a, ..]| (a as i8 >> 2).into()),
        ("bitfield_extract_unsigned(a, 0, 8)", |_, [a, ..]| a & 0xff),
        ("bitfield_extract_signed(a, 8, 0)", |_, _| 0),
    ];
    let with_rule = |(expression, rule): (&str, Rule)| {
        case(expression, move |bits| Some(of.wrap(rule(of, bits.map(|bits| of.value(bits))))))
    };
    rules.map(with_rule).into()
}

#[test]
fn integer_functions_are_exact_at_the_edges_of_every_type() {
    let cpu = Session::cpu();
    for of in INTEGERS {
        let half_way = 1 << (of.bits / 2);
        let edges = [0, 1, -1, -3, of.smallest(), of.largest(), half_way, 0x1234_5678_9abc_def5];
        let edge = |index: usize| of.wrap(edges[index % edges.len()]);
        let inputs: Vec<_> = (0..512).map(|i| [edge(i), edge(i / 8), edge(i / 64)]).collect();
        check_cases(&cpu, of.name, &cases(of), &inputs);
    }
}

#[test]
fn dot_products_respect_each_operand_s_sign_and_saturate() {
    let cpu = Session::cpu();
    let source = "kernel void f(global int *out, uint a, uint b) {
        out[0] = dot(as_uchar4(a), as_uchar4(b));
        out[1] = dot(as_char4(a), as_char4(b));
        out[2] = dot_4x8packed_us_int(a, b);
        out[3] = dot_4x8packed_su_int(a, b);
        out[4] = dot_acc_sat_4x8packed_ss_int(a, b, INT_MIN);
    }";
    let out = cpu.zeros::<i32>(5);
    let kernel = cpu.build(source, "-cl-std=CL3.0").kernel("f");
    cpu.run(&kernel, &[&out, &0x0100_02ff_u32, &0x0307_8004_u32], &[1], None);
    assert_eq!(cpu.read::<i32>(&out), [1279, -257, 767, 255, i32::MIN]);
}
