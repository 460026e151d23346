//! Makes a read of some components of a vector in shared memory touch only those. Clang loads the
//! whole vector, which would seem to race with writes of the others.

use std::collections::{BTreeSet, HashMap};

use clutch_llvm::{Builder, Opcode, Value, space};

/// For the first of each new group of loads: the alignment of its vector, and its offset there.
pub type Alignments = HashMap<Value, (u64, u64)>;

pub fn narrow_loads(function: Value) -> Alignments {
    let mut alignments = Alignments::new();
    for load in function.instructions().into_iter().filter(|at| at.is(Opcode::Load)) {
        let (ty, address) = (load.ty(), load.operand(0));
        let is_shared = !matches!(address.ty().space(), Some(space::PRIVATE | space::CONSTANT));
        let Some(length) = ty.length().filter(|_| is_shared) else { continue };
        let Some(lanes) =
            used_lanes(load, length).filter(|it| (1..length as usize).contains(&it.len()))
        else {
            continue;
        };
        let (builder, size) = (Builder::before(load), function.module().size_of(ty.scalar()));
        let mut vector = ty.zero();
        for (index, lane) in lanes.into_iter().enumerate() {
            let offset = u64::from(lane) * size;
            let part = builder.load(ty.scalar(), builder.offset(address, offset));
            part.set_alignment(1 << (load.alignment() | offset).trailing_zeros());
            part.set_volatile(load.is_volatile());
            part.set_metadata(
                crate::prepare::marks::ROLE,
                load.metadata(crate::prepare::marks::ROLE),
            );
            alignments.insert(part, if index == 0 { (load.alignment(), offset) } else { (1, 0) });
            vector = builder.insert_element(vector, part, builder.module.i32(lane));
        }
        load.replace(vector);
    }
    alignments
}

/// `None` if they may be all.
fn used_lanes(vector: Value, length: u32) -> Option<BTreeSet<u32>> {
    let mut lanes = BTreeSet::new();
    for user in vector.users() {
        match user.opcode()? {
            Opcode::ExtractElement => _ = lanes.insert(user.operand(1).integer()? as u32),
            Opcode::ShuffleVector if user.operand(1) != vector => {
                // A vector of three is loaded as four and cut, before a component is taken.
                let mask = user.mask();
                let used = used_lanes(user, mask.len() as u32);
                let is_used = |at: &u32| used.as_ref().is_none_or(|used| used.contains(at));
                lanes.extend((0..).zip(mask).filter(|(at, _)| is_used(at)).map(|(_, lane)| lane));
            }
            _ => return None,
        }
    }
    lanes.retain(|&lane| lane < length);
    Some(lanes)
}
