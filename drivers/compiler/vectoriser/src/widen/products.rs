//! The halves of 32-bit products, which random number generators and modular arithmetic live on.
//!
//! Processors multiply the even lanes of two vectors into 64 bits. Two such instructions give
//! both halves of all products, with no need to widen the operands first.

use super::Widener;
use crate::ir::{Binary, Cast, Function, Op, Type, Value};

/// The 32-bit operand that a 64-bit one is the zero extension of, or a constant that would fit.
fn narrow_operand(function: &Function, wide: Value) -> Option<Value> {
    let inst = &function[wide];
    match inst.op {
        Op::Cast(Cast::ZeroExtend) => Some(inst.args[0]).filter(|&it| function[it].ty == Type::I32),
        Op::Constant(bits) => u32::try_from(bits).ok().map(|_| wide),
        _ => None,
    }
}

/// The operands of a 64-bit multiplication of 32-bit numbers.
fn narrow_factors(function: &Function, product: Value) -> Option<[Value; 2]> {
    let inst = &function[product];
    if inst.op != Op::Binary(Binary::Mul) || inst.ty != Type::I64 {
        return None;
    }
    Some([narrow_operand(function, inst.args[0])?, narrow_operand(function, inst.args[1])?])
}

impl Widener<'_> {
    /// The vector of a value that is one half of such a product.
    pub(super) fn half_of_product(&mut self, value: Value, part: usize) -> Option<Value> {
        let (source, inst) = (self.source, &self.source[value]);
        if inst.ty != Type::I32 || self.lanes < 4 {
            return None;
        }
        let (factors, half) = match inst.op {
            Op::Cast(Cast::Truncate) => match &source[inst.args[0]] {
                shift
                    if shift.op == Op::Binary(Binary::LShr)
                        && source.constant(shift.args[1]) == Some(32) =>
                {
                    (narrow_factors(source, shift.args[0])?, 1)
                }
                _ => (narrow_factors(source, inst.args[0])?, 0),
            },
            // Alone, a low half is better done by a 32-bit multiplication.
            Op::Binary(Binary::Mul) => {
                let is_same = |a: Value, b: Value| {
                    let low_bits = |it| source.constant(it).map(|bits| bits as u32);
                    a == b || low_bits(a).is_some_and(|bits| low_bits(b) == Some(bits))
                };
                let nearby = (value.0.saturating_sub(8)..source.values.len() as u32).take(16);
                let mut products = nearby.filter_map(|it| narrow_factors(source, Value(it)));
                products.find(|it| is_same(it[0], inst.args[0]) && is_same(it[1], inst.args[1]))?;
                ([inst.args[0], inst.args[1]], 0)
            }
            _ => return None,
        };
        let factors = factors.map(|factor| {
            let vector = self.vector(factor, part);
            // An inactive lane's poison must not reach the lane that shares its 64 bits.
            let vector = self.b.resize(vector, Type::I32, false);
            if source.constant(factor).is_some() { vector } else { self.b.freeze(vector) }
        });
        let (lanes, pairs) = (self.lanes as i32, Type::I64.with_lanes(self.lanes / 2));
        let [even, odd] = [0, 1].map(|parity| {
            let [a, b] = factors.map(|factor| {
                let moved = self.b.shuffle(factor, factor, (0..lanes).map(|lane| lane | parity));
                let words = self.b.op(Op::Cast(Cast::Reinterpret), pairs, &[moved]);
                self.b.with_constant(Binary::And, words, u32::MAX.into())
            });
            let products = self.b.binary(Binary::Mul, a, b);
            self.b.op(Op::Cast(Cast::Reinterpret), Type::I32.with_lanes(self.lanes), &[products])
        });
        Some(self.b.shuffle(
            even,
            odd,
            (0..lanes).map(|lane| (lane & !1) + half + lane % 2 * lanes),
        ))
    }
}
