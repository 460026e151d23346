//! The stable ABI between Clutch and its drivers, and safe Rust for both sides of it.

pub mod abi;
