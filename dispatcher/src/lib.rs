//! The OpenCL platform that presents the devices of all Clutch drivers.
