//! Atomic read-modify-writes.

use super::mask::Mask;
use super::{Forms, Widener};
use crate::ir::{Binary, Op, Type, Value, space};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, value: Value, part: usize, mask: &Mask) -> Forms {
        let inst = &self.source[value];
        let [address, operand] = inst.args[..] else { unreachable!("two operands") };
        let axes = self.shapes[value].axes;
        let active = self.active(mask, axes, part);
        let operands = self.vector(operand, part);
        let olds = match inst.op {
            Op::Atomic { operation: Some(operation) }
                if self.shapes[address].is_scalar() && self.lanes > 1 =>
            {
                let any = self.any_active(mask, axes, part);
                let address = self.base(address, part);
                self.when(any, &[self.b.ty(operands)], |this| {
                    vec![this.combined(value, operation, [address, operands], active)]
                })
            }
            _ => {
                let all = active.map(|active| self.all(active));
                let unrolled = |this: &mut Self| vec![this.in_every_lane(value, part, operands)];
                self.either(all, unrolled, |this| {
                    let addresses = this.addresses(address, part);
                    this.each_lane(active, &[inst.ty], &mut |this, lane| {
                        let (address, operand) =
                            (this.address_in(addresses, lane), this.b.extract(operands, lane));
                        vec![this.update(value, address, operand)]
                    })
                })
            }
        };
        self.whole(value, olds[0])
    }

    fn in_every_lane(&mut self, value: Value, part: usize, operands: Value) -> Value {
        let addresses = self.lane_addresses(self.source[value].args[0], part, None);
        let lanes = 0..self.lanes;
        let update = |lane| {
            let address = self.lane_address(addresses, lane);
            let operand = self.b.lane(operands, lane);
            self.update(value, address, operand)
        };
        let olds: Vec<Value> = lanes.map(update).collect();
        self.assemble(&olds)
    }

    /// One operation for all lanes. Each gets what it would have seen had they taken turns.
    fn combined(
        &mut self,
        value: Value,
        operation: Binary,
        [address, operands]: [Value; 2],
        active: Option<Value>,
    ) -> Value {
        let ty = self.b.ty(operands);
        let sign = 1i64 << (ty.bits() - 1);
        let (combine, neutral) = match operation {
            Binary::Sub => (Binary::Add, 0),
            Binary::And | Binary::UMin => (operation, -1),
            Binary::SMax => (operation, sign),
            Binary::SMin => (operation, !sign),
            _ => (operation, 0),
        };
        let neutral = self.b.constant(ty, neutral);
        let operands = active.map_or(operands, |active| self.b.select(active, operands, neutral));
        let total = self.b.op(Op::Reduce(combine), ty.element(), &[operands]);
        let old = self.update(value, address, total);

        let lanes = self.lanes as i32;
        let shifted =
            |by: i32| (0..lanes).map(move |lane| if lane < by { lanes } else { lane - by });
        let mut before = self.b.shuffle(operands, neutral, shifted(1));
        for step in 0..lanes.ilog2() {
            let earlier = self.b.shuffle(before, neutral, shifted(1 << step));
            before = self.b.binary(combine, before, earlier);
        }
        let old = self.b.splat(old, self.lanes);
        self.b.binary(operation, old, before)
    }

    /// One scalar operation, giving the old value.
    pub(super) fn update(&mut self, value: Value, address: Value, operand: Value) -> Value {
        let inst = &self.source[value];
        let Op::Atomic { operation } = inst.op else { unreachable!("an atomic") };
        // One thread runs a whole group, so its own memory needs no lock.
        if !matches!(
            self.source[inst.args[0]].ty.address_space(),
            Some(space::LOCAL | space::PRIVATE)
        ) {
            return self.b.op(inst.op.clone(), inst.ty, &[address, operand]);
        }
        let old = self.b.load(inst.ty, address, inst.ty.bytes());
        let new = operation.map_or(operand, |operation| self.b.binary(operation, old, operand));
        self.b.op(Op::Store { align: inst.ty.bytes() }, Type::VOID, &[address, new]);
        old
    }
}
