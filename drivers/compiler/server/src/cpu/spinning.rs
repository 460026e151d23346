//! Finds the loops that may wait for another work-item to change memory.

use std::collections::HashSet;

use clutch_launch::Site;

use crate::prepare::ir::{Access, Loop, Loops, Opcode, Value, space};

pub fn may_spin(cycle: &Loop) -> bool {
    polls(cycle).any(|poll| !decided_by(poll, cycle).is_empty())
}

pub fn waits_for_other_groups(function: Value) -> bool {
    Loops::of(function).all.iter().any(|cycle| {
        let mut shared =
            polls(cycle).filter(|poll| poll.operand(0).ty().space() != Some(space::LOCAL));
        shared.any(|poll| !decided_by(poll, cycle).is_empty())
    })
}

/// A loop that changes nothing, and ends once one word has changed. The work-item that is to change
/// it may come later in the group, which neither lanes in lockstep nor a loop over them can serve.
pub fn idle_wait(function: Value) -> Option<Site> {
    Loops::of(function).all.iter().find_map(|cycle| {
        let has_effect = |at: Value| {
            let is_shared_write = |access: &Access| {
                access.writes && access.pointer().ty().space() != Some(space::PRIVATE)
            };
            at.calls("__clutch_") || Access::of(at).iter().any(is_shared_write) && !only_reads(at)
        };
        if cycle.instructions().any(has_effect) {
            return None;
        }
        let leaves = |at: &Value| at.block().successors().any(|next| !cycle.blocks.contains(&next));
        let mut fixed = polls(cycle).filter(|poll| !cycle.contains(poll.operand(0)));
        fixed.find(|&poll| decided_by(poll, cycle).iter().any(leaves)).map(Value::site)
    })
}

/// Before OpenCL 2.0 an atomic load was written as an operation with 0.
fn only_reads(access: Value) -> bool {
    access.is(Opcode::LLVMAtomicRMW)
        && access.operand(1).is_zero()
        && access.keeps_value_with_zero()
}

/// The loop's reads of memory that others may change at any time.
fn polls(cycle: &Loop) -> impl Iterator<Item = Value> {
    cycle.instructions().filter(|at| {
        (at.is_atomic() || at.is(Opcode::LLVMLoad) && at.is_volatile())
            && at.is_used()
            && at.operand(0).ty().space() != Some(space::PRIVATE)
    })
}

/// The branches in the loop that depend on `poll`, and the stores that keep it for later ones.
fn decided_by(poll: Value, cycle: &Loop) -> Vec<Value> {
    let (mut pending, mut seen) = (vec![poll], HashSet::new());
    while let Some(value) = pending.pop() {
        pending.extend(
            value.users().into_iter().filter(|&user| cycle.contains(user) && seen.insert(user)),
        );
    }
    let keeps =
        |at: &Value| at.is(Opcode::LLVMStore) && at.operand(1).base().is(Opcode::LLVMAlloca);
    seen.into_iter().filter(|at| at.is(Opcode::LLVMBr) || keeps(at)).collect()
}
