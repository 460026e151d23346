//! Facts about a function. No analysis changes it.

pub mod address;
pub mod atomics;
pub mod flow;
pub mod groups;
pub mod guard;
pub mod liveness;
pub mod rules;
pub mod scopes;
pub mod shape;
pub mod shapes;
pub mod streams;
pub mod table;
pub mod window;
