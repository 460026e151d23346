//! What all commands have in common, and the commands that have nothing else.

use super::prelude::*;
use crate::core::event::Event;
use crate::core::queue::Command;
use crate::core::schedule::{Dependencies, Dependency};

/// The last three parameters of a command: its wait list, and the place for its event.
pub struct Events {
    wait_list: List<Handle<Event>>,
    event: Out<Handle<Event>>,
}

impl Events {
    /// # Safety
    /// `wait_list` is null or points to `count` handles; `event` is null or has room for one.
    #[inline]
    pub unsafe fn new(count: cl_uint, wait_list: *const c_void, event: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self { wait_list: List::new(count, wait_list), event: Out::new(event) } }
    }

    #[inline]
    pub fn dependencies(&self, context: &Arc<Context>) -> Result<Dependencies> {
        let code = CL_INVALID_EVENT_WAIT_LIST;
        let mut after = Dependencies::new();
        for handle in self.wait_list.optional("events").map_err(|error| error.with_code(code))? {
            let event = handle.get().map_err(|error| error.with_code(code))?;
            context.ensure_same(event.context(), "event")?;
            if event.status() != CL_COMPLETE || after.is_empty() {
                after.push(Dependency::vital(event.clone()));
            }
        }
        Ok(after)
    }

    /// Hands out the event that `enqueue` gives. It is told whether the application wants one.
    pub fn publish(
        self,
        enqueue: impl FnOnce(bool, &Self) -> Result<Option<Arc<Event>>>,
    ) -> Result<()> {
        let watched = self.event.is_wanted();
        if let Some(event) = enqueue(watched, &self)?.filter(|_| watched) {
            self.event.set(Handle::publish(event));
        }
        Ok(())
    }

    /// Enqueues a command that does not block.
    #[inline]
    pub fn enqueue(
        self,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        work: Work,
    ) -> Result<()> {
        self.enqueue_blocking(CL_FALSE, queue, command_type, work)
    }

    #[inline]
    pub fn enqueue_blocking(
        self,
        blocking: cl_bool,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        work: Work,
    ) -> Result<()> {
        let after = self.dependencies(&queue.context)?;
        let (blocking, watched) = (blocking != CL_FALSE, self.event.is_wanted());
        let event = queue.enqueue(Command { command_type, work, after, blocking, watched })?;
        if watched {
            self.event.set(Handle::publish(event));
        }
        Ok(())
    }
}

#[entry(clEnqueueMarkerWithWaitList)]
fn marker_with_wait_list(queue: Handle<Queue>, events: Events) -> Result<()> {
    events.enqueue(&*queue.on_host()?, CL_COMMAND_MARKER, Work::Marker)
}

#[entry(clEnqueueBarrierWithWaitList)]
fn barrier_with_wait_list(queue: Handle<Queue>, events: Events) -> Result<()> {
    events.enqueue(&*queue.on_host()?, CL_COMMAND_BARRIER, Work::Marker)
}

#[entry(clEnqueueMarker)]
fn marker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Result<()> {
    queue.on_host()?;
    ensure!(event.is_wanted(), CL_INVALID_VALUE, "event is null");
    marker_with_wait_list(queue, Events { wait_list: List::EMPTY, event })
}

#[entry(clEnqueueBarrier)]
fn barrier(queue: Handle<Queue>) -> Result<()> {
    barrier_with_wait_list(queue, Events { wait_list: List::EMPTY, event: Out::NONE })
}

#[entry(clEnqueueWaitForEvents)]
fn wait_for_events(queue: Handle<Queue>, wait_list: List<Handle<Event>>) -> Result<()> {
    queue.on_host()?;
    objects(wait_list.required("events")?)?;
    barrier_with_wait_list(queue, Events { wait_list, event: Out::NONE })
}
