//! Streams.

use super::library::required;
use super::{Context, Device, Driver, check, not_null};
use crate::Result;
use crate::abi::*;

/// An in-order timeline of commands on one device. Drop it only when all its commands have ended,
/// and never inside `progress`.
#[derive(Debug)]
pub struct Stream {
    driver: &'static Driver,
    handle: StreamHandle,
    _owners: (Context, Device),
}

impl Context {
    /// Makes a stream. The request's `size` is filled in here.
    pub fn stream(&self, device: &Device, request: &StreamRequest) -> Result<Stream> {
        let request = StreamRequest { size: size_of::<StreamRequest>(), ..*request };
        let (create, mut handle) =
            (required(self.driver().table.stream_create), StreamHandle::default());
        // SAFETY: the handles are alive.
        self.call(device, |driver, context, device| unsafe {
            create(driver, context, device, &request, &mut handle)
        })?;
        not_null(handle.0)?;
        Ok(Stream { driver: self.driver(), handle, _owners: (self.clone(), device.clone()) })
    }
}

impl Stream {
    /// What a [`Wait`] calls it.
    pub fn handle(&self) -> StreamHandle {
        self.handle
    }

    /// Submits a batch with `BATCH_` flags. On an error no command was accepted.
    ///
    /// # Safety
    /// The commands and waits are valid as [`Batch`] says, what they name (this stream too) stays
    /// alive until they end, and no other `submit` on this stream is in progress.
    #[inline]
    pub unsafe fn submit(
        &self,
        commands: &[Command],
        waits: &[Wait],
        flags: u32,
    ) -> Result<Ticket> {
        let batch = Batch {
            size: size_of::<Batch>(),
            flags,
            commands: commands.into(),
            waits: waits.into(),
        };
        let mut ticket = 0;
        // SAFETY: the caller's promise.
        check(unsafe {
            required(self.driver.table.submit)(self.driver.handle, self.handle, &batch, &mut ticket)
        })?;
        Ok(ticket)
    }

    /// Sees to it that all batches so far end with no further call.
    pub fn flush(&self) {
        if let Some(flush) = self.driver.table.flush {
            // SAFETY: the stream is alive.
            unsafe { flush(self.driver.handle, self.handle) }
        }
    }

    /// Flushes, and has the driver report what has ended.
    pub fn poll(&self) {
        match self.driver.table.poll {
            // SAFETY: the stream is alive.
            Some(poll) => unsafe { poll(self.driver.handle, self.handle) },
            None => self.flush(),
        }
    }

    /// Flushes, and lends this thread to the driver. It may return before the batch has ended.
    pub fn wait(&self, ticket: Ticket) {
        match self.driver.table.wait {
            // SAFETY: the stream is alive.
            Some(wait) => unsafe { wait(self.driver.handle, self.handle, ticket) },
            None => self.flush(),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: those who submitted commands promised to keep it alive for them.
        unsafe { required(self.driver.table.stream_release)(self.driver.handle, self.handle) }
    }
}
