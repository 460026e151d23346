//! Keeps the assembler from folding a negation into a shift to the right.
//!
//! For `(-x >> 1) + y` the assemblers of CUDA 11.8 and 13.0 may choose an instruction that negates
//! after it has shifted. They leave `~x + 1` alone.

use clutch_llvm::{Builder, Module, Opcode, Value};

/// The optimiser would restore the negation, so this comes after it.
pub fn hide_from_shifts(module: Module) {
    use Opcode::{AShr, LShr, SDiv, SExt, SRem, Sub, UDiv, URem, ZExt};
    // The back end makes shifts of the divisions, and the assembler joins the extensions with them.
    let may_shift = |user: Value| {
        matches!(user.opcode(), Some(AShr | LShr | SDiv | UDiv | SRem | URem | SExt | ZExt))
            || user.calls("llvm.fsh")
    };
    for at in module.instructions() {
        let is_negation = at.is(Sub) && at.ty().bits() == Some(32) && at.operand(0).is_zero();
        if is_negation && at.users().into_iter().any(may_shift) {
            let builder = Builder::before(at);
            let inverse = builder.assembly("not.b32 $0, $1;", "=r,r", at.ty(), &[at.operand(1)]);
            at.replace(builder.add(inverse, at.ty().constant(1)));
        }
    }
}
