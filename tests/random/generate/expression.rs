//! Random expressions. A `uniform` one has the same value for all of a group that evaluate it.

use super::{Generator, INDEX_TYPES};
use crate::tree::{Expression, Op};
use crate::types::{MAX_LANES, Scalar, Type};

const COMPARISONS: &[&str] = &["<", "<", "<=", ">", ">=", "==", "!="];

impl Generator<'_> {
    pub(super) fn expression(&mut self, ty: Type, depth: u32, uniform: bool) -> Expression {
        if depth == 0 {
            return self.leaf(ty, uniform);
        }
        let uniform = uniform || self.chance(8);
        let operand = |this: &mut Self, ty| {
            let depth = this.below(depth as usize) as u32;
            this.expression(ty, depth, uniform)
        };
        match self.below(20) {
            0..4 => {
                let array = self.below(self.uses.len());
                match self.load(array, depth - 1, uniform) {
                    Some(loaded) => self.coerce(loaded, ty),
                    None => operand(self, ty),
                }
            }
            4..6 => {
                let condition = if ty.lanes > 1 && self.chance(60) {
                    operand(self, ty).binary(self.pick(COMPARISONS), operand(self, ty))
                } else {
                    self.condition(depth - 1, uniform)
                };
                condition.select(operand(self, ty), operand(self, ty))
            }
            6 => {
                let other = if self.chance(25) { None } else { Some(self.ty()) };
                let value = match other {
                    Some(other) => self.expression(other, depth, uniform),
                    None => self.condition(depth - 1, uniform),
                };
                self.coerce(value, ty)
            }
            7..9 if ty.lanes > 1 => {
                let components: Vec<_> =
                    (0..ty.lanes).map(|_| self.leaf(ty.scalar.into(), uniform)).collect();
                Expression::new(ty, Op::Vector, components)
            }
            9 if self.has("vectors") && !ty.scalar.is_float() && ty.lanes != 3 => {
                let width = self.pick(&[8, 16, 32, 64]);
                match ty.lanes * ty.scalar.bits() as usize / width as usize {
                    lanes @ 1..=MAX_LANES => {
                        let from = Type { scalar: Scalar::integer(width, false), lanes };
                        Expression::new(ty, Op::Reinterpret, [operand(self, from)])
                    }
                    _ => operand(self, ty),
                }
            }
            10..13 => {
                let (name, count) = self.pick(match ty.scalar.is_float() {
                    true => &[("fma", 3), ("fabs", 1), ("floor", 1), ("rint", 1)][..],
                    false => &[
                        ("min", 2),
                        ("max", 2),
                        ("rotate", 2),
                        ("mul_hi", 2),
                        ("hadd", 2),
                        ("add_sat", 2),
                        ("sub_sat", 2),
                        ("popcount", 1),
                        ("clz", 1),
                    ],
                });
                let operands: Vec<_> = (0..count).map(|_| operand(self, ty)).collect();
                Expression::new(ty, Op::Call(name), operands)
            }
            _ => {
                let operator = self.pick(match ty.scalar.is_float() {
                    true => &["+", "-", "*"][..],
                    false => &[
                        "+", "+", "+", "-", "-", "*", "*", "&", "|", "^", "^", "<<", ">>", "/", "%",
                    ],
                });
                let (a, b) = (operand(self, ty), operand(self, ty));
                self.arithmetic(a, operator, b)
            }
        }
    }

    /// `a operator b`, written so that it seldom overflows or divides by zero.
    pub(super) fn arithmetic(
        &mut self,
        a: Expression,
        operator: &'static str,
        b: Expression,
    ) -> Expression {
        let ty = a.ty.scalar;
        if ty.is_float() {
            return a.binary(operator, b);
        }
        // Some signed arithmetic stays signed, for the flags that it gives the instructions.
        let wraps =
            ["+", "-", "*", "<<"].contains(&operator) && (operator == "<<" || self.chance(93));
        let width = if a.ty.is_promoted() { 32 } else { ty.bits() };
        let wide = Scalar::integer(width, ty.is_signed() && !wraps);
        let (a, b) = (a.to(wide), b.to(wide));
        let result = match operator {
            "/" | "%" if a.ty.lanes == 1 && self.chance(40) => {
                b.clone().with(">", 0).select(a.clone().binary(operator, b), a)
            }
            "/" | "%" if self.chance(40) => a.with(operator, self.pick(&[2, 3, 7, 8, 10, 64])),
            "/" | "%" => a.binary(operator, b.with("|", 1)),
            _ => a.binary(operator, b),
        };
        result.to(ty)
    }

    /// Converts to any type.
    pub(super) fn coerce(&mut self, value: Expression, ty: Type) -> Expression {
        let from = value.ty;
        if from.lanes == 1 && ty.lanes > 1 {
            Expression::new(ty, Op::Vector, [value.to(ty.scalar)])
        } else if from.lanes != ty.lanes || (ty.lanes > 1 && self.chance(15)) {
            let lanes = (0..ty.lanes).map(|_| self.below(from.lanes)).collect();
            Expression::new(ty.with(from.scalar), Op::Swizzle(lanes), [value]).to(ty.scalar)
        } else {
            value.to(ty.scalar)
        }
    }

    fn leaf(&mut self, ty: Type, uniform: bool) -> Expression {
        let value = match self.below(20) {
            0..3 => Expression::new(ty.scalar, Op::Constant(self.bits(ty.scalar)), []),
            3..6 if !uniform => {
                let index_type = self.pick(&INDEX_TYPES);
                self.position(index_type).0
            }
            6 => {
                let names =
                    ["global_size", "global_offset", "local_size", "group_id", "num_groups"];
                let name = self.pick(&names[..if self.has_groups() { 5 } else { 2 }]);
                let name = if !uniform && self.chance(50) { "global_id" } else { name };
                Expression::query(name, self.below(self.case.range.global.len() + 1))
            }
            _ => {
                let allowed =
                    self.readable.iter().filter(|&&(_, is_uniform)| is_uniform || !uniform);
                let allowed: Vec<_> = allowed.map(|&(variable, _)| self.read(variable)).collect();
                let (first, second) = (self.pick(&allowed), self.pick(&allowed));
                if first.ty == ty { first } else { second }
            }
        };
        self.coerce(value, ty)
    }

    /// An `int` that is 0 or 1, and either with a fair chance.
    pub(super) fn condition(&mut self, depth: u32, uniform: bool) -> Expression {
        match self.below(10) {
            0 | 1 if depth > 0 => {
                let (a, also_uniform) = (self.condition(depth - 1, uniform), self.chance(30));
                a.binary(
                    self.pick(&["&&", "||"]),
                    self.condition(depth - 1, uniform || also_uniform),
                )
            }
            2..6 if !uniform => self.affine_guard(true),
            6..8 => {
                let ty = self.scalar().into();
                let (a, b) = (self.expression(ty, depth, uniform), self.leaf(ty, uniform));
                a.binary(self.pick(COMPARISONS), b)
            }
            _ => {
                let (ty, limit) = (self.pick(&INDEX_TYPES), self.pick(&[2, 3, 4, 8]));
                self.bounded(ty, limit, depth, uniform).with(self.pick(&["==", "!=", ">"]), 0)
            }
        }
    }

    /// Compares an id, or a line through ids, with a uniform bound.
    pub(super) fn affine_guard(&mut self, reads_variables: bool) -> Expression {
        let ty = self.pick(&INDEX_TYPES);
        let (mut left, mut limit) = self.position(ty);
        match self.below(10) {
            0 => left = left.with("+", self.below(9)),
            1 => left = left.with("-", self.below(9)),
            2 => (left, limit) = (left.with("*", 2), limit * 2),
            3 => left = Expression::number(ty, limit).binary("-", left),
            4 => left = left.binary("+", self.position(ty).0),
            _ => {}
        }
        let bound = if reads_variables && self.chance(25) {
            self.bounded(ty, limit + 2, 0, true)
        } else {
            let anywhere = self.below(limit + 2);
            let bound = self.pick(&[0, 1, limit / 2, limit - 1, anywhere, anywhere, anywhere]);
            self.parameter(ty, bound)
        };
        let operator = self.pick(COMPARISONS);
        if self.chance(80) { left.binary(operator, bound) } else { bound.binary(operator, left) }
    }

    /// A number from 0 up to `limit`, exclusive.
    pub(super) fn bounded(
        &mut self,
        ty: Scalar,
        limit: usize,
        depth: u32,
        uniform: bool,
    ) -> Expression {
        let wide = if ty == Scalar::Ulong { ty } else { Scalar::Uint };
        let value = self.expression(wide.into(), depth, uniform);
        let value = if limit.is_power_of_two() {
            value.with("&", limit - 1)
        } else {
            value.with("%", limit)
        };
        value.to(ty)
    }
}
