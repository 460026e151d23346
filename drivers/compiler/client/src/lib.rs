//! Talks to clutch-compiler and keeps its results, without linking LLVM.
