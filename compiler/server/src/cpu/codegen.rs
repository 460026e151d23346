//! The last step of the CPU back end: from LLVM IR to an object that the driver can load.

use clutch_llvm::{Builder, FileType, Module, Opcode, Place, Value};

use crate::Result;
use crate::prepare::{Passes, Preserve};
use crate::target::Isa;

/// The instructions in each piece of a long block.
const BLOCK_LENGTH: usize = 600;

/// Sets what the code generator reads from each function.
pub fn set_attributes(module: Module, isa: &dyn Isa, preserve: Preserve) {
    for function in module.functions().into_iter().filter(|at| !at.name().starts_with("llvm.")) {
        function.use_c_convention();
        function.set_string_attribute("no-builtins", "");
        isa.tune(function);
        if preserve == Preserve::Variables {
            function.set_string_attribute("frame-pointer", "all");
            function.set_attribute_number(Place::Function, "uwtable", 2);
        }
    }
}

/// Bitcode with the triple and the layout of `neutral`, and nothing of this processor's in it.
pub fn portable_bitcode(passes: &Passes, neutral: Module) -> Result<Vec<u8>> {
    let functions = passes.module.functions().into_iter();
    functions.filter(|at| !at.name().starts_with("llvm.")).for_each(Value::use_c_convention);
    passes.run("always-inline,globaldce,function(sroa,early-cse,simplifycfg)")?;
    passes.module.adopt_target(neutral);
    passes.stage("final")?;
    Ok(passes.module.to_bitcode())
}

/// Cuts up very long blocks: scheduling one takes time in the square of its length.
pub fn split_long_blocks(module: Module) {
    for block in module.definitions().into_iter().flat_map(Value::blocks) {
        let instructions: Vec<_> = block.instructions().collect();
        let stays_first = |at: &Value| at.is(Opcode::Phi) || at.is(Opcode::Alloca);
        let mut lead = instructions.iter().rposition(stays_first).unwrap_or(0);
        let mut rest = &instructions[..];
        while rest.len() > lead + 2 * BLOCK_LENGTH {
            let (start, others) = rest.split_at(std::mem::take(&mut lead) + BLOCK_LENGTH);
            Builder::split_off_start(block, start).opaque_jump(block);
            rest = others;
        }
    }
}

/// The object, and the bytes of stack that its code needs.
pub fn emit(passes: &Passes, isa: &dyn Isa) -> Result<(Vec<u8>, u64)> {
    passes.dump("code.s", || {
        let assembly = passes.machine.emit(&passes.module.clone(), FileType::Assembly);
        assembly.map_or_else(String::into_bytes, |(text, _)| text)
    });
    let (object, frames) = passes.machine.emit(passes.module, FileType::Object)?;
    passes.dump("code.o", || object.clone());

    // There is no recursion, so the sum of all frames bounds any chain of calls.
    let overhead = isa.frame_overhead();
    Ok((object, frames.iter().fold(overhead, |sum, frame| sum + frame + overhead)))
}
