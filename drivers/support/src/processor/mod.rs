//! The host's processor: its name, and the instructions that kernels may use on it.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

use clutch_protocol::launch::Target;

#[derive(Debug)]
pub struct Processor {
    /// As the processor spells it, such as `GenuineIntel`. Programs take "Intel" and "AMD" for
    /// those makers' own OpenCL drivers, and then work around their bugs or use their extensions.
    pub vendor: String,
    /// The maker's PCI vendor id, or 0.
    pub vendor_id: u32,
    pub name: String,
    pub target: Target,
    /// The width of the widest vector register that kernels use.
    pub vector_bits: u32,
}
