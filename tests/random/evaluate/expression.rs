//! The value of an expression for one work-item.

use super::arithmetic::{apply, convert, from_bytes, to_bytes};
use super::memory::Access;
use super::{Defined, Machine, Undefined};
use crate::tree::{Expression, Op};
use crate::types::{MAX_LANES, Value};

impl Machine<'_> {
    pub(super) fn value(&mut self, expression: &Expression, item: usize) -> Defined<Value> {
        let Expression { ty, op, operands } = expression;
        match op {
            Op::Constant(bits) => Ok([*bits; MAX_LANES]),
            Op::Variable(index) => {
                self.items[item].variables[*index].ok_or(Undefined("an unset variable"))
            }
            Op::Query(name, dimension) => {
                Ok([self.query(name, *dimension, item) as u64; MAX_LANES])
            }
            Op::Select if operands[0].ty.lanes == 1 => {
                let holds = self.value(&operands[0], item)?[0] != 0;
                self.value(&operands[if holds { 1 } else { 2 }], item)
            }
            Op::Binary(name @ ("&&" | "||")) => {
                let mut holds = self.value(&operands[0], item)?[0] != 0;
                if holds == (*name == "&&") {
                    holds = self.value(&operands[1], item)?[0] != 0;
                }
                Ok([holds.into(); MAX_LANES])
            }
            Op::Vector => {
                let mut vector = [0; MAX_LANES];
                for lane in 0..ty.lanes {
                    vector[lane] = self.value(&operands[lane % operands.len()], item)?[0];
                }
                Ok(vector)
            }
            _ => {
                let mut values = [[0; MAX_LANES]; 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = self.value(operand, item)?;
                }
                let mut result = [0; MAX_LANES];
                for (lane, component) in result[..ty.lanes].iter_mut().enumerate() {
                    *component = self.component(expression, &values, lane, item)?;
                }
                Ok(result)
            }
        }
    }

    fn component(
        &mut self,
        expression: &Expression,
        [a, b, c]: &[Value; 3],
        lane: usize,
        item: usize,
    ) -> Defined<u64> {
        let (ty, from) = (expression.ty, expression.operands[0].ty);
        Ok(match &expression.op {
            Op::Load(array) => {
                let size = self.case.arrays[*array].element.lanes as i128;
                let (memory, now) = self.memory(*array, item);
                memory.read(
                    from.scalar.to_integer(a[0]) * size + lane as i128,
                    Access::Read,
                    now,
                )?
            }
            Op::Binary(name) | Op::Call(name) => {
                let truth = if ty.lanes == 1 { 1 } else { ty.scalar.of_integer(-1) };
                apply(name, from.scalar, [a[lane], b[lane], c[lane]], truth)?
            }
            Op::Select if from.scalar.to_integer(a[lane]) < 0 => b[lane],
            Op::Select => c[lane],
            Op::Convert => convert(from.scalar, ty.scalar, a[lane]),
            Op::Reinterpret => {
                from_bytes(ty.scalar, &to_bytes(from.scalar, &a[..from.lanes]))[lane]
            }
            Op::Swizzle(lanes) => a[lanes[lane]],
            other => unreachable!("{other:?} is not evaluated by component"),
        })
    }

    fn query(&self, name: &str, dimension: usize, item: usize) -> usize {
        let (range, group) = (&self.case.range, &self.group);
        if dimension >= range.global.len() {
            return usize::from(name.ends_with("size") || name == "num_groups");
        }
        match name {
            "global_id" => group.origin[dimension] + self.items[item].local_id[dimension],
            "global_size" => range.global[dimension],
            "global_offset" => range.offset[dimension],
            "local_id" => self.items[item].local_id[dimension],
            "local_size" => group.shape[dimension],
            "group_id" => group.id[dimension],
            "num_groups" => range.group_counts()[dimension],
            _ => unreachable!("there is no get_{name}"),
        }
    }
}
