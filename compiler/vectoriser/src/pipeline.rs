//! The vectoriser's steps, in order.

use std::collections::VecDeque;

use clutch_protocol::launch::{Duration, PlanId};

use crate::analysis::atomics::{self, Accumulators};
use crate::analysis::flow::Flow;
use crate::analysis::requirements::Requirements;
use crate::analysis::{duration, waits};
use crate::ir::Function;
use crate::layout::Layout;
use crate::passes::{batches, dead_code, ids, private, regions};
use crate::plan::candidate::{self, Candidate};
use crate::plan::tile::Tile;
use crate::plan::{Plan, Strategy, packed_slots};
use crate::report::Report;
use crate::request::{Request, Tuning, Unsupported};
use crate::verify::{Stage, verify};
use crate::widen::work_groups;

/// A function that runs a span of work-groups.
#[derive(Debug)]
pub struct Vectorised {
    /// It takes the kernel's parameters, then the address of a [`clutch_protocol::launch::Range`],
    /// that of its scratch memory, and the first and the end of the span.
    pub function: Function,
    /// Bytes of scratch memory, and more for each work-item of a group.
    pub scratch_fixed: u64,
    pub scratch_per_item: u64,
    /// A loop may wait for another work-group or for the host.
    pub spins: bool,
    pub duration: Duration,
    pub report: Report,
    pub plan: PlanId,
    /// Each layout that was compared, with its estimated cycles for a work-item.
    pub estimates: Vec<(Layout, f64)>,
    /// See [`Candidate::is_scatter_bound`].
    pub is_scatter_bound: bool,
}

/// The kernel must be reducible, with one back edge in each loop. `observe` gets the name and the
/// result of each pass. Needs stack in proportion to the kernel's length.
pub fn vectorise(
    kernel: Function,
    request: &Request,
    observe: &mut dyn FnMut(&str, &Function),
) -> Result<Vectorised, Unsupported> {
    let mut after = |pass: &str, stage: Stage, function: Function| {
        observe(pass, &function);
        if (cfg!(debug_assertions) || request.tuning.check)
            && let Err(faults) = verify(&function, stage)
        {
            panic!("the vectoriser's IR is ill-formed after `{pass}`:\n{faults}\n{function}");
        }
        function
    };

    // Until the kernel is cut into regions, no pass changes its blocks or edges.
    let kernel = after("import", Stage::Kernel, kernel);
    let flow = Flow::of(&kernel)?;
    let duration = duration::of(&kernel, &flow);
    let requirements = Requirements::of(&kernel, &flow);
    let kernel = after("dead_code", Stage::Kernel, dead_code::remove(kernel));

    // Which work-items share a vector changes all that follows, so each layout is tried this far.
    let mut layouts = VecDeque::from(candidate::layouts(request, &requirements));
    let (mut best, mut estimates) = (None::<Candidate>, Vec::new());
    while let Some(layout) = layouts.pop_front() {
        let item = ids::lower(kernel.clone(), &layout, request.sub_group_size);
        let item = after("ids", Stage::IdsLowered, item);
        let (item, private_size) = private::place(item, &flow, layout.lanes);
        let item = after("private", Stage::PrivatePlaced, dead_code::remove(item));
        let (regions, slot_types) = regions::cut(&item, &flow, &layout)?;
        let regions = regions.into_iter().map(|region| after("regions", Stage::Region, region));
        let candidate =
            Candidate::analyse(regions.collect(), &slot_types, private_size, layout, request)?;
        estimates.push((layout, candidate.cost_per_item()));
        if let Some(tiled) = candidate.better_tiled().filter(|_| request.tuning.order.is_none()) {
            layouts.push_front(tiled);
        } else if best.as_ref().is_none_or(|best| candidate.clearly_beats(best)) {
            best = Some(candidate);
        }
    }
    let best = best.ok_or(Unsupported::new("no layout fits it"))?;
    let (busiest, is_scatter_bound) = (best.busiest_region(), best.is_scatter_bound());
    let Candidate { layout, regions, record, waits } = best;

    // Whoever the kernel waits for may in turn be waiting for its updates.
    let spins = match request.tuning.without_progress {
        true => !waits.is_empty(),
        false => waits::spins(&waits)?,
    };
    let accumulators = if spins { Accumulators::new() } else { atomics::accumulators(&kernel) };
    let regions = regions.into_iter().enumerate().map(|(number, region)| {
        let Tuning { parts, busiest_parts, .. } = request.tuning;
        let parts = busiest_parts.filter(|_| number == busiest).or(parts);
        let strategy = Strategy::choose(&region, &layout, &record, request, parts);
        (region, strategy)
    });
    let mut regions: Vec<_> = regions.collect();
    packed_slots::extend(&mut regions, &record);
    let regions = regions.into_iter().map(|(mut region, strategy)| {
        if strategy.tile == Tile::SINGLE && record.alive.is_none() && strategy.packing.is_empty() {
            let ordered = batches::order(region.function, &region.shapes, &layout, &region.machine);
            region.function = after("batches", Stage::Region, ordered);
        }
        (region, strategy)
    });
    let plan = Plan { layout, regions: regions.collect(), record, accumulators };

    let (function, scratch) = work_groups::widen(&plan, request);
    let function = after("widen", Stage::Widened, dead_code::remove(function));
    let (scratch_fixed, scratch_per_item, report) =
        (scratch.fixed, scratch.per_item, Report::of(&plan));
    let parts = Some(plan.regions[busiest].1.tile.parts() as u32);
    let plan = PlanId::Simd { order: layout.order, lanes: layout.lanes, parts };
    Ok(Vectorised {
        function,
        scratch_fixed,
        scratch_per_item,
        spins,
        duration,
        report,
        plan,
        estimates,
        is_scatter_bound,
    })
}
