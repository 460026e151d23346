//! What it takes to run compiled kernels on the host's processor: a [`loader`] for their code, and
//! an [`arena`] for their memory and stacks. What depends on the instruction set is in [`arch`].

pub mod arch;
pub mod arena;
pub mod loader;
pub mod mapping;
