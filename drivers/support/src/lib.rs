//! What the drivers that compile kernels have in common: programs, variants, images and `printf`.
//!
//! A [`Frontend`] does all of a driver's work on programs up to machine code, and answers the device
//! queries that follow from the language that the device accepts.

mod emit;
mod frontend;
pub mod images;
pub mod index_space;
mod kernel;
mod language;
mod limits;
pub mod local_size;
pub mod printf;
pub mod processor;
pub mod program;
pub mod sub_groups;
pub mod variants;

pub use emit::emit;
pub use frontend::{Frontend, program_query};
pub use kernel::{kernel_info, kernel_query};
pub use language::profile;
