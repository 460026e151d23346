//! What addresses are made of.

use std::collections::BTreeMap;

use super::shape::{Certainty, Lanes};
use super::shapes::Shapes;
use crate::ir::{Binary, Cast, Function, Op, Type, Value, space};

/// An address in a small object, as a pointer with a known base plus offsets.
///
/// The offsets' sum fits in 32 bits, so only their low halves matter, however they were extended.
pub struct Anchored {
    pub anchor: Value,
    pub offsets: Vec<Value>,
}

impl Anchored {
    pub fn of(function: &Function, shapes: &Shapes, address: Value) -> Option<Self> {
        let mut found = Self { anchor: address, offsets: Vec::new() };
        loop {
            let (inst, shape) = (&function[found.anchor], &shapes[found.anchor]);
            if inst.op == Op::Offset && !(shape.small && shape.is_scalar()) {
                found.offsets.push(inst.args[1]);
                found.anchor = inst.args[0];
                continue;
            }
            let (low, high) = shape.lanes.extremes();
            let near = low.unsigned_abs().max(high.unsigned_abs()) < 1 << 28;
            let exact = matches!(shape.lanes, Lanes::Same | Lanes::Pattern(_, Certainty::Exact));
            return (shape.small && exact && near).then_some(found);
        }
    }
}

/// An address as a sum of scaled values and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub terms: BTreeMap<Value, i64>,
    pub constant: i64,
}

impl Sum {
    pub fn of(function: &Function, shapes: &Shapes, address: Value) -> Self {
        const STEPS: usize = 48;
        let small = Anchored::of(function, shapes, address).is_some();
        let modulus = if small { Type::I32 } else { Type::I64 };
        let mut sum = Self::default();
        let mut pending = vec![(address, 1i64)];
        let mut steps = 0;
        while let Some((value, scale)) = pending.pop() {
            steps += 1;
            if let Some(constant) = function.constant(value) {
                sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(scale));
            } else if let Some(parts) = summands(function, value, small).filter(|_| steps < STEPS) {
                pending.extend(parts.into_iter().map(|(part, by)| (part, by.wrapping_mul(scale))));
            } else {
                let term = sum.terms.entry(value).or_default();
                *term = modulus.wrap(term.wrapping_add(scale));
            }
        }
        sum.constant = modulus.wrap(sum.constant);
        sum
    }
}

/// Splits a value into scaled summands. With `small` only the low 32 bits need agree. Without,
/// a narrow value stands for its sign extension.
fn summands(function: &Function, value: Value, small: bool) -> Option<Vec<(Value, i64)>> {
    let inst = &function[value];
    let first = *inst.args.first()?;
    let constant = inst.args.get(1).and_then(|&it| function.constant(it));
    let from_bits = function[first].ty.bits();
    let ring =
        inst.ty.bits() == 64 || (inst.ty.bits() == 32 && (small || inst.flags.no_signed_wrap));
    match inst.op {
        Op::Offset => Some(vec![(first, 1), (inst.args[1], 1)]),
        Op::Binary(Binary::Add) if ring => Some(vec![(first, 1), (inst.args[1], 1)]),
        Op::Binary(Binary::Sub) if ring => Some(vec![(first, 1), (inst.args[1], -1)]),
        Op::Binary(Binary::Mul) if ring => Some(vec![(first, constant?)]),
        Op::Binary(Binary::Shl) if ring => Some(vec![(first, 1 << (constant? & 63))]),
        Op::Cast(Cast::SignExtend) if ring && from_bits == 32 => Some(vec![(first, 1)]),
        Op::Cast(Cast::ZeroExtend | Cast::Truncate)
            if small && from_bits.min(inst.ty.bits()) >= 32 =>
        {
            Some(vec![(first, 1)])
        }
        Op::Binary(Binary::And) if small && ring && constant? as i32 == -1 => {
            Some(vec![(first, 1)])
        }
        _ => None,
    }
}

/// Whether two pointers are known to be into different objects.
pub fn are_apart(function: &Function, a: Value, b: Value) -> bool {
    const GENERIC: u32 = 4;
    let root = |mut pointer: Value| {
        while function[pointer].op == Op::Offset {
            pointer = function[pointer].args[0];
        }
        &function[pointer]
    };
    let (a, b) = (root(a), root(b));
    let memory = |ty: Type| match ty.address_space() {
        Some(GENERIC) | None => None,
        Some(space @ (space::PRIVATE | space::LOCAL)) => Some(space),
        Some(_) => Some(1),
    };
    match (&a.op, &b.op) {
        (Op::Parameter(first), Op::Parameter(second)) if first != second => {
            let distinct = |index: &u32| function.parameters[*index as usize].distinct;
            distinct(first) || distinct(second) || memory(a.ty) != memory(b.ty)
        }
        (Op::Private { offset: first, .. }, Op::Private { offset: second, .. }) => first != second,
        _ => memory(a.ty).zip(memory(b.ty)).is_some_and(|(a, b)| a != b),
    }
}
