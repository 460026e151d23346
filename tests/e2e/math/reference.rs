//! What each function should give, from the host's C library in double precision.

use std::f64::consts::PI;
use std::ops::Add;

pub struct Case {
    /// OpenCL C, over `x`, `y` and the integer `n`.
    pub expression: &'static str,
    /// The specification's bound for float and double. 0 means correctly rounded.
    pub ulps: f64,
    pub exact: fn(f64, f64, i32) -> f64,
}

unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn exp10(x: f64) -> f64;
    safe fn fdim(x: f64, y: f64) -> f64;
    safe fn ldexp(x: f64, n: i32) -> f64;
    safe fn logb(x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
}

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let sine = (PI * (turn % 1.0).min(1.0 - turn % 1.0)).sin();
    (if turn < 1.0 { sine } else { 0.0 - sine }) * x.signum()
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    (PI * (0.5 - turn.min(2.0 - turn))).sin()
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let (degree, inverse) = (f64::from(n), 1.0 / f64::from(n));
    // What the rounding of 1 / n loses.
    let lost = (-inverse).mul_add(degree, 1.0) / degree * x.abs().ln();
    let root = x.abs().powf(inverse);
    let root = if root.is_normal() { root.mul_add(lost, root) } else { root };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

macro_rules! cases {
    (|$x:ident, $y:ident, $n:ident| $($expression:literal $ulps:literal $exact:expr;)*) => {
        #[allow(unused_variables)]
        pub const CASES: &[Case] =
            &[$(Case { expression: $expression, ulps: $ulps, exact: |$x, $y, $n| $exact }),*];
    };
}

cases! { |x, y, n|
    "exp(x)" 3.0 x.exp();
    "exp2(x)" 3.0 x.exp2();
    "exp10(x)" 3.0 exp10(x);
    "expm1(x)" 3.0 x.exp_m1();
    "sinh(x)" 4.0 x.sinh();
    "cosh(x)" 4.0 x.cosh();
    "tanh(x)" 5.0 x.tanh();
    "log(x)" 3.0 x.ln();
    "log2(x)" 3.0 x.log2();
    "log10(x)" 3.0 x.log10();
    "log1p(x)" 2.0 x.ln_1p();
    "asinh(x)" 4.0 asinh(x);
    "acosh(x)" 4.0 acosh(x);
    "atanh(x)" 5.0 atanh(x);
    "pow(x, y)" 16.0 x.powf(y);
    "powr(x, y)" 16.0 powr(x, y);
    "pown(x, n)" 16.0 x.powf(n.into());
    "rootn(x, n)" 16.0 rootn(x, n);
    "cbrt(x)" 2.0 x.cbrt();
    "hypot(x, y)" 4.0 x.hypot(y);
    "sqrt(x)" 3.0 x.sqrt();
    "rsqrt(x)" 2.0 1.0 / x.sqrt();
    "sin(x)" 4.0 x.sin();
    "cos(x)" 4.0 x.cos();
    "tan(x)" 5.0 x.tan();
    "sincos(x, &second), second" 4.0 x.cos();
    "sinpi(x)" 4.0 sinpi(x);
    "cospi(x)" 4.0 cospi(x);
    "tanpi(x)" 6.0 sinpi(x) / cospi(x);
    "asin(x)" 4.0 x.asin();
    "acos(x)" 4.0 x.acos();
    "atan(x)" 5.0 x.atan();
    "atan2(x, y)" 6.0 x.atan2(y);
    "asinpi(x)" 5.0 x.asin() / PI;
    "acospi(x)" 5.0 x.acos() / PI;
    "atanpi(x)" 5.0 x.atan() / PI;
    "atan2pi(x, y)" 6.0 x.atan2(y) / PI;
    "erf(x)" 16.0 erf(x);
    "erfc(x)" 16.0 erfc(x);
    "tgamma(x)" 16.0 tgamma(x);
    "fmod(x, y)" 0.0 x % y;
    // The C library can give a zero of the wrong sign.
    "remainder(x, y)" 0.0 remainder(x.abs(), y).add(0.0) * x.signum();
    "ldexp(x, n * 7)" 0.0 ldexp(x, n * 7);
    "second = frexp(x, &whole), ldexp(second, whole)" 0.0 x;
    "logb(x)" 0.0 logb(x);
    "round(x)" 0.0 x.round();
    "rint(x)" 0.0 x.round_ties_even();
    "modf(x, &second), second" 0.0 x.trunc();
    "fract(x, &second), second" 0.0 x.floor();
    "fdim(x, y)" 0.0 fdim(x, y);
}
