//! Work-items as SIMD lanes.

use clutch_launch::{Specialisation, Target};
use inkwell::module::Module;
use inkwell::values::FunctionValue;

#[expect(dead_code)]
pub struct Request<'a> {
    pub specialisation: &'a Specialisation,
    pub sub_group_size: u32,
    pub target: &'a Target,
}

pub struct Vectorised<'context> {
    /// `void f(item's parameters…, ptr range, ptr scratch, i64 first_group, i64 end_group)`
    pub function: FunctionValue<'context>,
    pub scratch_fixed: u64,
    pub scratch_per_item: u64,
    pub width: u32,
    pub report: String,
}

/// Adds a function that runs a span of work-groups, or says why the kernel needs fibers.
pub fn vectorise<'context>(
    _module: &Module<'context>,
    _item: FunctionValue<'context>,
    _request: &Request,
) -> Result<Vectorised<'context>, String> {
    Err("this build has no vectoriser".into())
}
