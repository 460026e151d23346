//! The clutch command.
