//! The service `compiler` of the driver ABI.
//!
//! It is the code that our own drivers link, in `clutch-driver-support` and `clutch-native`, behind
//! a C [`TABLE`].

mod compiler;
mod dispatch;
mod kernel;
mod table;

pub use table::TABLE;
