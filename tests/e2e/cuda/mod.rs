//! The CUDA driver. What needs no kernel to run is tested on a fake `libcuda`, and also on a real GPU
//! where there is one.

mod atomics;
mod convergence;
mod dialect;
pub mod fake;
pub mod graphs;
mod hardware;
mod launches;
mod logic;
mod process;
mod transfers;
mod usm;

/// Kernels that use each kind of thing that the NVPTX back end lowers.
const KERNELS: &str = include_str!("kernels.cl");
