//! Gives atomics the scope, the order and the denormals that OpenCL promises.

use clutch_llvm::AtomicOrdering::{Acquire, AcquireRelease, Release, SequentiallyConsistent};
use clutch_llvm::{Access, AtomicRMWBinOp, Builder, Module, Opcode, Value, space};
use clutch_protocol::Flags;

pub fn lower(module: Module, flags: Flags) {
    for atomic in module.instructions().into_iter().filter(|at| at.is_atomic()) {
        let is_local =
            Access::of(atomic).iter().any(|it| it.pointer().ty().space() == Some(space::LOCAL));
        // The library orders all atomics for the whole system, which nothing on this device can observe.
        let scope = if is_local { "block" } else { "device" };
        atomic.set_scope(scope);
        if atomic.is(Opcode::AtomicRMW) {
            add_fences(atomic, scope);
            if !is_local && !flags.denorms_are_zero {
                keep_denormals(atomic);
            }
        }
    }
}

/// LLVM's back end makes a relaxed instruction of an `atomicrmw`, whatever its order.
fn add_fences(atomic: Value, scope: &str) {
    let order = atomic.ordering();
    if matches!(order, Release | AcquireRelease | SequentiallyConsistent) {
        Builder::before(atomic).fence(order).set_scope(scope);
    }
    if matches!(order, Acquire | AcquireRelease | SequentiallyConsistent) {
        Builder::after(atomic).fence(Acquire).set_scope(scope);
    }
}

/// Sends an addition of floats through `primitives.ll`.
fn keep_denormals(atomic: Value) {
    if atomic.atomic_operation() == Some(AtomicRMWBinOp::FAdd) && atomic.ty().bits() == Some(32) {
        let builder = Builder::before(atomic);
        let at = builder.convert(atomic.operand(0), builder.module.pointer(space::GENERIC));
        let arguments = [at, atomic.operand(1)];
        atomic.replace(builder.call_named("__clutch_add_relaxed", atomic.ty(), &arguments));
    }
}
