//! The code generators, and the types that each takes and returns.

use crate::launch::{CompiledKernel, Variant, nvptx};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The instruction set that code is for. It tags all code in the cache and in program binaries, so
/// none runs on another. Binaries hold these by position: only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BackEnd {
    X86_64,
    Nvptx,
    AArch64,
}

impl BackEnd {
    /// That of the processor that this runs on.
    #[cfg(target_arch = "x86_64")]
    pub const HOST: Self = Self::X86_64;
    #[cfg(target_arch = "aarch64")]
    pub const HOST: Self = Self::AArch64;
}

/// All that shapes one kernel's code, beside its program. The compiler detects nothing itself.
pub trait Target: Serialize + DeserializeOwned {
    const BACK_END: BackEnd;
    /// Changes with this type, with [`Self::Code`], and with the way that the code is called.
    const VERSION: u32;
    type Code: Serialize + DeserializeOwned;
}

impl Target for Variant {
    const BACK_END: BackEnd = BackEnd::HOST;
    const VERSION: u32 = crate::launch::VERSION;
    type Code = CompiledKernel;
}

impl Target for nvptx::Variant {
    const BACK_END: BackEnd = BackEnd::Nvptx;
    const VERSION: u32 = nvptx::VERSION;
    type Code = nvptx::CompiledKernel;
}
