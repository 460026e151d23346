//! The CPU back end: from a kernel's item function to an ELF object.

mod check;
mod clean_up;
mod codegen;
mod deferral;
mod entry;
mod fibers;
mod memory;
mod simd;
mod yields;

use clutch_llvm::{OptimizationLevel, OwnedModule};
use clutch_protocol::Flags;
use clutch_protocol::launch::{CompiledKernel, DEFAULT_SUB_GROUP_SIZE, Executor, PlanId, Variant};

use crate::Result;
use crate::neutral::BODY_PREFIX;
use crate::prepare::enqueue::{self, EnqueuedBlock};
use crate::prepare::{self, Arena, Options, Passes, Preserve, imports};
use crate::target::{self, Isa};

/// Compiles one kernel of a linked program, and the blocks that it may enqueue.
pub fn compile(
    module: OwnedModule,
    kernel: &str,
    flags: Flags,
    variant: &Variant,
) -> Result<CompiledKernel> {
    // Debugging takes fibers.
    let flags = Flags { debug: flags.debug && !is_without_fibers(variant), ..flags };
    if flags.debug {
        // gdb cannot evaluate address spaces, and should know a kernel's body by the kernel's name.
        module.flatten_debug_info(BODY_PREFIX);
    }
    let blocks = enqueue::blocks_of(*module, kernel)?;
    let any_launch = Variant { specialisation: Default::default(), ..variant.clone() };
    let compile_block = |name| compile_one(module.clone(), name, flags, &any_launch, &blocks);
    let compiled_blocks = blocks.iter().map(|block| compile_block(&block.kernel));
    let compiled_blocks = compiled_blocks.collect::<Result<Vec<_>>>()?;
    let mut compiled = compile_one(module, kernel, flags, variant, &blocks)?;
    let block_variables = compiled_blocks.iter().find_map(|block| block.variables.clone());
    compiled.variables = compiled.variables.or(block_variables);
    compiled.blocks = compiled_blocks;
    Ok(compiled)
}

fn is_without_fibers(variant: &Variant) -> bool {
    matches!(variant.executor, Executor::Groups | Executor::GroupsAsBitcode)
}

fn compile_one(
    module: OwnedModule,
    kernel: &str,
    flags: Flags,
    variant: &Variant,
    blocks: &[EnqueuedBlock],
) -> Result<CompiledKernel> {
    let checked = matches!(variant.executor, Executor::Checked(_));
    let (preserve, level) = match (checked, flags.debug) {
        (true, _) => (Preserve::Accesses, OptimizationLevel::Default),
        (false, true) => (Preserve::Variables, OptimizationLevel::None),
        _ if variant.plan == PlanId::Unoptimised => (Preserve::Semantics, OptimizationLevel::None),
        (false, false) => (Preserve::Semantics, OptimizationLevel::Default),
    };
    let neutral = (variant.executor == Executor::GroupsAsBitcode).then(|| module.clone());
    let isa = target::host(&variant.target);
    let mut passes = Passes::new(&module, isa.machine(level)?, kernel);
    let options = Options {
        flags,
        specialisation: &variant.specialisation,
        sub_group_size: variant.specialisation.sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE),
        has_fma: isa.has_fma(),
        preserve,
        blocks,
        substitutes: &isa.substitutes(),
    };
    let item = prepare::item_function(&passes, kernel, &options)?;
    if preserve == Preserve::Semantics {
        memory::forget_volatile_constants(item.function);
    }
    let (mut sites, mut object_names) = (Vec::new(), Vec::new());
    if let Executor::Checked(checks) = variant.executor {
        object_names = check::instrument(&item, checks, &mut sites);
        passes.run("always-inline")?;
        passes.stage("checked")?;
    }
    memory::relax_alignment(*module);
    let may_defer = preserve == Preserve::Semantics && blocks.is_empty();
    let deferred = may_defer.then(|| deferral::deferred_plan(item.function, variant)).flatten();
    match deferred {
        Some(_) => passes.machine = isa.machine(OptimizationLevel::None)?,
        None => prepare::optimise(&passes, &item, preserve)?,
    }
    memory::lower_address_space_queries(&item);
    entry::define_imports(*module, &isa)?;
    prepare::normalise(&passes, &item)?;
    memory::realign_private(*module);

    let arena = Arena::of(&item)?;
    let has_barriers = !module.calls_of(yields::BARRIER).is_empty();
    let (prints, private_size) = (imports::prints(*module), memory::private_size(*module)?);
    let vectorised = match variant.executor {
        _ if flags.debug => Err("the program was built with -g".into()),
        _ if deferred.is_some() => Err("it is so long that it starts unoptimised".into()),
        Executor::Simd => simd::vectorise(&passes, &item, &arena, &isa, variant),
        Executor::Groups | Executor::GroupsAsBitcode => {
            Ok(simd::vectorise(&passes, &item, &arena, &isa, variant)?)
        }
        Executor::Fibers => Err("the fiber executor was asked for".into()),
        Executor::Checked(_) => Err("memory accesses are checked".into()),
    };
    let on_fibers = |reason| fibers::build_entry(&item, &arena, &mut sites, checked, reason);
    let built = vectorised.unwrap_or_else(on_fibers);

    if !flags.debug {
        module.strip_debug_info();
    }
    isa.lower(*module);
    entry::export(built.function, kernel);
    let (object, stack_size) = match neutral {
        Some(neutral) => (codegen::portable_bitcode(&passes, *neutral)?, 0),
        None => {
            codegen::set_attributes(*module, &isa, preserve);
            passes.stage("entry")?;
            clean_up::run(&passes, built.plan, flags.debug)?;
            if !flags.debug {
                codegen::split_long_blocks(*module);
            }
            passes.stage("final")?;
            codegen::emit(&passes, &isa)?
        }
    };

    Ok(CompiledKernel {
        name: item.name,
        object,
        entry: built.kind,
        arguments: item.arguments,
        arguments_size: item.arguments_size,
        local_size: arena.size,
        private_size,
        stack_size,
        sub_group_size: item.sub_group_size,
        has_barriers,
        spins: built.spins,
        duration: built.duration,
        prints,
        flush_denormals: flags.denorms_are_zero,
        has_debug_info: flags.debug,
        variables: item.variables,
        blocks: Vec::new(),
        sites,
        object_names,
        plan: built.plan.or(deferred.map(|_| PlanId::Unoptimised)),
        rivals: built.rivals.into_iter().chain(deferred).filter(|_| blocks.is_empty()).collect(),
        report: built.report,
    })
}
