//! The driver's type, which the SDK's commands are generic over. `lib.rs` implements the SDK for it.

use crate::sources::Sources;
use std::sync::Mutex;

pub struct Bridge {
    pub sources: Mutex<Sources>,
}
