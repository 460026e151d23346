//! Target-neutral lowering: from a program to the *item function* of one of its kernels.
//!
//! The item function runs one work-item. The library is linked and all is inlined into it, but for
//! `noinline` functions that use no primitive. Its parameters are the same for a whole launch, and
//! no opaque type, `local` variable or program-scope variable is left in it. A back end still has
//! to lower the primitives of the library's `primitives.h` that do not concern opaque types, and
//! to define the functions in [`imports`].

mod aliasing;
mod arena;
mod arguments;
mod arithmetic;
mod components;
mod debugger;
pub mod enqueue;
pub mod generic;
pub mod imports;
mod inlining;
mod item;
mod launch_facts;
mod library;
pub mod marks;
mod opaque;
mod optimise;
mod options;
mod passes;
mod powers;
mod printf;
mod reducible;
mod slots;
pub mod symbols;
#[cfg(test)]
mod tests;
mod unroll;
pub mod variables;
mod wrapping;

pub use aliasing::{distinct_parameters, mark_disjoint_parameters};
pub use arena::Arena;
pub use item::{Item, Parameter};
pub use library::{Substitute, is_lowered};
pub use optimise::{normalise, optimise};
pub use options::{Options, Preserve};
pub use passes::{DUMP_DIRECTORY, Passes};

use crate::Result;

/// Reduces the module to the item function of `kernel` and what it needs, ready for [`optimise`].
pub fn item_function(passes: &Passes, kernel: &str, options: &Options) -> Result<Item> {
    let module = **passes.module;
    let kernel = module
        .function(kernel)
        .filter(|function| !function.is_declaration())
        .ok_or_else(|| format!("the program has no kernel named '{kernel}'"))?;
    let kernel_name = kernel.name();
    passes.stage("program")?;

    // All kernels must agree on the variables, so they are laid out before anything is dropped.
    let variables = variables::lay_out(module)?;
    enqueue::lower(module, options.blocks)?;
    symbols::isolate(kernel);
    inlining::forget_addresses(module);
    passes.run("globaldce")?;
    let variables = module.variables().into_iter().any(symbols::is_in_block).then_some(variables);
    let mut item = Item::new(kernel, kernel_name, variables, options)?;

    if options.preserve == Preserve::Variables {
        debugger::describe_shared_variables(module);
    }
    aliasing::forget_restrict(module);
    components::narrow_stores(module);
    arithmetic::guard_division(module);
    printf::lower(module)?;
    if options.preserve == Preserve::Accesses {
        marks::mark_unset_variables(module);
        marks::mark_scopes(module);
    }
    passes.run(match options.preserve {
        Preserve::Semantics => "function(lower-expect,sroa,early-cse,simplifycfg)",
        Preserve::Accesses => "function(mem2reg)",
        Preserve::Variables => "no-op-module",
    })?;
    powers::multiply_out(module);
    arithmetic::apply_fast_math(passes, options)?;
    let own = (options.preserve == Preserve::Accesses)
        .then(|| module.definitions().into_iter().map(|function| function.name()).collect());
    library::link(module)?;
    library::substitute(module, options.substitutes)?;
    if let Some(own) = own {
        marks::mark_library(module, &own);
    }
    arithmetic::settle_rounding(module, options.has_fma);
    passes.stage("linked")?;

    inlining::choose_inlining(item.function);
    passes.run("always-inline,globaldce")?;
    item.adopt_globals()?;
    passes.run(match options.preserve {
        Preserve::Semantics => "function(sroa,early-cse,simplifycfg),globaldce",
        Preserve::Accesses => "function(mem2reg),globaldce",
        Preserve::Variables => "globaldce",
    })?;
    if options.preserve == Preserve::Semantics {
        generic::resolve(&item);
    }
    // What is found up to here holds for every launch, so the driver may use it for any variant.
    arguments::describe_uses(&mut item);
    wrapping::wrap_signed_arithmetic(module);

    opaque::lower(item.function, options.specialisation)?;
    library::check_resolved(module)?;
    launch_facts::bind(&item);
    arguments::bind(&item);
    passes.stage("inlined")?;
    Ok(item)
}
