//! Neutral IR to SPIR-V, through LLVM's back end for it.

use super::Result;
use crate::ir;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, RelocMode, Target, TargetTriple};

const TRIPLE: &str = "spirv64v1.4-unknown-unknown";

unsafe extern "C" {
    safe fn LLVMInitializeSPIRVTargetInfo();
    safe fn LLVMInitializeSPIRVTarget();
    safe fn LLVMInitializeSPIRVTargetMC();
    safe fn LLVMInitializeSPIRVAsmPrinter();
}

pub fn write(context: &Context, module: &Module) -> Result<Vec<u8>> {
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
    let triple = TargetTriple::create(TRIPLE);
    let target = Target::from_triple(&triple).map_err(|error| error.to_string())?;
    let machine = target.create_target_machine(
        &triple,
        "",
        "",
        OptimizationLevel::None,
        RelocMode::Default,
        CodeModel::Default,
    );
    let machine = machine.ok_or("this LLVM cannot write SPIR-V")?;
    module.set_triple(&triple);
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    module.strip_debug_info();
    module
        .run_passes("mem2reg", &machine, PassBuilderOptions::create())
        .map_err(|error| error.to_string())?;
    match ir::collect_errors(context, || machine.write_to_memory_buffer(module, FileType::Object)) {
        (Ok(buffer), errors) if errors.is_empty() => Ok(buffer.as_slice().to_vec()),
        (Err(error), _) => Err(error.to_string()),
        (_, errors) => Err(errors.join("; ")),
    }
}
