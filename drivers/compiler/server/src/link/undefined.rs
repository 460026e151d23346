//! Finds what a program uses and nobody defines.

use super::{diagnostic, source_name};
use crate::ir::Value;
use inkwell::module::Module;

/// The starts of the names that the back ends lower themselves, beside `printf`.
const LOWERED: &[&str] = &[
    "llvm.",
    "__clutch_",
    "__translate_sampler_initializer",
    "__to_global",
    "__to_local",
    "__to_private",
    "__enqueue_kernel_",
    "__get_kernel_",
    "__read_pipe_",
    "__write_pipe_",
    "_Z10ndrange_",
    "_Z14enqueue_marker",
    "_Z12retain_event",
    "_Z13release_event",
    "_Z17create_user_event",
    "_Z14is_valid_event",
    "_Z21set_user_event_status",
    "_Z28capture_event_profiling_info",
    "_Z17get_default_queue",
];

fn is_provided(name: &str) -> bool {
    name == "printf"
        || LOWERED.iter().any(|start| name.starts_with(start))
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
