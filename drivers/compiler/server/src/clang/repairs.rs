//! Where clang's IR is not what OpenCL programs need.

use crate::ir::{self, Value};
use inkwell::module::{Linkage, Module};
use llvm_sys::core::*;
use llvm_sys::{LLVMOpcode, LLVMTypeKind};

pub fn apply(module: &Module) {
    for function in module.get_functions().filter(|function| ir::is_defined(*function)) {
        // By C99's rules `inline` alone defines no function to call. OpenCL programs expect one.
        if function.get_linkage() == Linkage::AvailableExternally {
            function.set_linkage(Linkage::LinkOnceODR);
        }
        Value::of(function).instructions().into_iter().for_each(compare_opaque_by_bits);
    }
}

/// Clang compares events and queues as if they were pointers, which LLVM does not allow.
fn compare_opaque_by_bits(at: Value) {
    // SAFETY: `at` is an instruction of a live function, which is replaced only after its last use.
    unsafe {
        let is_opaque = |value: Value| {
            LLVMGetTypeKind(LLVMTypeOf(value.raw())) == LLVMTypeKind::LLVMTargetExtTypeKind
        };
        if LLVMGetInstructionOpcode(at.raw()) != LLVMOpcode::LLVMICmp
            || !at.operands().all(is_opaque)
        {
            return;
        }
        let context = LLVMGetTypeContext(LLVMTypeOf(at.raw()));
        let (builder, word, unnamed) =
            (LLVMCreateBuilderInContext(context), LLVMInt64TypeInContext(context), c"".as_ptr());
        let entry =
            LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(LLVMGetInstructionParent(at.raw())));
        LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(entry));
        let slot = LLVMBuildAlloca(builder, word, unnamed);
        LLVMPositionBuilderBefore(builder, at.raw());
        let [left, right] = [0, 1].map(|index| {
            LLVMBuildStore(builder, LLVMGetOperand(at.raw(), index), slot);
            LLVMBuildLoad2(builder, word, slot, unnamed)
        });
        LLVMReplaceAllUsesWith(
            at.raw(),
            LLVMBuildICmp(builder, LLVMGetICmpPredicate(at.raw()), left, right, unnamed),
        );
        LLVMInstructionEraseFromParent(at.raw());
        LLVMDisposeBuilder(builder);
    }
}
