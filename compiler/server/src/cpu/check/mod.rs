//! Checked mode: tests each access against its [`objects`], tells the driver of [`accesses`] to
//! shared memory and of their [`order`], and follows uninitialised [`values`].
//!
//! It runs before optimisation, which would assume that no access is wrong.

mod accesses;
mod calls;
mod components;
mod objects;
mod order;
mod values;

use clutch_llvm::{Access, Loops, Opcode, Value};
use clutch_protocol::launch::Site;
use clutch_protocol::launch::check::Checks;

use crate::prepare::Item;
use crate::prepare::marks::{IN_GROUP, Role};
use accesses::Checker;
use calls::Calls;
use objects::Objects;
use values::Values;

/// Adds the checks to the item function. Returns the names of the objects that faults refer to.
pub fn instrument(item: &Item, mut checks: Checks, sites: &mut Vec<Site>) -> Vec<String> {
    // The program's functions that stay calls are not checked, so what they initialise is unseen.
    let is_own =
        |function: &Value| function.instructions().into_iter().all(|at| Role::of(at).is_none());
    let mut called = item.module().definitions();
    called.retain(|&function| function != item.function);
    checks.uninitialised &=
        !called.iter().filter(|it| is_own(it)).any(|it| !Access::all_in(*it).is_empty());

    let alignments = components::narrow_loads(item.function);
    let loops = Loops::of(item.function);
    let mut instructions = loops.instructions();
    // The objects replace these.
    instructions.retain(|at| !at.is(Opcode::Alloca));
    let steps = instructions.iter().filter(|at| at.is(Opcode::GetElementPtr));
    steps.for_each(|step| step.allow_wrapping());

    let mut objects = Objects::of(item, checks.uninitialised);
    let mut checker = Checker::new(item, checks, &instructions, &mut objects, alignments);
    let mut calls = Calls::new(item, sites);
    order::record(&mut calls, &loops, &instructions, checks.races);
    let mut values = Values::new(&instructions, checks.uninitialised);
    for instruction in instructions {
        if !checker.check(instruction, &mut calls, &mut values) {
            values.follow(instruction, &mut calls, &mut objects);
        }
    }
    values.finish();
    checker.finish();
    item.module().calls_of(IN_GROUP).into_iter().for_each(Value::erase);
    objects.finish()
}
