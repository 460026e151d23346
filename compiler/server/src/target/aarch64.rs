//! The AArch64 instruction set, with NEON.

use clutch_llvm::{Builder, Module, Opcode, OptimizationLevel, TargetMachine, Value};
use clutch_protocol::launch::Target;
use clutch_vectoriser::Machine;

use super::isa::Isa;
use crate::Result;
use crate::prepare::Substitute;

pub fn host(target: &Target) -> impl Isa {
    AArch64(target)
}

struct AArch64<'a>(&'a Target);

impl Isa for AArch64<'_> {
    fn machine(&self, level: OptimizationLevel) -> Result<TargetMachine> {
        TargetMachine::new("aarch64-unknown-linux-gnu", "generic", &self.0.features, level)
            .ok_or_else(|| "LLVM cannot generate code for this processor".into())
    }

    fn has_fma(&self) -> bool {
        true
    }

    fn vector_unit(&self, _tuning: &str) -> Machine {
        Machine {
            vector_bits: 128,
            registers: 32,
            mask_registers: false,
            masked_bytes: None,
            has_gather: false,
            permuted_bytes: 64,
            page_bytes: 4096,
        }
    }

    fn substitutes(&self) -> Vec<Substitute> {
        Vec::new()
    }

    /// Kernels make locks and counters of finished groups from OpenCL 1's atomics, which promise no
    /// order. On x86 each of those orders all accesses anyway, and so it does here.
    fn lower(&self, module: Module) {
        module.instructions().into_iter().for_each(Value::order_fully);
    }

    fn permute(&self, builder: &Builder, [low, high]: [Value; 2], indices: Value) -> Option<Value> {
        let (words, bytes) = (indices.ty(), builder.module.int(8).vector(16));
        (words.length()? == 4).then(|| {
            // The instruction picks bytes, so each index becomes those of its element's four.
            let element = builder.binary(Opcode::And, indices, words.constant(7));
            let first = builder.multiply(element, words.constant(0x0404_0404));
            let picks = builder.add(first, words.constant(0x0302_0100));
            let operands = [low, high, picks].map(|it| builder.cast(Opcode::BitCast, it, bytes));
            let picked = builder.intrinsic("llvm.aarch64.neon.tbl2", &[bytes], &operands);
            builder.cast(Opcode::BitCast, picked, low.ty())
        })
    }

    /// This reads the virtual timer, which is the same on all cores.
    fn clock(&self, builder: &Builder) -> Value {
        builder.intrinsic("llvm.readcyclecounter", &[], &[])
    }

    fn tune(&self, function: Value) {
        let cpu = &self.0.cpu;
        function.set_string_attribute("tune-cpu", if cpu.is_empty() { "generic" } else { cpu });
    }

    /// Realignment, for the widest vector type.
    fn frame_overhead(&self) -> u64 {
        256
    }
}
