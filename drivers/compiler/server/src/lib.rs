//! Compiles OpenCL programs, in a process of its own.
