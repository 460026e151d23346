//! The subcommands.

pub mod bench;
pub mod cache;
pub mod check_driver;
pub mod compile;
pub mod config;
pub mod devices;
pub mod doctor;
pub mod explain;
pub mod manual;
pub mod register;
pub mod run;
