//! All in the drivers that depends on the instruction set. Each instruction set has a folder that
//! defines the names below, and one line here that selects it.

#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
mod host;
mod relocation;

pub use host::float_mode::KernelFloatMode;
pub use host::linking::{ELF_MACHINE, STUB_SIZE, flush_instructions, relocate, stub};
pub use host::streaming;
pub use host::valgrind::tell_valgrind_undefined;
pub use relocation::Relocation;
