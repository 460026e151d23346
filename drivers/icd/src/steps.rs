//! One command of ours may take several of the vendor's, its *steps*. This records their events.

use crate::device::Opened;
use crate::vendor::{Event, Queue};
use clutch_driver_api::Result;
use opencl_sys::cl_event;
use std::sync::Arc;

/// What has been enqueued for a command. The queue is in order, so the first and last events suffice.
#[derive(Default)]
pub struct Enqueued {
    pub first: Option<Arc<Event>>,
    pub last: Option<Arc<Event>>,
    /// Bytes that the vendor reads until the last step has ended.
    pub staging: Vec<u8>,
}

pub struct Steps<'a> {
    pub queue: &'a Queue,
    pub opened: &'a Opened,
    pub enqueued: Enqueued,
}

impl Steps<'_> {
    /// Records the event of a `clEnqueue` call.
    ///
    /// # Safety
    /// If `enqueue` succeeds, it has stored a new event of this queue.
    pub unsafe fn add(&mut self, enqueue: impl FnOnce(&mut cl_event) -> Result<()>) -> Result<()> {
        let mut raw = std::ptr::null_mut();
        enqueue(&mut raw)?;
        // SAFETY: the caller's promise.
        let event = Arc::new(unsafe { Event::new(self.queue.platform, raw) });
        self.enqueued.first.get_or_insert_with(|| event.clone());
        self.enqueued.last = Some(event);
        Ok(())
    }
}

/// Calls a `clEnqueue` function, given the arguments between its queue and its wait list. It needs
/// `unsafe` around it.
macro_rules! enqueue {
    ($steps:expr, $name:ident($($argument:expr),*)) => {{
        let queue = $steps.queue;
        $steps.add(|event| call!(queue.platform, $name(queue.raw(), $($argument,)* 0, std::ptr::null(), event)))
    }};
}
