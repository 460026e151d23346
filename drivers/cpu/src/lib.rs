//! Clutch's driver for the host processor.
