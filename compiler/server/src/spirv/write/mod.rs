//! Neutral IR, as clang leaves it, to SPIR-V.
//!
//! SPIR-V's pointers have types and LLVM's do not. So a pointer keeps the type that it is born with,
//! is cast where an instruction needs another, and points to bytes wherever it is stored or merged.

mod assembly;
mod builtins;
mod constants;
mod functions;
mod instructions;
mod types;

use super::tables::Id;
use crate::Result;
use assembly::Assembly;
use clutch_llvm::{Block, Module, Type, Value};
use clutch_protocol::{Flags, Profile};
use std::collections::HashMap;

/// A result and its type.
#[derive(Clone, Copy)]
struct Typed {
    id: Id,
    ty: Id,
}

struct Writer<'a> {
    module: Module,
    flags: Flags,
    profile: &'a Profile,
    out: Assembly,
    types: HashMap<Type, Id>,
    values: HashMap<Value, Typed>,
    labels: HashMap<Block, Id>,
    /// The built-in variables, by their functions' names.
    inputs: std::collections::BTreeMap<&'static str, Id>,
    /// The `OpString` of each source file, and the line that the code in hand is from.
    files: HashMap<String, Id>,
    line: Option<(Id, u32)>,
    /// The variables whose initialisers are being written.
    initialising: Vec<Value>,
}

pub fn write(module: Module, flags: Flags, profile: &Profile) -> Result<Vec<u8>> {
    module.simplify(c"function(mem2reg),globaldce,cgscc(function-attrs)");
    let mut writer = Writer {
        module,
        flags,
        profile,
        out: Assembly::new(),
        types: HashMap::new(),
        values: HashMap::new(),
        labels: HashMap::new(),
        inputs: Default::default(),
        files: HashMap::new(),
        line: None,
        initialising: Vec::new(),
    };
    writer.whole_module().map_err(|cause| format!("cannot write SPIR-V: {cause}"))?;
    writer.out.finish()
}
