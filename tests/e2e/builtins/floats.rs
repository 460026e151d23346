//! Common, geometric and relational functions.

use clutch_tests::Session;

use super::FP16;

/// Checks `float` expressions. `x(value)` hides a constant from the compiler.
#[track_caller]
fn check(cases: &[(&str, f32)]) {
    let cpu = Session::cpu();
    let stores: Vec<_> =
        cases.iter().map(|(expression, _)| format!("*out++ = {expression};")).collect();
    let source = format!(
        "{FP16}#define x(value) ((value) * one)
        kernel void f(global float *out, float one) {{ {} }}",
        stores.join("\n")
    );
    let out = cpu.zeros::<f32>(cases.len());
    cpu.run(&cpu.kernel(&source, "f"), &[&out, &1f32], &[1], None);
    for (&(expression, expected), result) in cases.iter().zip(cpu.read::<f32>(&out)) {
        let ulps = result.to_bits().abs_diff(expected.to_bits());
        let close = if expected.is_normal() { ulps <= 2 } else { ulps == 0 };
        assert!(close || result.is_nan() && expected.is_nan(), "{expression} is {result:e}");
    }
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    check(&[
        ("length(x((float2)(3, 4)))", 5.0),
        ("length(x((float3)(2e30f, 3e30f, 6e30f)))", 7e30),
        ("length(x((float4)(1e-30f)))", 2e-30),
        ("length(x((float2)(3, 4)) * 0x1p-149f)", f32::from_bits(5)),
        ("length(x((float2)(INFINITY, 1)))", f32::INFINITY),
        ("length((double2)(x(3e200), 4e200)) / 1e200", 5.0),
        ("length(convert_half2(x((float2)(300, 400))))", 500.0),
        ("distance(x((float2)(1, 1)), (float2)(4, 5))", 5.0),
        ("normalize(x((float2)(3e30f, 4e30f))).y", 0.8),
        ("normalize(x((float2)(3e-30f, 4e-30f))).x", 0.6),
        ("normalize(x((float2)(0x1p64f, 0x3p-85f))).y", f32::from_bits(3)),
        ("normalize(x((float3)(-0.0f))).z", -0.0),
        ("normalize(x((float3)(-INFINITY, 5, 0))).x", -1.0),
        ("normalize(x((float3)(INFINITY, -5, 0))).y", -0.0),
        ("normalize(x((float2)(INFINITY, NAN))).x", f32::NAN),
        ("fast_normalize(x((float4)(0))).w", 0.0),
        ("cross(x((float4)(1, 2, 3, 9)), (float4)(4, 5, 6, 9)).y", 6.0),
        ("cross(x((float4)(1, 2, 3, 9)), (float4)(4, 5, 6, 9)).w", 0.0),
        ("dot(x((float3)(1, 2, 3)), (float3)(4, 5, 6))", 32.0),
    ]);
}

#[test]
fn common_and_relational_functions_handle_special_values() {
    check(&[
        ("clamp(x(NAN), 1.0f, 2.0f)", 1.0),
        ("clamp(x((float2)(0, 3)), 1.0f, 2.0f).y", 2.0),
        ("sign(x(NAN))", 0.0),
        ("sign(x(-0.0f))", -0.0),
        ("sign(x((float2)(-1e-40f))).x", -1.0),
        ("step(1.0f, x((float2)(1))).x", 1.0),
        ("smoothstep(0.0f, 4.0f, x(1))", 0.15625),
        ("mix(x(2), 6.0f, 0.25f)", 3.0),
        ("degrees(x(M_PI_F))", 180.0),
        ("isnan(x(NAN))", 1.0),
        ("isnan(x((float2)(NAN))).y", -1.0),
        ("isnormal(x(1e-40f))", 0.0),
        ("isfinite((half)x(1e5f))", 0.0),
        ("signbit(convert_double2(x((float2)(-0.0f)))).x", -1.0),
        ("islessgreater(x(NAN), 1.0f)", 0.0),
        ("select(1.0f, 2.0f, (uint)x(1))", 2.0),
        ("select((float2)(1), (float2)(2), (uint2)(x(1))).x", 1.0),
        ("any((int3)(x(1), 2, -3)) + 2 * all((int3)(x(1), -2, -3))", 1.0),
        ("shuffle2((float2)(1, 2), (float2)(3, 4), (uint4)(x(7))).w", 4.0),
    ]);
}
