//! Joins translation units, and checks that the result is a whole program.

mod undefined;

use crate::prepare::call_graph;
use crate::prepare::ir::{Module, Value, space};
use crate::storage;
use clutch_compiler_client::options::Options;
use clutch_compiler_client::{Error, ErrorKind, Flags, Result};
use inkwell::context::Context;
use inkwell::module::Module as Owned;

/// Clang puts a kernel's body in a function of this prefix, for other kernels to call.
pub const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

pub fn join<'ctx>(context: &'ctx Context, modules: Vec<Owned<'ctx>>) -> Result<Owned<'ctx>> {
    let mut modules = modules.into_iter();
    let whole = modules.next().ok_or_else(|| Error::failed("there is nothing to link"))?;
    for module in modules {
        let module = std::mem::ManuallyDrop::new(module);
        // SAFETY: both modules are live and of one context. The call destroys the second.
        let (failed, errors) = storage::collect_errors(context, || unsafe {
            llvm_sys::linker::LLVMLinkModules2(whole.as_mut_ptr(), module.as_mut_ptr())
        });
        if failed != 0 {
            return Err(Error::failed(errors.join("; ").replace(BODY_PREFIX, "")));
        }
    }
    Ok(whole)
}

/// The flags of a linked program: a liberty holds if every part allows it, a demand if any makes it.
pub fn join_flags(parts: &[Flags], options: &Options) -> Flags {
    let demands = Flags {
        debug: true,
        opt_disable: true,
        correctly_rounded_divide_sqrt: true,
        zero_local_memory: true,
        ignores_link_options: true,
        ..Flags::default()
    }
    .to_bits();
    let bits = || parts.iter().map(|flags| flags.to_bits());
    let demanded = bits().fold(0, |all, bits| all | bits) & demands;
    let allowed = bits().fold(!demands, |all, bits| all & bits);
    let flags = Flags::from_bits(demanded | allowed);
    let asked = if flags.ignores_link_options { 0 } else { options.flags.to_bits() };
    let mut flags = Flags::from_bits(flags.to_bits() | asked);
    flags.ignores_link_options |= options.create_library && !options.enable_link_options;
    flags
}

/// Makes an executable of a module, or says what it lacks.
pub fn complete(module: Module) -> Result<()> {
    bind_kernel_calls(module);
    let mut errors = undefined::find(module);
    errors.extend(module.definitions().into_iter().filter_map(mismatched_call));
    errors.extend(recursion(module));
    if !errors.is_empty() {
        return Err(Error::new(ErrorKind::Failed, errors.concat()));
    }
    drop_unused(module);
    Ok(())
}

/// Programs include whole libraries and use little of them. What is dropped here is not stored,
/// nor read again for each kernel.
fn drop_unused(module: Module) {
    let is_idle = |function: &Value| !function.is_kernel() && !function.is_used();
    loop {
        let idle: Vec<_> = module.functions().into_iter().filter(is_idle).collect();
        if idle.is_empty() {
            break;
        }
        idle.into_iter().for_each(Value::erase);
    }
    let is_idle_table =
        |variable: &Value| variable.ty().space() == Some(space::CONSTANT) && !variable.is_used();
    module.variables().into_iter().filter(is_idle_table).for_each(Value::erase);
}

/// One unit may declare as a kernel what another defines as a plain function, or the reverse.
fn bind_kernel_calls(module: Module) {
    for function in module.functions() {
        let name = function.name();
        let meant = match name.strip_prefix(BODY_PREFIX) {
            Some(plain) if function.is_declaration() => module.function(plain),
            None if function.is_kernel() => module.function(&format!("{BODY_PREFIX}{name}")),
            _ => None,
        };
        if let Some(meant) = meant.filter(|meant| !meant.is_declaration()) {
            // A call's last operand is its callee.
            function
                .call_sites()
                .into_iter()
                .for_each(|call| call.set_operand(call.operands().count() - 1, meant));
        }
    }
}

fn mismatched_call(callee: Value) -> Option<String> {
    let call =
        callee.call_sites().into_iter().find(|call| call.called_type() != callee.held_type())?;
    Some(diagnostic(
        call,
        &format!("'{}' is declared with other types than it is defined with", source_name(callee)),
    ))
}

/// A cycle of calls that a kernel reaches.
fn recursion(module: Module) -> Option<String> {
    let kernels = module.definitions().into_iter().filter(|function| function.is_kernel());
    let cycle = call_graph::bottom_up(kernels.collect()).err()?;
    let call = cycle[1].call_sites().into_iter().find(|at| at.block().function() == cycle[0])?;
    let names: Vec<_> = cycle.into_iter().map(|at| format!("'{}'", source_name(at))).collect();
    let cause = format!("OpenCL C does not allow recursion, but {}", names.join(" calls "));
    Some(diagnostic(call, &cause))
}

/// The name of an overloaded function, and its parameters' mangled types.
pub fn unmangled(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// A symbol as the programmer wrote it.
pub fn source_name(symbol: Value) -> String {
    let name = symbol.name();
    unmangled(&name)
        .map(|(plain, _)| plain)
        .or(name.strip_prefix(BODY_PREFIX))
        .unwrap_or(&name)
        .to_owned()
}

fn diagnostic(at: Value, cause: &str) -> String {
    match at.position() {
        Some(position) => format!("{position}: error: {cause}\n"),
        None => format!("error: {cause}\n"),
    }
}
