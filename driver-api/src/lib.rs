//! The stable ABI between Clutch and its drivers, and a safe SDK over it.
