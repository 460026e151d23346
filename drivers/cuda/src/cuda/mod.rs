//! Owners of the CUDA driver API's objects.
//!
//! Work on a stream needs its context to be current: see [`Context::enter`]. Making and dropping an
//! object enter the context themselves.

mod api;
mod context;
mod exit;
mod gpu;
mod graph;
mod grid;
mod memory;
mod module;
mod stream;

pub use context::{Busy, Context};
pub use gpu::{Attribute, Gpu, driver_version, gpus};
pub use graph::Graph;
pub use grid::Grid;
pub use memory::{Block, BlockKind, is_pageable};
pub use module::{Function, Tuning};
pub use stream::{Event, Rows, Stream};
