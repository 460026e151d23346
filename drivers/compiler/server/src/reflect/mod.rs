//! Describes a module's kernels.

mod arguments;
mod usage;

use crate::ir::{self, Value};
use clutch_compiler_client::{Kernel, Reflection};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;
use llvm_sys::target::{LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout};
use usage::Usages;

const GLOBAL: u32 = 1;
const CONSTANT: u32 = 2;
const LOCAL: u32 = 3;

pub fn describe(module: &Module) -> Reflection {
    let layout = Layout(module);
    let mut usages = Usages::new(layout);
    // The kernels that clang makes of enqueued blocks are not the application's to launch.
    let is_listed = |function: &FunctionValue| {
        let name = Value::of(*function).name();
        let is_block = name.contains("_block_invoke") && name.ends_with("_kernel");
        ir::is_kernel(*function) && ir::is_defined(*function) && !is_block
    };
    let kernels = module.get_functions().filter(is_listed);
    let kernels = kernels.map(|function| kernel(function, layout, &mut usages)).collect();
    let variables = module.get_globals().map(Value::of);
    let global_variable_size = variables.fold(0, |total: u64, variable| {
        total.saturating_add(layout.variable_size(variable, GLOBAL))
    });
    Reflection { kernels, global_variable_size }
}

fn kernel<'ctx>(
    function: FunctionValue<'ctx>,
    layout: Layout,
    usages: &mut Usages<'_, 'ctx>,
) -> Kernel {
    let value = Value::of(function);
    let numbers = |kind| -> Option<Vec<u32>> {
        value.attachment(kind)?.into_iter().map(|number| Some(number.integer()? as u32)).collect()
    };
    let sized = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"];
    let written = sized.into_iter().filter_map(|kind| {
        let numbers: Vec<_> = numbers(kind)?.iter().map(u32::to_string).collect();
        Some(format!("{kind}({})", numbers.join(",")))
    });
    let uniform = function.get_string_attribute(AttributeLoc::Function, "uniform-work-group-size");
    let usage = usages.reachable_from(value);
    Kernel {
        name: value.name(),
        arguments: arguments::describe(function, layout),
        attributes: written.chain(vector_hint(value)).collect::<Vec<_>>().join(" "),
        required_work_group_size: numbers(sized[0]).and_then(|sizes| sizes.try_into().ok()),
        work_group_size_hint: numbers(sized[1]).and_then(|sizes| sizes.try_into().ok()),
        required_sub_group_size: numbers(sized[2]).and_then(|sizes| sizes.first().copied()),
        local_memory_size: usage.local_bytes,
        private_memory_size: usage.private_bytes,
        uniform_work_groups: uniform
            .is_some_and(|attribute| attribute.get_string_value() == c"true"),
        uses_printf: usage.prints,
        uses_device_enqueue: usage.enqueues,
        uses_group_functions: usage.group_functions,
    }
}

fn vector_hint(kernel: Value) -> Option<String> {
    let [sample, signed] = kernel.attachment("vec_type_hint")?[..] else { return None };
    // SAFETY: each question is asked of a type of the right kind.
    let (scalar, length) = unsafe {
        let mut hinted = LLVMTypeOf(sample.raw());
        let mut length = String::new();
        if LLVMGetTypeKind(hinted) == LLVMTypeKind::LLVMVectorTypeKind {
            length = LLVMGetVectorSize(hinted).to_string();
            hinted = LLVMGetElementType(hinted);
        }
        let scalar = match LLVMGetTypeKind(hinted) {
            LLVMTypeKind::LLVMHalfTypeKind => "half".to_owned(),
            LLVMTypeKind::LLVMFloatTypeKind => "float".to_owned(),
            LLVMTypeKind::LLVMDoubleTypeKind => "double".to_owned(),
            LLVMTypeKind::LLVMIntegerTypeKind => {
                integer_name(LLVMGetIntTypeWidth(hinted), signed.integer()? != 0)
            }
            _ => return None,
        };
        (scalar, length)
    };
    Some(format!("vec_type_hint({scalar}{length})"))
}

/// What OpenCL C calls an integer type.
pub fn integer_name(bits: u32, signed: bool) -> String {
    let name = match bits {
        ..=8 => "char",
        9..=16 => "short",
        17..=32 => "int",
        _ => "long",
    };
    format!("{}{name}", if signed { "" } else { "u" })
}

/// The sizes of a module's types.
#[derive(Clone, Copy)]
struct Layout<'a, 'ctx>(&'a Module<'ctx>);

impl Layout<'_, '_> {
    /// The size and alignment; zeros for an incomplete type.
    fn measure(self, of: LLVMTypeRef) -> (u64, u32) {
        // SAFETY: the type is of this module's context, and is measured only if it has a size.
        unsafe {
            let layout = LLVMGetModuleDataLayout(self.0.as_mut_ptr());
            if LLVMTypeIsSized(of) == 0 {
                (0, 0)
            } else {
                (LLVMABISizeOfType(layout, of), LLVMABIAlignmentOfType(layout, of))
            }
        }
    }

    /// The bytes that a value takes in an address space: 0 unless it is a variable there.
    fn variable_size(self, value: Value, space: u32) -> u64 {
        // SAFETY: a variable is a pointer, and has a value type.
        unsafe {
            let is_there =
                value.is_variable() && LLVMGetPointerAddressSpace(LLVMTypeOf(value.raw())) == space;
            if is_there { self.measure(LLVMGlobalGetValueType(value.raw())).0 } else { 0 }
        }
    }
}
