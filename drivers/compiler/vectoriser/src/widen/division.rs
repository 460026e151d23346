//! Integer division, which may trap and has no vector instruction.

use super::Widener;
use super::mask::Mask;
use crate::ir::{Binary, Cast, Inst, Op, Predicate, Type, Value};

impl Widener<'_> {
    /// Keeps a division of bases from trapping. Returns whether the divisor is still the true
    /// one, where a guess depends on that.
    pub(super) fn make_divisor_safe(
        &mut self,
        inst: &mut Inst,
        value: Value,
        part: usize,
        mask: &Mask,
    ) -> Option<Value> {
        let is_guess =
            self.shapes[value].lanes.certainty() == Some(crate::analysis::shape::Certainty::Likely);
        if self.b.function.constant(inst.args[1]).is_some_and(|divisor| divisor > 0) {
            return None;
        }
        let one = self.b.constant(inst.ty, 1);
        if !is_guess {
            let any = self.any_active(mask, self.shapes[value].axes, part)?;
            inst.args[1] = self.b.select(any, inst.args[1], one);
            return None;
        }
        let divisor = self.b.freeze(inst.args[1]);
        inst.args[0] = self.b.freeze(inst.args[0]);
        inst.args[1] = self.b.binary(Binary::SMax, divisor, one);
        Some(self.b.compare(Predicate::Equal, inst.args[1], divisor))
    }

    pub(super) fn divide_vectors(
        &mut self,
        value: Value,
        operation: Binary,
        part: usize,
        mask: &Mask,
    ) -> Value {
        let [dividend, divisor] = self.source[value].args[..] else { unreachable!("two operands") };
        let (a, b) = (self.vector(dividend, part), self.vector(divisor, part));
        // LLVM multiplies instead of dividing by a constant.
        if self.source.constant(divisor).is_some_and(|it| it != 0 && it != -1) {
            return self.b.binary(operation, a, b);
        }
        if self.source[value].ty.bits() > 32 {
            let b = match self.active(mask, self.shapes[value].axes, part) {
                Some(active) => {
                    let ones = self.b.constant(self.b.ty(b), 1);
                    self.b.select(active, b, ones)
                }
                None => b,
            };
            return self.b.binary(operation, a, b);
        }
        let natural = self.natural(divisor, part);
        let quotient = self.quotient_in_floats(a, natural, operation.is_signed());
        if matches!(operation, Binary::UDiv | Binary::SDiv) {
            return quotient;
        }
        let whole = self.b.binary(Binary::Mul, quotient, b);
        self.b.binary(Binary::Sub, a, whole)
    }

    /// An inexact quotient lies further from a whole number than floats with eight more bits
    /// than the operands can blur, so truncating theirs is exact.
    fn quotient_in_floats(&mut self, dividends: Value, divisor: Value, signed: bool) -> Value {
        let element = self.b.ty(divisor).element();
        let (float, above_one) = match element.bits() {
            ..=16 => (Type::float(32), (1.0f32 + 1.0 / 1_048_576.0).to_bits().into()),
            _ => (Type::float(64), (1.0f64 + 1.0 / 1_099_511_627_776.0).to_bits() as i64),
        };
        let [a, b] =
            [dividends, divisor].map(|it| self.b.cast(Cast::IntToFloat { signed }, it, float));
        let quotient = if self.b.ty(b).lanes == 1 {
            // A reciprocal that errs upwards keeps exact quotients from falling just short.
            let above_one = self.b.op(Op::Constant(above_one), float, &[]);
            let reciprocal = self.b.binary(Binary::FDiv, above_one, b);
            let reciprocal = self.b.splat(reciprocal, self.lanes);
            self.b.binary(Binary::FMul, a, reciprocal)
        } else {
            self.b.binary(Binary::FDiv, a, b)
        };
        self.b.cast(Cast::FloatToInt { signed }, quotient, element)
    }
}
