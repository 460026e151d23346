//! The OpenCL C built-in functions, as target-neutral LLVM bitcode.
