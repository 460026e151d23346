//! Identifies an AArch64 processor by what Linux says of it.

use std::arch::is_aarch64_feature_detected;

use clutch_protocol::launch::Target;

use super::Processor;

/// Whoever made the chip. Programs take "NVIDIA", "Apple" and "Qualcomm" for those makers' GPUs.
const VENDOR: (&str, u32) = ("ARM", 0x13b5);

/// The implementer and part number in the register MIDR, and LLVM's name of that core.
const CORES: &[(u64, u64, &str)] = &[
    (0x41, 0xd03, "cortex-a53"),
    (0x41, 0xd05, "cortex-a55"),
    (0x41, 0xd07, "cortex-a57"),
    (0x41, 0xd08, "cortex-a72"),
    (0x41, 0xd0b, "cortex-a76"),
    (0x41, 0xd0c, "neoverse-n1"),
    (0x41, 0xd40, "neoverse-v1"),
    (0x41, 0xd41, "cortex-a78"),
    (0x41, 0xd42, "cortex-a78ae"),
    (0x41, 0xd49, "neoverse-n2"),
    (0x41, 0xd4f, "neoverse-v2"),
    (0x41, 0xd83, "neoverse-v3ae"),
    (0x41, 0xd84, "neoverse-v3"),
    (0x41, 0xd85, "cortex-x925"),
    (0x41, 0xd8e, "neoverse-n3"),
    (0x46, 0x001, "a64fx"),
    (0x48, 0xd01, "tsv110"),
    (0x4e, 0x004, "carmel"),
    (0xc0, 0xac3, "ampere1"),
    (0xc0, 0xac4, "ampere1a"),
];

impl Processor {
    /// There is only NEON to choose from, so the setting `cpu.isa` has no say.
    pub fn identify(_widest: Option<&str>) -> Self {
        let cpu = fastest_core().map_or("", tuning);
        let name = format!("AArch64 {}", if cpu.is_empty() { "processor" } else { cpu });
        let target = Target { cpu: cpu.into(), features: features() };
        Self { vendor: VENDOR.0.into(), vendor_id: VENDOR.1, name, target, vector_bits: 128 }
    }
}

/// Linux lists only what all cores have, big and little.
fn features() -> String {
    let all = [
        ("+neon", true),
        ("+lse", is_aarch64_feature_detected!("lse")),
        ("+rcpc", is_aarch64_feature_detected!("rcpc")),
        ("+rdm", is_aarch64_feature_detected!("rdm")),
        ("+fullfp16", is_aarch64_feature_detected!("fp16")),
        ("+dotprod", is_aarch64_feature_detected!("dotprod")),
    ];
    Vec::from_iter(all.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)))
        .join(",")
}

/// The MIDR of a big core. Those do most of the work, so code is tuned for them.
fn fastest_core() -> Option<u64> {
    let cores = (0..).map_while(|core| {
        let read =
            |file| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{core}/{file}"));
        let capacity = read("cpu_capacity").ok()?.trim().parse::<u32>().ok()?;
        Some((capacity, read("regs/identification/midr_el1").ok()?))
    });
    // Capacities are relative to the greatest, which is this. On a server the first core has it.
    const GREATEST_CAPACITY: u32 = 1024;
    let (_, text) = { cores }.find(|core| core.0 == GREATEST_CAPACITY)?;
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

fn tuning(midr: u64) -> &'static str {
    let identity = (midr >> 24 & 0xff, midr >> 4 & 0xfff);
    CORES.iter().find(|core| (core.0, core.1) == identity).map_or("", |core| core.2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_names_its_core() {
        assert_eq!(
            [0x413f_d0c1, 0x410f_d4f0, 0x611f_0221].map(tuning),
            ["neoverse-n1", "neoverse-v2", ""]
        );
    }
}
