//! What a kernel's meaning demands of the way it is run.

use crate::analysis::flow::Flow;
use crate::analysis::liveness::homes;
use crate::ir::{Binary, Exit, Foreign, Function, Inst, Op, Query, Value, space};

#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// It has barriers or local memory, so one group must end before the next starts.
    pub groups: bool,
    /// It asks for its local or group id along x.
    pub ids_of_groups: bool,
    /// Each vector must be one sub-group.
    pub sub_groups: bool,
    /// It spins on a lock, which a lane could hold while it waits for its neighbours.
    pub one_at_a_time: bool,
    /// It moves 8-bit or 16-bit data, of which a register holds more.
    pub narrow_data: bool,
}

impl Needs {
    pub fn of(kernel: &Function, flow: &Flow) -> Self {
        let home = homes(kernel);
        let mut needs = Self::default();
        for &block in &flow.order {
            needs.groups |= kernel[block].exit == Exit::Barrier;
            let used = crate::analysis::liveness::uses(kernel, block);
            needs.groups |=
                used.map(|it| kernel[it].ty.address_space()).any(|it| it == Some(space::LOCAL));
            for inst in kernel[block].insts.iter().map(|&value| &kernel[value]) {
                if let Some(header) = flow.innermost(block) {
                    let is_fixed = |it: Value| {
                        home[it.index()].is_none_or(|home| !flow.contains(header, home))
                    };
                    needs.one_at_a_time |= tries_lock(inst, is_fixed);
                }
                let moved =
                    if let Op::Store { .. } = inst.op { kernel[inst.args[1]].ty } else { inst.ty };
                needs.narrow_data |=
                    matches!(inst.op, Op::Load { .. } | Op::Store { .. }) && moved.bits() < 32;
                needs.sub_groups |= matches!(inst.op, Op::Ballot | Op::ReadLane);
                needs.ids_of_groups |=
                    matches!(inst.op, Op::Query(Query::LocalId(0) | Query::GroupId(0)));
            }
        }
        needs
    }
}

/// Whether an instruction in a loop is an attempt to take a lock. `is_fixed` tells the values that
/// the loop does not change.
fn tries_lock(inst: &Inst, is_fixed: impl Fn(Value) -> bool) -> bool {
    match (&inst.op, &inst.args[..]) {
        (Op::Atomic { operation: None | Some(Binary::Or), .. }, &[address, _]) => is_fixed(address),
        // One that only updates a value expects what it has just read.
        (Op::Foreign { kind: Foreign::CompareExchange, .. }, &[address, expected, _]) => {
            is_fixed(address) && is_fixed(expected)
        }

        _ => false,
    }
}
