//! Work-items as SIMD lanes: the way into the vectoriser's IR, and back to LLVM's.

mod emit;
mod import;
mod intrinsics;
mod pieces;

use clutch_protocol::launch::{Entry, Executor, PlanId, Variant};
use clutch_vectoriser::{Choice, ONE_LANE, Request, Tuning};

use super::entry::{self, EntryPoint};
use super::fibers;
use crate::Result;
use crate::prepare::{self, Arena, Item, Passes};
use crate::target::Isa;

/// Holds a [`Tuning`], to test the vectoriser and to try other plans than its own.
pub const TUNING_VARIABLE: &str = "CLUTCH_COMPILER_TUNING";

/// Builds the entry point of a plan, or says why the kernel needs fibers.
pub fn vectorise(
    passes: &Passes,
    item: &Item,
    arena: &Arena,
    isa: &dyn Isa,
    variant: &Variant,
) -> Result<EntryPoint> {
    prepare::mark_disjoint_parameters(item);
    let settings = std::env::var(TUNING_VARIABLE).unwrap_or_default();
    let mut request = Request {
        local_size: item.specialisation.local_size,
        small_ids: item.specialisation.small_ids,
        sub_group_size: item.sub_group_size,
        minimise_code: !(item.specialisation.small_ids || item.specialisation.small_buffers),
        source_size: Some(item.function.instructions().len()),
        machine: isa.vector_unit(&settings),
        tuning: Tuning::parse(&settings),
    };
    let (kernel, handles) = import::kernel(item)?;
    let choose = |request: &Request, plan| {
        clutch_vectoriser::choose(&kernel, request, plan, &mut |pass, function| {
            passes.dump(&format!("{pass}.vir"), || function.to_string().into_bytes())
        })
    };
    let has_fibers = variant.executor == Executor::Simd;
    if !has_fibers {
        request.machine.page_bytes = 1;
    }
    // Bitcode leaves the lanes to the back end that will know the processor.
    let asked = if variant.executor == Executor::GroupsAsBitcode { ONE_LANE } else { variant.plan };
    let mut choice = choose(&request, asked);
    if choice.is_err() && !has_fibers {
        // One at a time, work-items get through most loops that lanes would not, such as a lock's.
        request.tuning.without_progress = true;
        choice = choose(&request, ONE_LANE);
    }
    let Choice { plan, code: vectorised, rivals } = choice.map_err(|reason| reason.0)?;
    let (spins, duration) = (vectorised.spins, vectorised.duration);
    if plan == PlanId::Scalar && has_fibers {
        let built = fibers::build_scalar_entry(item, arena, plan.to_string());
        return Ok(EntryPoint { spins, duration, plan: Some(plan), rivals, ..built });
    }
    passes.dump("report.txt", || vectorised.report.to_string().into_bytes());
    let groups = emit::function(item.function, &vectorised.function, &handles, isa);
    Ok(EntryPoint {
        function: entry::build_for_groups(item, arena, groups),
        kind: Entry::Groups {
            width: vectorised.report.width(),
            scratch_fixed: vectorised.scratch_fixed,
            scratch_per_item: vectorised.scratch_per_item,
            combines: vectorised.report.partials > 0,
        },
        spins,
        duration,
        plan: Some(plan),
        rivals,
        report: vectorised.report.to_string(),
    })
}
