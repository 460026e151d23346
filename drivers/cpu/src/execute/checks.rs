//! The functions that code in checked mode calls, as [`clutch_protocol::launch::check`] describes them.

use clutch_protocol::launch::check::{REPORT_SYMBOL, TOUCH_SYMBOL};
use clutch_protocol::launch::{WorkItem, Worker};

use super::context::Context;
use super::fault::{Fault, FaultKind};
use super::shadow::{Cell, Stamp};
use clutch_native::loader::runtime;

/// The address of a function that compiled code leaves undefined: one of these, or a helper.
pub fn address_of(symbol: &str) -> Option<usize> {
    match symbol {
        REPORT_SYMBOL => Some(report_access as *const () as usize),
        TOUCH_SYMBOL => Some(touch_local as *const () as usize),
        _ => runtime::address_of(symbol),
    }
}

unsafe extern "C" fn report_access(
    worker: &Worker,
    item: &WorkItem,
    writes: u64,
    site: u64,
    object: u64,
    offset: u64,
    access_size: u64,
    object_size: u64,
) {
    let kind = match offset.checked_add(access_size) {
        Some(end) if end <= object_size => FaultKind::WriteToReadOnly,
        _ if writes != 0 => FaultKind::WriteOutOfBounds { object_size },
        _ => FaultKind::ReadOutOfBounds { object_size },
    };
    // SAFETY: compiled code passes the worker that it was called with.
    unsafe { report(worker, item, Fault { kind, site, object, offset, access_size }) };
}

unsafe extern "C" fn touch_local(
    worker: &Worker,
    item: &WorkItem,
    touch: u64,
    site: u64,
    object: u64,
    offset: u64,
    access_size: u64,
    address: u64,
    time: u64,
) {
    let start = address.wrapping_sub(worker.local as u64);
    if start.checked_add(access_size).is_none_or(|end| end > worker.local_size) {
        return;
    }
    // SAFETY: a checked kernel's scratch is zeroed, aligned, and has a cell for each local byte.
    let (range, cells) = unsafe {
        let first = worker.scratch.cast::<Cell>().add(start as usize);
        (&*worker.range, std::slice::from_raw_parts_mut(first, access_size as usize))
    };
    let ([x, y, z], [width, height, _]) = (item.local_id, range.local_size);
    let now = Stamp::new(time, (z * height + y) * width + x, site);
    let mut first_race = None;
    // The bytes of an access mostly have one history, which is then judged once.
    for alike in cells.chunk_by_mut(|one, other| one == other) {
        let mut cell = alike[0];
        first_race = first_race.or(cell.touch(now, touch));
        alike.fill(cell);
    }
    if let Some((race, other)) = first_race {
        let kind = FaultKind::Race(race, other);
        // SAFETY: compiled code passes the worker that it was called with.
        unsafe { report(worker, item, Fault { kind, site, object, offset, access_size }) };
    }
}

/// # Safety
/// The worker must be one that running code was given.
unsafe fn report(worker: &Worker, item: &WorkItem, fault: Fault) {
    // SAFETY: such a worker's context and range are valid.
    let (context, range) = unsafe { (Context::of(worker), &*worker.range) };
    let global_id = std::array::from_fn(|axis| {
        let start = item.group_id[axis] * range.enqueued_local_size[axis];
        range.global_offset[axis].wrapping_add(start + item.local_id[axis])
    });
    context.tree.diagnostics.fault(&context.code.compiled, &fault, global_id);
}
