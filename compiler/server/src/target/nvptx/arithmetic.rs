//! Uses the GPU's approximate instructions where OpenCL's error bounds allow them.

use clutch_llvm::{Builder, Module, Opcode, Value};
use clutch_protocol::Flags;

use crate::prepare::Substitute;

/// The error of `div.full`, in ulps. The library's divisions, which must stay exact, never state it.
const DIVISION_ULPS: f32 = 2.0;

const NATIVE: [&str; 12] =
    ["cos", "exp", "exp10", "exp2", "log", "log10", "log2", "recip", "rsqrt", "sin", "sqrt", "tan"];
/// The native forms that keep to the bounds of the `half_` ones, and of relaxed math.
const AS_HALF: [&str; 6] = ["exp", "exp10", "exp2", "recip", "rsqrt", "sqrt"];
const AS_RELAXED: [&str; 6] = ["cos", "exp", "exp10", "exp2", "rsqrt", "sin"];

/// The built-ins that give way to those of the library's `math/nvptx.cl`, or of `primitives.ll`.
pub fn substitutes(flags: Flags) -> Vec<Substitute> {
    let mut list = Vec::new();
    let mut add = |name: &str, parameters: &str, form: &str| {
        list.push(Substitute::new(name, parameters, &format!("__clutch_nvptx_{form}")));
    };
    for name in NATIVE {
        let native = format!("native_{name}");
        add(&native, "f", &native);
        if AS_HALF.contains(&name) {
            add(&format!("half_{name}"), "f", &native);
        }
        if flags.fast_relaxed_math && AS_RELAXED.contains(&name) {
            add(name, "f", &native);
        } else if ["exp", "exp10", "exp2", "rsqrt"].contains(&name)
            || (name == "sqrt" && !flags.correctly_rounded_divide_sqrt)
        {
            add(name, "f", name);
        }
    }
    for name in ["native_divide", "native_powr"] {
        add(name, "ff", name);
    }
    add("__clutch_atan_series", "d", "atan_series");
    for (code, ty) in [("f", "float"), ("d", "double")] {
        add("__clutch_log2_series", &code.repeat(2), &format!("log2_series_{ty}"));
        add("__clutch_power_series", code, &format!("power_series_{ty}"));
    }
    add("dot", "Dv4_cS_", "dot_signed");
    add("dot", "Dv4_hS_", "dot_unsigned");
    for name in ["mem_fence", "read_mem_fence", "write_mem_fence"] {
        add(name, "j", "mem_fence");
    }
    add("atomic_work_item_fence", "j12memory_order12memory_scope", "fence");
    // `fmin` and `fmax` are one instruction. Where the others are defined, only a zero's sign differs.
    for name in ["min", "max"].into_iter().filter(|_| flags.no_signed_zeros) {
        for types in ["ff", "Dv2_fS_", "Dv3_fS_", "Dv4_fS_", "Dv8_fS_", "Dv16_fS_"] {
            list.push(Substitute::new(name, types, &format!("_Z4f{name}{types}")));
        }
    }
    list
}

fn float_divisions(module: Module) -> impl Iterator<Item = Value> {
    let is_wanted = |at: &Value| at.is(Opcode::FDiv) && at.ty().scalar().bits() == Some(32);
    module.instructions().into_iter().filter(is_wanted)
}

fn mark(division: Value) -> Value {
    let module = division.block().function().module();
    module.node(&[module.float(32).with_bits(DIVISION_ULPS.to_bits().into())])
}

/// Marks the program's own divisions, before the library is linked.
pub fn mark_divisions(module: Module, flags: Flags) {
    if !flags.correctly_rounded_divide_sqrt {
        float_divisions(module).for_each(|at| at.set_metadata("fpmath", Some(mark(at))));
    }
}

pub fn lower_divisions(module: Module, flags: Flags) {
    let name =
        if flags.fast_relaxed_math { "llvm.nvvm.div.approx.f" } else { "llvm.nvvm.div.full" };
    for division in float_divisions(module).filter(|&at| at.metadata("fpmath") == Some(mark(at))) {
        let (builder, operands) = (Builder::before(division), [0, 1].map(|i| division.operand(i)));
        let divide = |operands: [Value; 2]| builder.intrinsic(name, &[], &operands);
        let in_lane = |lane| divide(operands.map(|vector| builder.extract(vector, lane)));
        division.replace(match division.ty().length() {
            Some(lanes) => {
                builder.aggregate(division.ty(), &Vec::from_iter((0..lanes).map(in_lane)))
            }
            None => divide(operands),
        });
    }
}
