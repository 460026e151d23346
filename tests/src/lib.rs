//! End-to-end tests through the system's ICD loader.
