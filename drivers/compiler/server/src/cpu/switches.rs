//! The points at which a fiber gives way: barriers, sub-group operations and spinning loops.

use std::collections::HashSet;
use std::mem::offset_of;

use clutch_launch::{Imports, Site};

use super::entry::call_import;
use crate::prepare::ir::{Builder, Loop, Loops, Opcode, Place, Value, space};

pub const BARRIER: &str = "__clutch_barrier";
pub const SUB_GROUP_BARRIER: &str = "__clutch_sub_group_barrier";
const BALLOT: &str = "__clutch_sub_group_ballot";
const SHUFFLE: &str = "__clutch_sub_group_shuffle";
const PAUSE: &str = "__clutch_pause";

/// Makes each such point of an item entry call its import, and says whether there are any.
pub fn lower(entry: Value, sites: &mut Vec<Site>) -> bool {
    let (module, own, loops) = (entry.module(), entry.parameters(), Loops::of(entry));
    let is_sub_group_operation =
        |at: Value| [SUB_GROUP_BARRIER, BALLOT, SHUFFLE].iter().any(|name| at.calls(name));
    for cycle in &loops.all {
        // Without a last site in the loop, lanes that skip an operation would be at a lower site,
        // in the next iteration, than those that wait in it.
        let rejoins = cycle.instructions().any(is_sub_group_operation).then_some(SUB_GROUP_BARRIER);
        for name in may_spin(cycle, &[space::PRIVATE]).then_some(PAUSE).into_iter().chain(rejoins) {
            for latch in &cycle.latches {
                Builder::before(latch.terminator()).call_named(name, module.void(), &[]);
            }
        }
    }

    let mut switches = false;
    let instructions: Vec<_> = loops.order.iter().flat_map(|block| block.instructions()).collect();
    for call in instructions {
        let Some(name) = call.callee().map(Value::name) else { continue };
        let site = module.i32(sites.len() as u32);
        let (import, result, arguments) = match name.as_str() {
            PAUSE => (offset_of!(Imports, pause), module.void(), vec![]),
            BARRIER => (offset_of!(Imports, barrier), module.void(), vec![site]),
            SUB_GROUP_BARRIER => {
                (offset_of!(Imports, sub_group_ballot), module.int(32), vec![site, module.i32(0)])
            }
            BALLOT => {
                (offset_of!(Imports, sub_group_ballot), call.ty(), vec![site, call.operand(0)])
            }
            SHUFFLE => (
                offset_of!(Imports, sub_group_shuffle),
                call.ty(),
                vec![site, call.operand(0), call.operand(1)],
            ),
            _ => continue,
        };
        sites.push(call.site());
        let arguments = [&own[1..], &arguments].concat();
        let switch = call_import(&Builder::before(call), own[0], import, result, &arguments);
        switch.add_attributes(Place::Function, &["convergent"]);
        call.replace(switch);
        switches = true;
    }
    switches
}

pub fn waits_for_other_groups(function: Value) -> bool {
    Loops::of(function).all.iter().any(|cycle| may_spin(cycle, &[space::PRIVATE, space::LOCAL]))
}

/// Whether a branch in the loop depends on memory, outside the `ignored` spaces, that another
/// work-item may be about to change.
fn may_spin(cycle: &Loop, ignored: &[u32]) -> bool {
    let polls = |at: &Value| {
        let is_volatile_load = at.is(Opcode::LLVMLoad) && at.is_volatile();
        (at.is_atomic() || is_volatile_load)
            && at.is_used()
            && at.operand(0).ty().space().is_some_and(|space| !ignored.contains(&space))
    };
    let mut pending: Vec<_> = cycle.instructions().filter(polls).collect();
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        let is_kept = value.is(Opcode::LLVMStore) && value.operand(1).base().is(Opcode::LLVMAlloca);
        if is_kept || value.is(Opcode::LLVMBr) {
            return true;
        }
        pending.extend(
            value.users().into_iter().filter(|&user| cycle.contains(user) && seen.insert(user)),
        );
    }
    false
}
