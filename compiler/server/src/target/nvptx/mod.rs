//! The back end for NVIDIA's GPUs: from a kernel's item function to PTX.

mod arithmetic;
mod atomics;
mod copies;
mod cover;
mod entry;
mod ids;
mod logic;
mod negations;
mod selects;
mod sub_groups;
mod switches;

use clutch_llvm::{FileType, Module, OptimizationLevel, OwnedModule, TargetMachine, space};
use clutch_protocol::Flags;
use clutch_protocol::launch::ENTRY_SYMBOL;
use clutch_protocol::launch::nvptx::{CompiledKernel, PRINT_WORDS, Variant, WARP_SIZE};

use super::{Isa, host};
use crate::Result;
use crate::prepare::{self, Arena, Options, Passes, Preserve, imports};

/// A GPU runs the PTX of any earlier architecture. The version is that of CUDA 11.8.
const ARCHITECTURES: [u32; 6] = [70, 75, 80, 86, 89, 90];
const PTX_VERSION: &str = "+ptx78";
/// The first architecture on which a kernel can wait for the one before it by itself.
const EARLY_STARTS: u32 = 90;

/// Compiles one kernel of a linked program. The error is a sentence for the program's author.
pub fn compile(
    module: OwnedModule,
    kernel: &str,
    flags: Flags,
    variant: &Variant,
) -> Result<CompiledKernel> {
    // The neutral passes run as for the host: NVPTX's analyses would take `spir64`'s generic address
    // space for constant memory.
    let neutral = host(&Default::default()).machine(OptimizationLevel::Default)?;
    let passes = Passes::new(&module, neutral, kernel);
    module.strip_debug_info();
    arithmetic::mark_divisions(*module, flags);
    let options = Options {
        flags,
        specialisation: &variant.specialisation,
        sub_group_size: variant.specialisation.sub_group_size.unwrap_or(WARP_SIZE),
        has_fma: true,
        preserve: Preserve::Semantics,
        blocks: &[],
        substitutes: &arithmetic::substitutes(flags),
    };
    let item = prepare::item_function(&passes, kernel, &options)?;
    if item.sub_group_size > WARP_SIZE {
        return Err(format!("sub-groups on this device have at most {WARP_SIZE} work-items"));
    }
    prepare::optimise(&passes, &item, options.preserve)?;
    let arena = Arena::of(&item)?;
    let prints = imports::prints(*module);
    selects::replace_empty_branches(item.function);
    switches::replace_small_switches(item.function);
    arithmetic::lower_divisions(*module, flags);
    atomics::lower(*module, flags);
    sub_groups::lower(&passes, &item)?;
    let argument_block = entry::argument_block(&item);
    let starts_early = variant.architecture >= EARLY_STARTS;
    entry::build(&passes, &item, &arena, starts_early)?;
    passes.stage("entry")?;

    let ptx = generate(&module, kernel, variant.architecture)?;
    let (arguments, variables) = (item.arguments, item.variables);
    Ok(CompiledKernel {
        ptx,
        arguments,
        argument_block,
        local_size: arena.size,
        prints,
        variables,
        starts_early,
    })
}

fn generate(module: &OwnedModule, kernel: &str, architecture: u32) -> Result<String> {
    let known = ARCHITECTURES.into_iter().rfind(|&known| known <= architecture);
    let machine = known.and_then(|known| {
        let (chip, level) = (format!("sm_{known}"), OptimizationLevel::Aggressive);
        TargetMachine::new("nvptx64-nvidia-cuda", &chip, PTX_VERSION, level)
    });
    let machine = machine.ok_or(format!("there is no code generator for sm_{architecture}"))?;
    let passes = Passes::new(module, machine, kernel);

    // NVPTX numbers global and local memory as `spir64` does. Constant and generic pointers become
    // its generic ones, whose space it infers again.
    module.merge_address_spaces(&[space::CONSTANT, space::GENERIC]);
    module.link_text(include_str!("primitives.ll"))?;
    for call in module.calls_of("__clutch_print_words") {
        call.replace(module.i64(PRINT_WORDS));
    }
    hide_symbols(**module)?;
    passes.run("default<O3>")?;
    copies::split(**module);
    logic::map(**module);
    negations::hide_from_shifts(**module);
    passes.stage("final")?;
    let (ptx, _) = passes.machine.emit(module, FileType::Assembly)?;
    passes.dump("code.ptx", || ptx.clone());
    Ok(String::from_utf8_lossy(&ptx).into_owned())
}

/// Leaves only the entry point visible, and gives all else names that PTX allows.
fn hide_symbols(module: Module) -> Result<()> {
    for (index, global) in module.globals().filter(|at| at.name() != ENTRY_SYMBOL).enumerate() {
        if !global.is_declaration() {
            global.set_exported(false);
            global.set_name(&format!("part{index}"));
        } else if global.is_function() && global.is_used() && !global.name().starts_with("llvm.") {
            return Err(format!("the kernel needs '{}', which a GPU does not have", global.name()));
        }
    }
    Ok(())
}
