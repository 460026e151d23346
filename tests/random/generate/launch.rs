//! The range of a launch, and the ids of a work-item in it.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::{Generator, INDEX_TYPES};
use crate::tree::{Action, Block, Expression, Range};
use crate::types::Scalar;

/// More would make the host's evaluation the dearest part of a case.
const MAX_ITEMS: usize = 400;
const MAX_GROUP: usize = 256;

/// Around the widths of vectors, and primes.
const ROW_SIZES: &[usize] = &[
    1, 2, 3, 4, 5, 7, 8, 8, 9, 15, 16, 16, 17, 24, 31, 32, 32, 33, 48, 63, 64, 64, 65, 97, 128, 256,
];
const OTHER_SIZES: &[usize] = &[1, 1, 2, 2, 3, 4, 5, 8, 16];
/// Among them those where a 32-bit id wraps inside the range.
const OFFSETS: &[usize] = &[0, 1, 3, 16, 250, 65_530, (1 << 31) - 11, (1 << 32) - 5, 1 << 40];

pub fn range(random: &mut SmallRng, features: &[&str]) -> Range {
    let dimensions = *[1, 1, 1, 2, 2, 3].choose(random).unwrap();
    let free_size = !features.contains(&"barriers") && random.random_ratio(30, 100);
    loop {
        let (mut offset, mut global, mut local) = (Vec::new(), Vec::new(), Vec::new());
        for sizes in [ROW_SIZES, OTHER_SIZES, OTHER_SIZES].into_iter().take(dimensions) {
            let size = *sizes.choose(random).unwrap();
            let ragged = free_size || features.contains(&"remainders");
            let remainder = if ragged { random.random_range(0..size) } else { 0 };
            local.push(size);
            global.push(size * random.random_range(1..=3) + remainder);
            offset.push(if features.contains(&"offsets") {
                *OFFSETS.choose(random).unwrap()
            } else {
                0
            });
        }
        let fits = local.iter().product::<usize>() <= MAX_GROUP;
        let range = Range { offset, global, local: (!free_size).then_some(local) };
        if fits && range.items() <= MAX_ITEMS {
            return range;
        }
    }
}

impl Generator<'_> {
    pub(super) fn has_groups(&self) -> bool {
        self.case.range.local.is_some()
    }

    /// Assigns the linear ids.
    pub(super) fn ids(&mut self) -> Block {
        let mut block = Block::new();
        for ty in INDEX_TYPES {
            let (item, value) = (self.declare("item", ty, None), self.linear_item(ty, false));
            block.push(Action::Assign(item).of([value]));
            self.item.push(item);
            if self.has_groups() {
                let value = self.linear(ty, "local_id", "local_size");
                let lane = self.declare("lane", ty, None);
                block.push(Action::Assign(lane).of([value]));
                self.lane.push(lane);
            }
        }
        block
    }

    /// Numbers work-items or groups, x first.
    pub(super) fn linear(&self, ty: Scalar, id: &'static str, size: &'static str) -> Expression {
        let query = |name, dimension| Expression::query(name, dimension).to(ty);
        let last = self.case.range.global.len() - 1;
        (0..last).rfold(query(id, last), |outer, dimension| {
            outer.binary("*", query(size, dimension)).binary("+", query(id, dimension))
        })
    }

    /// Numbers the work-items of the whole range from 0, x first unless `transposed`.
    pub(super) fn linear_item(&mut self, ty: Scalar, transposed: bool) -> Expression {
        let mut dimensions: Vec<_> = (0..self.case.range.global.len()).collect();
        if !transposed {
            dimensions.reverse();
        }
        let mut linear = self.coordinate(ty, dimensions[0]);
        for &dimension in &dimensions[1..] {
            let size = match self.chance(50) {
                true => Expression::query("global_size", dimension).to(ty),
                false => self.parameter(ty, self.case.range.global[dimension]),
            };
            linear = linear.binary("*", size).binary("+", self.coordinate(ty, dimension));
        }
        linear
    }

    /// A global id, less the offset.
    pub(super) fn coordinate(&mut self, ty: Scalar, dimension: usize) -> Expression {
        let query = |name| Expression::query(name, dimension);
        let offset = self.case.range.offset[dimension];
        if self.has_groups() && self.case.range.is_uniform() && self.chance(15) {
            let start = query("group_id").to(ty).binary("*", query("local_size").to(ty));
            start.binary("+", query("local_id").to(ty))
        } else if offset == 0 {
            query("global_id").to(ty)
        } else if (ty != Scalar::Int || offset < 1 << 30) && self.chance(70) {
            query("global_id").to(ty).binary("-", query("global_offset").to(ty))
        } else {
            query("global_id").binary("-", query("global_offset")).to(ty)
        }
    }

    fn id_in(&self, variables: &[usize], ty: Scalar) -> Expression {
        self.read(variables[INDEX_TYPES.iter().position(|&known| known == ty).unwrap()])
    }

    pub(super) fn item(&self, ty: Scalar) -> Expression {
        self.id_in(&self.item, ty)
    }

    pub(super) fn lane(&self, ty: Scalar) -> Expression {
        self.id_in(&self.lane, ty)
    }

    /// The number of work-items in this group.
    pub(super) fn group_size(&self, ty: Scalar) -> Expression {
        let sizes = (0..self.case.range.global.len()).map(|d| Expression::query("local_size", d));
        sizes.reduce(|a, b| a.binary("*", b)).unwrap().to(ty)
    }

    /// A number from 0 that rises with the work-item, and a bound on it.
    pub(super) fn position(&mut self, ty: Scalar) -> (Expression, usize) {
        let (range, shape) = (self.case.range.clone(), self.case.range.group_shape());
        let dimension = if self.chance(60) { 0 } else { self.below(shape.len()) };
        match self.below(if self.has_groups() { 10 } else { 6 }) {
            0..4 => (self.item(ty), range.items()),
            4..6 => (self.coordinate(ty, dimension), range.global[dimension]),
            6..9 => (self.lane(ty), shape.iter().product()),
            _ => (Expression::query("local_id", dimension).to(ty), shape[dimension]),
        }
    }
}
