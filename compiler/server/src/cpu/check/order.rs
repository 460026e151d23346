//! Tells the driver of barriers, fences and atomics, from which it knows what happens before what.

use std::collections::HashMap;

use clutch_llvm::{
    Access, AtomicOrdering, AtomicRMWBinOp, Builder, Loop, Loops, Opcode, Value, space,
};
use clutch_protocol::launch::check::{ORDER_SYMBOL, order};

use super::calls::Calls;
use crate::cpu::yields::{BARRIER, SUB_GROUP_BARRIER};
use crate::prepare::marks::{IN_GROUP, Role};

/// OpenCL C 1.x has no atomic load or store. Programs use `volatile` for flags between groups.
pub fn is_flag(access: Access) -> bool {
    let (instruction, is_global) =
        (access.instruction, access.pointer().ty().space() == Some(space::GLOBAL));
    let is_plain = instruction.is(Opcode::Load) || instruction.is(Opcode::Store);
    is_global && is_plain && instruction.is_volatile() && !instruction.is_atomic()
}

pub fn record(calls: &mut Calls, loops: &Loops, instructions: &[Value], finds_races: bool) {
    let (mut counters, mut scope) = (HashMap::new(), 0);
    let fences_global =
        |at: &Value| at.calls(BARRIER) && at.operand(0).integer() != Some(order::LOCAL as i64);
    // Without a release, no atomic access orders anything.
    let may_release = |at: &Value| {
        fences_global(at) || ordering_of(*at).is_some_and(|it| it & order::RELEASES != 0)
    };
    let follows_atomics = finds_races && instructions.iter().any(may_release);
    for &at in instructions {
        let mut call = |builder: Builder, kind: u64, flags: Option<Value>, word: Option<Value>| {
            let (module, description) = (builder.module, calls.describe(&builder, at, kind, None));
            let description = flags.map_or(description, |flags| builder.add(description, flags));
            let word = word.map_or(module.i64(0), |word| builder.word(word));
            calls.call_if(&builder, module.int(1).constant(1), ORDER_SYMBOL, &[description, word]);
        };
        if at.calls(IN_GROUP) {
            scope = if at.operand(0).is_zero() { 0 } else { order::IN_GROUP };
        } else if at.calls(BARRIER) {
            let builder = Builder::before(at);
            let (both, constant) = (order::LOCAL | order::GLOBAL, |bits| builder.module.i64(bits));
            let flags = match Role::of(at) {
                None | Some(Role::Barrier) => {
                    builder.binary(Opcode::And, builder.word(at.operand(0)), constant(both))
                }
                Some(Role::Wait) => constant(both | order::COPIES),
                _ => constant(0),
            };
            let around = loops.all.iter().filter(|cycle| cycle.contains(at));
            let iterations = around.fold(constant(0), |outer, cycle| {
                let count =
                    *counters.entry(cycle.header).or_insert_with(|| count_iterations(cycle));
                builder.add(builder.multiply(outer, constant(0x1_0000_0001)), count)
            });
            call(builder, order::BARRIER, Some(flags), Some(iterations));
        } else if at.calls(SUB_GROUP_BARRIER) && finds_races {
            call(Builder::before(at), order::ENTER_SUB_GROUP_BARRIER, None, None);
            call(Builder::after(at), order::LEAVE_SUB_GROUP_BARRIER, None, None);
        } else if let Some(ordering) = ordering_of(at).filter(|_| follows_atomics) {
            let Some(&access) = Access::of(at).first() else {
                call(Builder::before(at), order::FENCE | ordering, None, None);
                continue;
            };
            if access.writes {
                call(
                    Builder::before(at),
                    order::PUBLISH | ordering | scope,
                    None,
                    Some(access.pointer()),
                );
            }
            if !at.is(Opcode::Store) {
                call(
                    Builder::after(at),
                    order::OBSERVE | ordering | scope,
                    None,
                    Some(access.pointer()),
                );
            }
        }
    }
}

/// The [`order`] bits of an atomic access or a fence.
fn ordering_of(at: Value) -> Option<u64> {
    if Access::of(at).into_iter().any(is_flag) {
        return Some(order::LEGACY | order::ACQUIRES);
    }
    let is_atomic = at.is(Opcode::Fence)
        || !at.is(Opcode::Call) && !Access::of(at).is_empty() && at.is_atomic();
    Some(match is_atomic.then(|| at.ordering())? {
        // Locks are made of these two, with nothing else to order what they guard.
        _ if Role::of(at) == Some(Role::LegacyAtomic) => {
            let exchanges = at.atomic_operation().is_none_or(|it| it == AtomicRMWBinOp::Xchg);
            order::LEGACY | order::ACQUIRES | if exchanges { order::RELEASES } else { 0 }
        }
        AtomicOrdering::Acquire => order::ACQUIRES,
        AtomicOrdering::Release => order::RELEASES,
        AtomicOrdering::AcquireRelease | AtomicOrdering::SequentiallyConsistent => {
            order::ACQUIRES | order::RELEASES
        }
        _ => 0,
    })
}

fn count_iterations(cycle: &Loop) -> Value {
    let (function, first) = (cycle.header.function(), cycle.header.instructions().next());
    let (module, builder) =
        (function.module(), Builder::before(first.expect("a block has a terminator")));
    let count = builder.phi(module.int(64));
    let next = Builder::after(count).add(count, module.i64(1));
    for block in function.blocks() {
        for _ in block.successors().filter(|&to| to == cycle.header) {
            count.add_incoming(
                if cycle.blocks.contains(&block) { next } else { module.i64(0) },
                block,
            );
        }
    }
    count
}
