//! The entries for programs and kernels.

use super::{answer, entry, handle, infallible, on_device};
use crate::abi::*;
use crate::sdk::{Driver, Value};
use crate::{Compilation, Result, raw};
use std::sync::Arc;

/// Hands over the log of a build, whatever its outcome, and the program if there is one.
///
/// # Safety
/// `sink` and `out` belong to the call in progress.
unsafe fn build<P>(
    sink: Sink,
    out: *mut ProgramHandle,
    body: impl FnOnce(&mut String) -> Result<P>,
) -> Result<()> {
    let mut log = String::new();
    let program = body(&mut log);
    // SAFETY: the caller's promise.
    unsafe {
        raw::write(sink, log.as_bytes());
        out.write(ProgramHandle(handle::new(program?)));
    }
    Ok(())
}

pub unsafe extern "C" fn compile<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    request: *const CompileRequest,
    log: Sink,
    out: *mut ProgramHandle,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        on_device::<D>(driver, context, device, |driver, context, device| {
            let request = Compilation::from_raw(request)?;
            build(log, out, |log| driver.compile(context, device, &request, log))
        })
    }
}

pub unsafe extern "C" fn link<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    inputs: Slice<ProgramHandle>,
    options: Bytes,
    log: Sink,
    out: *mut ProgramHandle,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        on_device::<D>(driver, context, device, |driver, context, device| {
            let share = |input: &ProgramHandle| Arc::clone(handle::object(input.0));
            let inputs: Vec<_> = inputs.get().iter().map(share).collect();
            build(log, out, |log| driver.link(context, device, &inputs, options.get(), log))
        })
    }
}

pub unsafe extern "C" fn load<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    binary: Bytes,
    out: *mut ProgramHandle,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        on_device::<D>(driver, context, device, |driver, context, device| {
            out.write(ProgramHandle(handle::new(driver.load(context, device, binary.get())?)));
            Ok(())
        })
    }
}

pub unsafe extern "C" fn serialise<D: Driver>(
    driver: DriverHandle,
    program: ProgramHandle,
    sink: Sink,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        entry::<D>(driver, |driver| {
            raw::write(sink, &driver.serialise(handle::object(program.0))?);
            Ok(())
        })
    }
}

pub unsafe extern "C" fn query<D: Driver>(
    driver: DriverHandle,
    program: ProgramHandle,
    key: u32,
    sink: Sink,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        entry::<D>(driver, |driver| {
            answer(sink, key, driver.program_query(handle::object(program.0), key))
        })
    }
}

pub unsafe extern "C" fn release<D: Driver>(driver: DriverHandle, program: ProgramHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |_| handle::release::<D::Program>(program.0)) }
}

pub unsafe extern "C" fn kernel_create<D: Driver>(
    driver: DriverHandle,
    program: ProgramHandle,
    name: Bytes,
    out: *mut KernelHandle,
    out_info: *mut *const KernelInfo,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        entry::<D>(driver, |driver| {
            let (kernel, info) = driver.kernel(handle::object(program.0), &raw::text(name))?;
            let held = handle::Kernel::<D> { kernel: Arc::new(kernel), info: info.into() };
            let held = Box::into_raw(Box::new(held));
            out.write(KernelHandle(held.cast()));
            out_info.write(&raw const (*held).info.raw);
            Ok(())
        })
    }
}

pub unsafe extern "C" fn kernel_query<D: Driver>(
    driver: DriverHandle,
    kernel: KernelHandle,
    device: DeviceHandle,
    key: u32,
    input: Bytes,
    sink: Sink,
) -> Status {
    // SAFETY: the host's contract, by which the input of `KERNEL_QUERY_LOCAL_SIZE` is a `Range`.
    unsafe {
        entry::<D>(driver, |driver| {
            let (kernel, device) = (handle::kernel::<D>(kernel), handle::device::<D>(device));
            let value = if key == KERNEL_QUERY_LOCAL_SIZE && input.count >= size_of::<Range>() {
                let range = input.data.cast::<Range>().read_unaligned();
                driver.local_size(kernel, &device, &range).map(Value::from)
            } else {
                driver.kernel_query(kernel, &device, key, input.get())
            };
            answer(sink, key, value)
        })
    }
}

pub unsafe extern "C" fn kernel_release<D: Driver>(driver: DriverHandle, kernel: KernelHandle) {
    // SAFETY: the host's contract.
    unsafe {
        infallible::<D>(driver, |_| drop(Box::<handle::Kernel<D>>::from_raw(kernel.0.cast())))
    }
}
