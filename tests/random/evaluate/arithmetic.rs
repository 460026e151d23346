//! Operators and built-in functions on one component.

use super::{Defined, Undefined};
use crate::types::Scalar;

pub fn compare<T: PartialOrd>(name: &str, a: T, b: T) -> Option<bool> {
    Some(match name {
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        ">=" => a >= b,
        "==" => a == b,
        "!=" => a != b,
        _ => return None,
    })
}

/// Operands that the operation does not have are ignored. A true comparison gives `truth`.
pub fn apply(name: &str, ty: Scalar, [a, b, c]: [u64; 3], truth: u64) -> Defined<u64> {
    if ty.is_float() {
        let (a, b, c) = (ty.to_float(a), ty.to_float(b), ty.to_float(c));
        Ok(compare(name, a, b).map_or_else(|| float(name, ty, a, b, c), |is| truth * u64::from(is)))
    } else {
        let (a, b) = (ty.to_integer(a), ty.to_integer(b));
        compare(name, a, b).map_or_else(|| integer(name, ty, a, b), |is| Ok(truth * u64::from(is)))
    }
}

/// A `double` has enough digits that rounding a sum or a product of two `float`s twice is harmless.
fn float(name: &str, ty: Scalar, a: f64, b: f64, c: f64) -> u64 {
    ty.of_float(match name {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "fma" if ty == Scalar::Float => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma" => a.mul_add(b, c),
        "fabs" => a.abs(),
        "floor" => a.floor(),
        "rint" => a.round_ties_even(),
        _ => unreachable!("{name} is no exact operation on floats"),
    })
}

fn integer(name: &str, ty: Scalar, a: i128, b: i128) -> Defined<u64> {
    let (width, bits) = (ty.bits(), ty.of_integer(a));
    let shift = b as u32 & (width - 1);
    let (least, greatest) = ty.limits();
    let without_overflow = |value: i128| match ty.is_signed() {
        true if value < least || value > greatest => Err(Undefined("signed overflow")),
        _ => Ok(value),
    };
    Ok(ty.of_integer(match name {
        "+" => without_overflow(a + b)?,
        "-" => without_overflow(a - b)?,
        "*" => without_overflow(a.wrapping_mul(b))?,
        "/" | "%" if b == 0 => return Err(Undefined("division by zero")),
        "/" => without_overflow(a / b)?,
        "%" => without_overflow(a / b).map(|_| a % b)?,
        "&" | "and" => a & b,
        "|" | "or" => a | b,
        "^" | "xor" => a ^ b,
        "<<" => without_overflow(a << shift)?,
        ">>" => a >> shift,
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "min" => a.min(b),
        "max" => a.max(b),
        "hadd" => (a + b) >> 1,
        "add_sat" => (a + b).clamp(least, greatest),
        "sub_sat" => (a - b).clamp(least, greatest),
        "mul_hi" => a.wrapping_mul(b) >> width,
        "rotate" => i128::from(bits) << shift | i128::from(bits) >> (width - shift),
        "popcount" => bits.count_ones().into(),
        "clz" => (bits.leading_zeros() + width - 64).into(),
        _ => unreachable!("{name} is no operation on integers"),
    }))
}

pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    if from.is_float() {
        to.of_float(from.to_float(bits))
    } else {
        to.of_integer(from.to_integer(bits))
    }
}

/// Little-endian bytes of components.
pub fn to_bytes(ty: Scalar, components: &[u64]) -> Vec<u8> {
    let size = ty.bits() as usize / 8;
    let mut bytes = Vec::with_capacity(size * components.len());
    for component in components {
        bytes.extend_from_slice(&component.to_le_bytes()[..size]);
    }
    bytes
}

pub fn from_bytes(ty: Scalar, bytes: &[u8]) -> Vec<u64> {
    let join = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
    bytes.chunks(ty.bits() as usize / 8).map(join).collect()
}
