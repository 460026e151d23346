//! Turns a kernel for one work-item into SIMD code for whole work-groups.
//!
//! The crate knows neither LLVM nor any instruction set. [`vectorise`] takes a scalar
//! [`ir::Function`] and returns one with vector types. Start with `pipeline.rs`, which lists the
//! steps; `docs/vectoriser.md` follows a kernel through them. [`choose`] decides what to ask of it.

#![forbid(unsafe_code)]

pub mod analysis;
mod choice;
mod disjoint_sets;
pub mod ir;
pub mod layout;
mod passes;
mod pipeline;
pub mod plan;
mod report;
mod request;
pub mod verify;
mod widen;

pub use choice::{Choice, ONE_LANE, choose};
pub use pipeline::{Vectorised, vectorise};
pub use report::{Hazard, Note, RegionReport, Report};
pub use request::{Machine, Request, Tuning, Unsupported};
