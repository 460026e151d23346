//! Talks to `clutch-compiler` and keeps its results, without linking LLVM.
//!
//! A [`Compiler`] turns an [`Input`] into a [`Program`]: checked, target-neutral IR with a
//! description of its kernels. Each kernel then gets machine code for a [`Target`]. Results
//! come from the disk cache where they can, and only a miss starts the compiler's process.
//!
//! ```no_run
//! use clutch_compiler_client::{Compiler, Input, Profile, Settings};
//!
//! let compiler = Compiler::new(Settings::new("/usr/lib/clutch"));
//! let input = Input::source("kernel void one(global int *out) { *out = 1; }");
//! let program = compiler.build(&input, "-cl-std=CL3.0", &Profile::default())?;
//! assert_eq!(program.kernels()[0].name, "one");
//! # Ok::<(), clutch_compiler_client::Error>(())
//! ```

mod binary;
pub mod cache;
mod compiler;
mod connection;
pub mod options;
mod program;
mod settings;

pub use clutch_protocol::*;
pub use compiler::Compiler;
pub use program::{Program, ProgramKind};
pub use settings::{EXECUTABLE, Settings};
