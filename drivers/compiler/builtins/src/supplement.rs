//! Declarations of the built-ins that clang's table (`-fdeclare-opencl-builtins`) lacks.

/// An OpenCL C header. Few programs need it, so it is included only once a build has failed
/// without it. That also leaves these names to programs that define them themselves.
pub const SUPPLEMENT: &str = include_str!("supplement.h");

const STEMS: &[&str] =
    &["'async_work_group_copy_", "'intel_sub_group_", "'work_group_reduce_", "'work_group_scan_"];

/// Whether the log of a failed build names a function that [`SUPPLEMENT`] may declare.
pub fn needs_supplement(log: &str) -> bool {
    STEMS.iter().any(|stem| log.contains(stem))
}
