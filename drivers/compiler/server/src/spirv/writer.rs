//! Neutral IR to SPIR-V, through LLVM's back end for it.

use super::Result;
use crate::ir;
use clutch_compiler_client::spirv::EXTENSIONS;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, RelocMode, Target, TargetTriple};
use std::sync::Once;

const TRIPLE: &str = "spirv64v1.4-unknown-unknown";

unsafe extern "C" {
    safe fn LLVMInitializeSPIRVTargetInfo();
    safe fn LLVMInitializeSPIRVTarget();
    safe fn LLVMInitializeSPIRVTargetMC();
    safe fn LLVMInitializeSPIRVAsmPrinter();
}

/// A module declares only those of the allowed extensions that it uses.
fn start_back_end() {
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
    let extensions = EXTENSIONS.iter().flat_map(|(_, names)| *names);
    let allowed: Vec<_> = extensions.map(|name| format!("+{}", name.to_string_lossy())).collect();
    let option = format!("--spirv-ext={}\0", allowed.join(","));
    let words = [c"clutch-compiler".as_ptr(), option.as_ptr().cast()];
    // SAFETY: both words are terminated, and LLVM copies what it keeps.
    unsafe { llvm_sys::support::LLVMParseCommandLineOptions(2, words.as_ptr(), c"".as_ptr()) };
}

pub fn write(context: &Context, module: &Module) -> Result<Vec<u8>> {
    static START: Once = Once::new();
    START.call_once(start_back_end);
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
