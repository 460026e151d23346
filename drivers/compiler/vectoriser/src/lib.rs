//! Turns a kernel for one work-item into SIMD code for whole work-groups.
