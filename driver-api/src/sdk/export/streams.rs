//! The entries for streams.

use super::{handle, infallible, on_device, started};
use crate::abi::*;
use crate::raw;
use crate::sdk::{self, Driver};

pub unsafe extern "C" fn create<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    request: *const StreamRequest,
    out: *mut StreamHandle,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        on_device::<D>(driver, context, device, |driver, context, device| {
            let stream = driver.stream(context, device, &raw::read_sized(request))?;
            out.write(StreamHandle(handle::new(stream)));
            Ok(())
        })
    }
}

pub unsafe extern "C" fn release<D: Driver>(driver: DriverHandle, stream: StreamHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |_| handle::release::<D::Stream>(stream.0)) }
}

/// Always accepts the batch: after a panic, dropping its commands has ended them.
pub unsafe extern "C" fn submit<D: Driver>(
    driver: DriverHandle,
    stream: StreamHandle,
    batch: *const Batch,
    ticket: *mut Ticket,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        let batch = sdk::Batch::new(started::<D>(driver).host, batch);
        ticket.write(0);
        infallible::<D>(driver, |driver| {
            ticket.write(driver.submit(handle::object(stream.0), batch))
        });
    }
    0
}

pub unsafe extern "C" fn flush<D: Driver>(driver: DriverHandle, stream: StreamHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |driver| driver.flush(handle::object(stream.0))) }
}

pub unsafe extern "C" fn poll<D: Driver>(driver: DriverHandle, stream: StreamHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |driver| driver.poll(handle::object(stream.0))) }
}

pub unsafe extern "C" fn wait<D: Driver>(
    driver: DriverHandle,
    stream: StreamHandle,
    ticket: Ticket,
) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |driver| driver.wait(handle::object(stream.0), ticket)) }
}
