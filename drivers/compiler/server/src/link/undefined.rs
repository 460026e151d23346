//! Finds what a program uses and nobody defines.

use super::{diagnostic, source_name};
use crate::ir::Value;
use inkwell::module::Module;

fn is_provided(name: &str) -> bool {
    ["llvm.", "__clutch_"].iter().any(|start| name.starts_with(start))
        || crate::prepare::is_lowered(name)
        || clutch_builtins::defines(name)
}

/// A diagnostic for each missing function or variable.
pub fn find(module: &Module) -> Vec<String> {
    let functions = module.get_functions().map(|function| ("function", function.as_global_value()));
    let variables = module.get_globals().map(|variable| ("variable", variable));
    functions
        .chain(variables)
        .filter(|(_, symbol)| symbol.is_declaration())
        .filter_map(|(kind, symbol)| {
            let symbol = Value::of(symbol);
            let (name, plain) = (symbol.name(), source_name(symbol));
            // LLVM lists the latest use first.
            let user = symbol.users().pop().filter(|_| !is_provided(&name))?;
            let overload =
                if name.starts_with("_Z") { format!(" ({name})") } else { String::new() };
            Some(diagnostic(user, &format!("the {kind} '{plain}'{overload} is not defined")))
        })
        .collect()
}
