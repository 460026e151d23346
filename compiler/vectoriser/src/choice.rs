//! Chooses the plan to compile, and names the rivals that the driver should time against it.
//!
//! The cost model only has to make a fair first guess and to rank the others. Timing decides.

use clutch_protocol::launch::{PlanId, Rival};

use crate::analysis::flow::Flow;
use crate::analysis::requirements::Requirements;
use crate::ir::{Function, Op};
use crate::layout::{Layout, Order};
use crate::pipeline::{Vectorised, vectorise};
use crate::plan::tile::MOST_PARTS;
use crate::request::{Request, Tuning, Unsupported};

/// A launch does not wait for code that widening has made this large and so many times larger.
const QUICK_SIZE: usize = 5000;
const QUICK_GROWTH: usize = 4;
/// Nanoseconds that compiling takes, and more for each instruction.
const COMPILE_START: f64 = 20e6;
const COMPILE_STEP: f64 = 60e3;
/// A scalar instruction takes this many times as long to compile, since more passes run on it.
const SCALAR_EFFORT: usize = 3;
/// Cycles for a scalar instruction.
const SCALAR_STEP: f64 = 0.3;
const FEW_LANES: u32 = 4;
/// A loop over the work-items of each region. Unlike [`PlanId::Scalar`] it suits barriers, and it
/// takes the kernel's vectors apart, after which LLVM can vectorise the loops that have them.
pub const ONE_LANE: PlanId = PlanId::Simd { order: Order::Along(0), lanes: 1, parts: Some(1) };

pub struct Choice {
    pub plan: PlanId,
    /// For [`PlanId::Scalar`] only its facts count, since the item function itself is the code.
    pub code: Vectorised,
    /// The cheapest first.
    pub rivals: Vec<Rival>,
}

/// `observe` is as for [`vectorise`], which may run more than once.
pub fn choose(
    kernel: &Function,
    request: &Request,
    asked: PlanId,
    observe: &mut dyn FnMut(&str, &Function),
) -> Result<Choice, Unsupported> {
    let flow = Flow::of(kernel)?;
    let needs = Requirements::of(kernel, &flow);
    let is_alone = request.local_size == Some([1; 3]);
    let plain = match needs {
        Requirements { sub_groups: true, .. } => &[][..],
        Requirements { barriers: true, .. } if !is_alone => &[ONE_LANE],
        _ if size(kernel) > QUICK_SIZE / 2 => &[PlanId::Scalar, ONE_LANE],
        _ => &[ONE_LANE, PlanId::Scalar],
    };
    let mut compile = |plan: PlanId| {
        let code = vectorise(kernel.clone(), &request_for(plan, request), observe)?;
        let plan = if plan == PlanId::Scalar && plain.contains(&plan) { plan } else { code.plan };
        Ok(Choice { plan, rivals: neighbours(plan, &code, request, &needs), code })
    };
    let Tuning { lanes, parts, order, scalar, rival, check, .. } = request.tuning;
    if scalar || lanes.or(parts).is_some() || order.is_some() {
        let choice = compile(if scalar { PlanId::Scalar } else { PlanId::Estimated })?;
        return Ok(Choice { rivals: Vec::new(), ..choice });
    }
    if !matches!(asked, PlanId::Quick | PlanId::Estimated) {
        return compile(asked);
    }

    let estimated = compile(PlanId::Estimated)?;
    let (scalar_size, widened_size) = (size(kernel), size(&estimated.code.function));
    let is_slow_to_compile = widened_size > QUICK_SIZE.max(QUICK_GROWTH * scalar_size);
    // Groups of one work-item with loops of its own are how kernels are written for CPUs.
    let is_for_cpus = is_alone && flow.headers().next().is_some();
    let lanes_gain_little = estimated.code.is_scatter_bound && plain.contains(&PlanId::Scalar);
    let starts_plain = !check
        && (is_for_cpus || lanes_gain_little || is_slow_to_compile && asked == PlanId::Quick);
    let simd = |&(layout, cost): &(Layout, f64)| {
        let plan = PlanId::Simd { order: layout.order, lanes: layout.lanes, parts: None };
        // A fused row may well be longer than the model dares to assume.
        (plan, cost * layout.fused().map_or(1.0, |_| layout.occupancy()), widened_size)
    };
    let steps = flow.order.iter().map(|&it| flow.weight(it) * kernel[it].insts.len() as f64);
    let scalar_cost = SCALAR_STEP * steps.sum::<f64>();
    let plain_options = plain.iter().map(|&plan| {
        // Scalar code keeps the kernel's own vectors whole.
        let size = request
            .source_size
            .filter(|_| plan == PlanId::Scalar)
            .unwrap_or(scalar_size)
            .min(scalar_size);
        (plan, scalar_cost * size as f64 / scalar_size.max(1) as f64, SCALAR_EFFORT * size)
    });
    let mut options: Vec<_> = estimated.code.estimates.iter().map(simd).collect();
    if lanes_gain_little && let Some(&(layout, cost)) = estimated.code.estimates.first() {
        // Rows that lie a power of two apart compete for one cache set, so fewer may be faster.
        let narrow = Layout { lanes: layout.lanes.min(FEW_LANES), ..layout };
        let (plan, cost, size) = simd(&(narrow, cost));
        options.retain(|option| option.0 != plan);
        options.push((plan, cost, size / 2));
    }
    options.extend(plain_options);

    let mut choice = match plain.first() {
        Some(&plan) if starts_plain => compile(plan)?,
        _ => estimated,
    };
    let is_chosen = |plan: PlanId| without_parts(plan) == without_parts(choice.plan);
    let own_cost = options.iter().find(|it| is_chosen(it.0)).map_or(scalar_cost, |it| it.1);
    let is_doubtful = starts_plain || !choice.code.report.notes.is_empty();
    for &(plan, cost, size) in options.iter().filter(|it| !is_chosen(it.0)) {
        // The price is this many times what compiling takes.
        let times = match cost / own_cost {
            ..4.0 if lanes_gain_little => 3.0,
            ..0.6 => 0.25,
            ..1.0 if is_doubtful => 1.0,
            ..2.0 if is_doubtful => 2.0,
            ..4.0 => SPECULATIVE,
            _ => continue,
        };
        choice.rivals.push(priced(plan, size, times));
    }
    choice.rivals.sort_by_key(|rival| rival.price);
    if choice.code.spins || request.minimise_code {
        choice.rivals.clear();
    }
    match choice.rivals.len() {
        count @ 1.. if rival => compile(choice.rivals[scalar_size % count].plan),
        _ => Ok(choice),
    }
}

/// The price of a plan that nothing speaks for, as a multiple of the time that compiling takes.
const SPECULATIVE: f64 = 8.0;

fn priced(plan: PlanId, size: usize, times: f64) -> Rival {
    Rival { plan, price: (times * (COMPILE_START + COMPILE_STEP * size as f64)) as u64 }
}

fn without_parts(plan: PlanId) -> PlanId {
    match plan {
        PlanId::Simd { order, lanes, .. } => PlanId::Simd { order, lanes, parts: None },
        other => other,
    }
}

fn request_for(plan: PlanId, request: &Request) -> Request {
    let tuning = match plan {
        PlanId::Quick | PlanId::Estimated => request.tuning,
        PlanId::Scalar | PlanId::Unoptimised => return request_for(ONE_LANE, request),
        PlanId::Simd { order, lanes, parts: busiest_parts } => {
            Tuning { order: Some(order), lanes: Some(lanes), busiest_parts, ..request.tuning }
        }
    };
    Request { tuning, ..*request }
}

/// The same order with twice or half the vectors side by side, or the lanes in each.
fn neighbours(
    plan: PlanId,
    code: &Vectorised,
    request: &Request,
    needs: &Requirements,
) -> Vec<Rival> {
    let (PlanId::Simd { order, lanes: lanes @ 2.., parts: Some(parts) }, Some(group)) =
        (plan, request.local_size)
    else {
        return Vec::new();
    };
    let native = request.machine.lanes();
    let room = if let Order::Fused(_) = order { u32::MAX } else { group.iter().product() };
    let shapes = [(lanes, 2 * parts), (lanes, parts / 2), (lanes / 2, parts), (2 * lanes, parts)];
    let fits = |&(new_lanes, new_parts): &(u32, u32)| {
        (1..=MOST_PARTS).contains(&new_parts)
            && new_lanes * new_parts <= room
            && (new_lanes == lanes
                || !needs.sub_groups && (native / 2..=2 * native).contains(&new_lanes))
    };
    let rival = |(lanes, parts)| {
        let plan = PlanId::Simd { order, lanes, parts: Some(parts) };
        priced(plan, size(&code.function), SPECULATIVE)
    };
    shapes.into_iter().filter(fits).map(rival).collect()
}

/// The instructions that LLVM has to work on. It makes several of each lane of a gather or scatter.
fn size(function: &Function) -> usize {
    let of = |inst: &crate::ir::Inst| match inst.op {
        Op::MaskedLoad { .. } | Op::MaskedStore { .. } => 3 * function[inst.args[0]].ty.lanes,
        _ => 1,
    };
    function.insts().map(|it| of(&function[it]) as usize).sum()
}
