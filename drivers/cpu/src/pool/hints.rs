//! What a queue's priority and throttle hints ask of the pool.

use clutch_driver_api::abi::StreamRequest;
use opencl_sys::{
    CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_THROTTLE_LOW_KHR,
};

/// A thread that looks for work takes the most urgent. None is called away from what it has begun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    High,
    #[default]
    Usual,
    Low,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub priority: Priority,
    /// Threads that run out of this work sleep at once, rather than spin in case more follows.
    pub saves_power: bool,
}

impl Hints {
    pub fn of(request: &StreamRequest) -> Self {
        let priority = match request.priority {
            CL_QUEUE_PRIORITY_HIGH_KHR => Priority::High,
            CL_QUEUE_PRIORITY_LOW_KHR => Priority::Low,
            _ => Priority::Usual,
        };
        Self { priority, saves_power: request.throttle == CL_QUEUE_THROTTLE_LOW_KHR }
    }
}
