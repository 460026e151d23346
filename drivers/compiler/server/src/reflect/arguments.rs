//! A kernel's arguments, from its type and its `kernel_arg_*` metadata.

use super::{CONSTANT, GLOBAL, LOCAL, Layout};
use crate::ir::Value;
use clutch_compiler_client::{Access, AddressSpace, Argument, ArgumentKind};
use inkwell::attributes::Attribute;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;
use std::ffi::CStr;

pub fn describe(kernel: FunctionValue, layout: Layout) -> Vec<Argument> {
    let column = |kind| {
        let texts = Value::of(kernel).attachment(kind).unwrap_or_default();
        move |index: u32| texts.get(index as usize).map(|text| text.string()).unwrap_or_default()
    };
    let [names, types, accesses, qualifiers] =
        ["kernel_arg_name", "kernel_arg_type", "kernel_arg_access_qual", "kernel_arg_type_qual"]
            .map(column);
    let describe = |index| {
        let (kind, address_space, passed) = classify(kernel, index);
        let (size, alignment) =
            if kind == ArgumentKind::Value { layout.measure(passed) } else { (8, 8) };
        let qualifiers = qualifiers(index);
        Argument {
            name: names(index),
            type_name: types(index),
            kind,
            address_space,
            access: match accesses(index).as_str() {
                "read_only" => Access::ReadOnly,
                "write_only" => Access::WriteOnly,
                "read_write" => Access::ReadWrite,
                _ => Access::None,
            },
            is_const: qualifiers.contains("const"),
            is_restrict: qualifiers.contains("restrict"),
            is_volatile: qualifiers.contains("volatile"),
            size: size.try_into().unwrap_or(u32::MAX),
            alignment,
        }
    };
    (0..kernel.count_params()).map(describe).collect()
}

/// What a parameter is, where it points, and the type of what the application passes.
fn classify(kernel: FunctionValue, index: u32) -> (ArgumentKind, AddressSpace, LLVMTypeRef) {
    // SAFETY: the index is in range, and each question is asked of a type of the right kind.
    unsafe {
        let by_value = Attribute::get_named_enum_kind_id("byval");
        let by_value = LLVMGetEnumAttributeAtIndex(kernel.as_value_ref(), index + 1, by_value);
        if !by_value.is_null() {
            return (
                ArgumentKind::Value,
                AddressSpace::Private,
                LLVMGetTypeAttributeValue(by_value),
            );
        }
        let passed = LLVMTypeOf(LLVMGetParam(kernel.as_value_ref(), index));
        let (kind, space) = match LLVMGetTypeKind(passed) {
            LLVMTypeKind::LLVMPointerTypeKind => match LLVMGetPointerAddressSpace(passed) {
                GLOBAL => (ArgumentKind::Buffer, AddressSpace::Global),
                CONSTANT => (ArgumentKind::Buffer, AddressSpace::Constant),
                LOCAL => (ArgumentKind::Local, AddressSpace::Local),
                _ => (ArgumentKind::Value, AddressSpace::Private),
            },
            LLVMTypeKind::LLVMTargetExtTypeKind => {
                match CStr::from_ptr(LLVMGetTargetExtTypeName(passed)).to_bytes() {
                    b"spirv.Image" | b"spirv.SignedImage" => {
                        (ArgumentKind::Image, AddressSpace::Global)
                    }
                    b"spirv.Pipe" => (ArgumentKind::Pipe, AddressSpace::Global),
                    b"spirv.Sampler" => (ArgumentKind::Sampler, AddressSpace::Private),
                    b"spirv.Queue" => (ArgumentKind::Queue, AddressSpace::Private),
                    _ => (ArgumentKind::Value, AddressSpace::Private),
                }
            }
            _ => (ArgumentKind::Value, AddressSpace::Private),
        };
        (kind, space, passed)
    }
}
