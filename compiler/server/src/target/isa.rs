//! What the CPU back end needs to know of an instruction set.

use clutch_llvm::{Builder, Module, OptimizationLevel, TargetMachine, Value};
use clutch_vectoriser::Machine;

use crate::Result;
use crate::prepare::Substitute;

/// An architecture, with the extensions that one request may use.
pub trait Isa {
    fn machine(&self, level: OptimizationLevel) -> Result<TargetMachine>;

    /// Whether multiplication and addition can be fused.
    fn has_fma(&self) -> bool;

    /// The vector registers and masks to plan for. A test may name others in `tuning`.
    fn vector_unit(&self, tuning: &str) -> Machine;

    /// The library's functions that replace built-ins on this processor.
    fn substitutes(&self) -> Vec<Substitute>;

    /// Rewrites what is particular to it in a finished kernel, such as the calls of those substitutes.
    fn lower(&self, module: Module);

    /// Picks 32-bit elements from two registers by variable indices, if a few instructions can.
    fn permute(&self, builder: &Builder, sources: [Value; 2], indices: Value) -> Option<Value>;

    /// Reads a 64-bit counter that never runs backwards.
    fn clock(&self, builder: &Builder) -> Value;

    /// Sets the attributes that the code generator reads from a function.
    fn tune(&self, function: Value);

    /// The most bytes of stack that a call takes beyond the frame size that LLVM reports.
    fn frame_overhead(&self) -> u64;
}
