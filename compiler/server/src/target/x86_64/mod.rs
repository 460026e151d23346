//! The x86-64 instruction set, from SSE2 to AVX-512.

mod lanewise;

use clutch_llvm::{
    Builder, Module, Opcode, OptimizationLevel, Place, Predicate, TargetMachine, Value,
};
use clutch_protocol::launch::Target;
use clutch_vectoriser::Machine;

use super::isa::Isa;
use crate::Result;
use crate::prepare::Substitute;

pub fn host(target: &Target) -> impl Isa {
    X86_64(target)
}

struct X86_64<'a>(&'a Target);

impl X86_64<'_> {
    fn vector_bits(&self) -> u32 {
        let widest = [("avx512f", 512), ("avx2", 256)].into_iter().find(|it| self.0.has(it.0));
        widest.map_or(128, |it| it.1)
    }
}

impl Isa for X86_64<'_> {
    fn machine(&self, level: OptimizationLevel) -> Result<TargetMachine> {
        TargetMachine::new("x86_64-unknown-linux-gnu", "x86-64", &self.0.features, level)
            .ok_or_else(|| "LLVM cannot generate code for this processor".into())
    }

    fn has_fma(&self) -> bool {
        self.0.has("fma")
    }

    /// With `avx512` in `tuning` it plans as for that, and LLVM makes do with the real extensions.
    fn vector_unit(&self, tuning: &str) -> Machine {
        let pretended = Target { features: "+avx512f,+avx512bw".into(), ..Target::default() };
        let target = if tuning.contains("avx512") { &pretended } else { self.0 };
        let has_avx512 = target.has("avx512f");
        let masked_bytes = [("avx512bw", 1), ("avx2", 4)].into_iter().find(|it| target.has(it.0));
        let permuted_bytes =
            [("avx512f", 1024), ("avx2", 128)].into_iter().find(|it| target.has(it.0));
        Machine {
            vector_bits: X86_64(target).vector_bits(),
            registers: if has_avx512 { 32 } else { 16 },
            mask_registers: has_avx512,
            masked_bytes: masked_bytes.map(|(_, bytes)| bytes),
            has_gather: has_avx512,
            permuted_bytes: permuted_bytes.map_or(0, |(_, bytes)| bytes),
            page_bytes: 4096,
        }
    }

    fn substitutes(&self) -> Vec<Substitute> {
        if self.0.has("avx512vl") { lanewise::substitutes() } else { Vec::new() }
    }

    fn lower(&self, module: Module) {
        lanewise::lower(module);
    }

    fn permute(&self, builder: &Builder, [low, high]: [Value; 2], indices: Value) -> Option<Value> {
        match (self.vector_bits(), indices.ty().length()?) {
            (512, 16) => Some(builder.intrinsic(
                "llvm.x86.avx512.vpermi2var.d.512",
                &[],
                &[low, indices, high],
            )),
            (256, 8) => {
                let [low, high] = [low, high]
                    .map(|it| builder.intrinsic("llvm.x86.avx2.permd", &[], &[it, indices]));
                let half = builder.binary(Opcode::And, indices, indices.ty().constant(8));
                Some(builder.select(
                    builder.compare(Predicate::EQ, half, half.ty().zero()),
                    low,
                    high,
                ))
            }
            _ => None,
        }
    }

    fn clock(&self, builder: &Builder) -> Value {
        builder.intrinsic("llvm.readcyclecounter", &[], &[])
    }

    fn tune(&self, function: Value) {
        let (cpu, bits) = (&self.0.cpu, self.vector_bits());
        function.set_string_attribute("tune-cpu", if cpu.is_empty() { "generic" } else { cpu });
        // Otherwise some processors get each 512-bit vector as two halves.
        function.set_string_attribute("min-legal-vector-width", &bits.to_string());
        function.set_string_attribute("prefer-vector-width", &bits.to_string());
        // Unless asked before registers are allocated, LLVM spills vectors across cache lines.
        if !function.is_declaration() {
            function.set_attribute_number(Place::Function, "alignstack", u64::from(bits / 8));
        }
    }

    /// A return address, a red zone and realignment.
    fn frame_overhead(&self) -> u64 {
        512
    }
}
