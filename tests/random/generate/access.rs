//! Loads, stores and atomics, and the indices that keep them in bounds and free of races.

use super::{Generator, INDEX_TYPES};
use crate::tree::{Action, Expression, Op, Space, Statement};
use crate::types::{Scalar, Type};

/// What may be done with an array until the next barrier.
#[derive(Clone, Copy)]
pub enum Use {
    /// Nobody writes it.
    Read,
    /// Each work-item reads and writes its own elements.
    Own(Layout),
    /// Everybody applies this atomic operation.
    Atomic(&'static str),
    /// Everybody takes tickets, and counts them in this other array.
    Tickets(usize),
    /// Private.
    Any,
    /// Only the statements that made it touch it.
    Reserved,
}

/// Which elements belong to which work-item.
#[derive(Clone, Copy)]
pub struct Layout {
    /// What is loaded and stored.
    pub ty: Type,
    /// The owners are the work-items of a group, and not of the range.
    pub by_lane: bool,
    pub order: Order,
    /// Values for each owner.
    pub slots: usize,
    /// An owner's values are neighbours.
    pub interleaved: bool,
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Rising,
    Falling,
    Transposed,
    Scattered,
}

impl Layout {
    pub fn plain(ty: Type, by_lane: bool) -> Self {
        Self { ty, by_lane, order: Order::Rising, slots: 1, interleaved: false, start: 0 }
    }

    pub(super) fn random(generator: &mut Generator, ty: Type, by_lane: bool) -> Self {
        use Order::*;
        let order =
            generator.pick(&[Rising, Rising, Rising, Rising, Falling, Transposed, Scattered]);
        let (slots, start) =
            (generator.pick(&[1, 1, 1, 1, 2, 3, 4]), generator.pick(&[0, 0, 1, 5]));
        Self { ty, by_lane, order, slots, interleaved: generator.chance(60), start }
    }

    pub fn length(&self, owners: usize, element: Type) -> usize {
        (self.start + owners * self.slots) * (self.ty.lanes / element.lanes)
    }
}

impl Generator<'_> {
    pub(super) fn atomic_use(&mut self, element: Scalar) -> Use {
        if element.bits() == 32 && self.chance(30) {
            let length = self.pick(&[7, 61]);
            return Use::Tickets(self.array(
                "tally",
                Space::Global,
                Scalar::Uint.into(),
                length,
                Use::Reserved,
            ));
        }
        Use::Atomic(
            self.pick(&[
                "add", "add", "add", "mul", "mul", "sub", "min", "max", "and", "or", "xor",
            ]),
        )
    }

    /// A load, if the array may be read here.
    pub(super) fn load(&mut self, array: usize, depth: u32, uniform: bool) -> Option<Expression> {
        let (space, element) = (self.case.arrays[array].space, self.case.arrays[array].element);
        let load = |ty, index| Expression::new(ty, Op::Load(array), [index]);
        match self.uses[array] {
            Use::Read => {
                let unpacks = element.lanes == 1 && !space.is_local() && self.has("vectors");
                let lanes = if unpacks && self.chance(30) { self.pick(&[2, 3, 4]) } else { 1 };
                let ty = Type { lanes: lanes * element.lanes, ..element };
                let length = self.case.arrays[array].length + 1 - lanes;
                if self.chance(20) {
                    let (guard, index) = self.guarded_index(length, depth, uniform);
                    return Some(guard.select(load(ty, index), Expression::number(ty, 1)));
                }
                Some(load(ty, self.index(length, depth, uniform)))
            }
            Use::Own(_) | Use::Any if !uniform && space != Space::Approximate => {
                self.writable_place(array).map(|(index, ty)| load(ty, index))
            }
            _ => None,
        }
    }

    /// An index that this work-item may write at, and the type to write.
    pub(super) fn writable_place(&mut self, array: usize) -> Option<(Expression, Type)> {
        let (element, length) = (self.case.arrays[array].element, self.case.arrays[array].length);
        match self.uses[array] {
            Use::Own(layout) => Some((self.own_index(layout, element), layout.ty)),
            Use::Any => {
                let (ty, uniform) = (self.pick(&INDEX_TYPES), self.chance(50));
                Some((self.slot(ty, length, uniform), element))
            }
            _ => None,
        }
    }

    /// A store or an atomic operation, if the array may be changed here.
    pub(super) fn update(&mut self, array: usize) -> Option<Statement> {
        let (space, length) = (self.case.arrays[array].space, self.case.arrays[array].length);
        let (uniform_index, uniform_value) = (self.chance(40), self.chance(20));
        Some(match self.uses[array] {
            Use::Atomic(name) => {
                let value = self.expression(self.case.arrays[array].element, 1, uniform_value);
                // Even factors would soon leave nothing but zero.
                let value = if name == "mul" { value.with("|", 1) } else { value };
                Action::Atomic(name, array).of([self.index(length, 0, uniform_index), value])
            }
            Use::Tickets(tally) => {
                Action::Ticket { counter: array, tally }.of([self.index(length, 0, uniform_index)])
            }
            _ if space == Space::Approximate => {
                let (index, ty) = self.writable_place(array)?;
                let (name, count) = self.pick(&[
                    ("sin", 1),
                    ("exp", 1),
                    ("log", 1),
                    ("sqrt", 1),
                    ("tanh", 1),
                    ("pow", 2),
                    ("atan2", 2),
                    ("fmod", 2),
                    ("mad", 3),
                ]);
                let arguments = (0..count).map(|_| self.expression(ty, 1, false));
                Action::Approximate(name, array)
                    .of([index].into_iter().chain(arguments).collect::<Vec<_>>())
            }
            _ => {
                let (index, ty) = self.writable_place(array)?;
                let mut value = self.expression(ty, 2, uniform_value);
                if self.chance(50) {
                    let old = Expression::new(ty, Op::Load(array), [index.clone()]);
                    value = self.arithmetic(old, "+", value);
                }
                Action::Store(array).of([index, value])
            }
        })
    }

    fn slot(&mut self, ty: Scalar, slots: usize, uniform: bool) -> Expression {
        match self.counters.last().copied() {
            Some(counter) if self.chance(50) => {
                self.read(counter).to(Scalar::Uint).with("%", slots).to(ty)
            }
            _ if uniform && self.chance(50) => Expression::number(ty, self.below(slots)),
            _ => self.bounded(ty, slots, 0, uniform),
        }
    }

    pub(super) fn own_index(&mut self, layout: Layout, element: Type) -> Expression {
        let ty = self.pick(&INDEX_TYPES);
        let (owner, owners) = match layout.by_lane {
            true => (self.lane(ty), self.case.range.group_shape().iter().product()),
            false => (self.item(ty), self.case.range.items()),
        };
        let mut index = match layout.order {
            Order::Falling => self.parameter(ty, owners - 1).binary("-", owner),
            Order::Transposed if !layout.by_lane => self.linear_item(ty, true),
            // A prime above any number of owners.
            Order::Scattered => owner.with("*", 1009).with("%", owners),
            _ => owner,
        };
        if layout.slots > 1 {
            let uniform = self.chance(75);
            let slot = self.slot(ty, layout.slots, uniform);
            index = match layout.interleaved {
                true => index.binary("*", self.parameter(ty, layout.slots)).binary("+", slot),
                false => slot.binary("*", self.parameter(ty, owners)).binary("+", index),
            };
        }
        if layout.start > 0 {
            index = index.with("+", layout.start);
        }
        if layout.ty == element { index } else { index.with("*", layout.ty.lanes) }
    }

    /// Any index below `length`.
    fn index(&mut self, length: usize, depth: u32, uniform: bool) -> Expression {
        let ty = self.pick(&INDEX_TYPES);
        if uniform || self.chance(15) {
            return self.bounded(ty, length, depth, uniform);
        }
        let (position, limit) = self.position(ty);
        if limit > length {
            return position.with("%", length);
        }
        let (room, stride) = (length - limit, self.pick(&[1, 2, 2, 3]));
        match self.below(12) {
            0 => self.parameter(ty, length - 1).binary("-", position),
            1 | 2 if limit * stride <= length => {
                position.binary("*", self.parameter(ty, stride)).with("+", self.below(stride))
            }
            3 => {
                let moved = position.to(Scalar::Int).with("+", self.below(9) as i32 - 4);
                let last = self.parameter(Scalar::Int, limit - 1);
                moved.call("max", Expression::number(Scalar::Int, 0)).call("min", last)
            }
            4 => position.with("+", self.below(9)).call("min", self.parameter(ty, limit - 1)),
            5 => position.with("+", self.below(40)).binary("%", self.parameter(ty, limit)),
            6 if length >= 256 => {
                // The narrow type wraps between two neighbouring work-items.
                let (narrow, bias) = self.pick(&[(Scalar::Uchar, 0), (Scalar::Char, 128)]);
                let shift = 250 - bias - self.below(20);
                position
                    .binary("+", self.parameter(ty, shift))
                    .to(narrow)
                    .to(Scalar::Int)
                    .with("+", bias)
            }
            7 => position.with(self.pick(&["/", ">>", "&"]), 1 + self.below(4)),
            8 | 9 => position.binary("+", self.slot(ty, room + 1, true)),
            _ => position,
        }
    }

    /// A condition, and an index that is below `length` only where the condition holds.
    fn guarded_index(
        &mut self,
        length: usize,
        depth: u32,
        uniform: bool,
    ) -> (Expression, Expression) {
        let ty = self.pick(&INDEX_TYPES);
        let (position, limit) = self.position(ty);
        if uniform || limit > length || self.chance(40) {
            let ty = self.pick(&[Scalar::Uint, Scalar::Ulong]);
            let wild = self.expression(ty.into(), depth, uniform);
            (wild.clone().with("<", length), wild)
        } else {
            let distance = 1 + self.below(5);
            let distance = self.parameter(ty, distance);
            (position.clone().binary(">=", distance.clone()), position.binary("-", distance))
        }
    }
}
