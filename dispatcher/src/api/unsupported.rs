//! The slots of extensions that the platform does not have. A loader calls them unchecked.

use super::prelude::*;

type Ignored = usize;

fn refusal<T>() -> Result<T> {
    bail!(CL_INVALID_OPERATION, "the function is of an extension that Clutch does not have")
}

/// For any function that returns a status: in C the caller removes the arguments.
#[entry(refuse)]
fn status() -> Result<()> {
    refusal()
}

#[entry(refuse_of_3)]
fn object_of_3(_a: Ignored, _b: Ignored) -> Result<*mut c_void> {
    refusal()
}

#[entry(refuse_of_4)]
fn object_of_4(_a: Ignored, _b: Ignored, _c: Ignored) -> Result<*mut c_void> {
    refusal()
}

#[entry(refuse_of_5)]
fn object_of_5(_a: Ignored, _b: Ignored, _c: Ignored, _d: Ignored) -> Result<*mut c_void> {
    refusal()
}

#[entry(refuse_of_6)]
fn object_of_6(
    _a: Ignored,
    _b: Ignored,
    _c: Ignored,
    _d: Ignored,
    _e: Ignored,
) -> Result<*mut c_void> {
    refusal()
}
