//! What `export_driver!` expands to: the C entries of a [`Driver`].
//!
//! Every entry relies on the host keeping the ABI's contract: each handle is a live one of this
//! driver, and each pointer is valid during the call.

pub mod abilities;
pub(crate) mod handle;
mod programs;
mod streams;

use super::{Driver, Host, Listed, Value};
use crate::abi::{self, *};
use crate::{Error, Result, raw};
use std::ffi::c_void;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use abi_stable::type_layout::TypeLayout;

/// Makes this library a Clutch driver. Name the [`Driver`](crate::sdk::Driver), and after a colon
/// the traits of the optional abilities that it implements.
///
/// ```text
/// export_driver!(Simple);
/// export_driver!(Full: Images, SharedMemory, SubDevices, Pipes, DeviceQueues);
/// ```
///
/// The crate's type must be `cdylib`, and the file's name must match `libclutch_*.so`.
#[macro_export]
macro_rules! export_driver {
    ($driver:ty $(: $($ability:ident),+ $(,)?)?) => {
        const _: () = {
            use $crate::abi::{DriverTable, HostTable};
            use $crate::sdk::export;

            struct Exported;

            impl export::Export for Exported {
                type Driver = $driver;
                const ABILITIES: &[export::abilities::Ability] =
                    &[$($(export::abilities::$ability::<$driver>::ABILITY),+)?];
                // A unit test shares its panic hook with the test harness.
                const OWNS_PANIC_HOOK: bool = !cfg!(test);
            }

            #[unsafe(no_mangle)]
            extern "C" fn clutch_driver_entry(_: *const HostTable, _: u32, _: u32) -> *const DriverTable {
                static TABLE: DriverTable = export::table::<Exported>();
                &TABLE
            }

            #[unsafe(no_mangle)]
            extern "C" fn clutch_driver_layout_0_11() -> &'static export::TypeLayout {
                export::LAYOUT
            }
        };
    };
}

pub const LAYOUT: &TypeLayout = crate::layout::LAYOUT;

pub trait Export {
    type Driver: Driver;
    const ABILITIES: &[abilities::Ability];
    const OWNS_PANIC_HOOK: bool;
}

pub const fn table<E: Export>() -> DriverTable {
    DriverTable {
        size: size_of::<DriverTable>(),
        abi_version: ABI_VERSION,
        name: E::Driver::NAME.as_ptr(),
        start: Some(start::<E>),
        devices: Some(devices::<E::Driver>),
        device_query: Some(device_query::<E::Driver>),
        context_open: Some(context_open::<E::Driver>),
        context_close: Some(context_close::<E::Driver>),
        allocate: Some(allocate::<E::Driver>),
        memory_release: Some(memory_release::<E::Driver>),
        stream_create: Some(streams::create::<E::Driver>),
        stream_release: Some(streams::release::<E::Driver>),
        submit: Some(streams::submit::<E::Driver>),
        flush: Some(streams::flush::<E::Driver>),
        poll: Some(streams::poll::<E::Driver>),
        wait: Some(streams::wait::<E::Driver>),
        compile: Some(programs::compile::<E::Driver>),
        link: Some(programs::link::<E::Driver>),
        load: Some(programs::load::<E::Driver>),
        serialise: Some(programs::serialise::<E::Driver>),
        program_query: Some(programs::query::<E::Driver>),
        program_release: Some(programs::release::<E::Driver>),
        kernel_create: Some(programs::kernel_create::<E::Driver>),
        kernel_query: Some(programs::kernel_query::<E::Driver>),
        kernel_release: Some(programs::kernel_release::<E::Driver>),
        ability: Some(abilities::find::<E>),
        object_release: Some(object_release::<E::Driver>),
        device_types: E::Driver::DEVICE_TYPES,
        devices_of_type: Some(devices_of_type::<E::Driver>),
    }
}

/// What a `DriverHandle` points to.
struct Started<D> {
    driver: D,
    host: Host,
    devices: OnceLock<Result<Mutex<Vec<DeviceEntry>>>>,
}

/// # Safety
/// `handle` came from `start` for `D`.
unsafe fn started<D>(handle: DriverHandle) -> &'static Started<D> {
    // SAFETY: the caller's promise; a driver is never stopped.
    unsafe { &*handle.0.cast() }
}

/// Runs the body of an entry that returns a status.
///
/// # Safety
/// As for [`started`].
#[inline]
unsafe fn entry<D: Driver>(handle: DriverHandle, body: impl FnOnce(&D) -> Result<()>) -> Status {
    // SAFETY: the caller's promise.
    let started = unsafe { started::<D>(handle) };
    started.host.status(raw::catch(|| body(&started.driver)))
}

/// Runs the body of an entry that cannot fail. The panic hook has logged a panic.
///
/// # Safety
/// As for [`started`].
#[inline]
unsafe fn infallible<D: Driver>(handle: DriverHandle, body: impl FnOnce(&D)) {
    // SAFETY: the caller's promise.
    let driver = &unsafe { started::<D>(handle) }.driver;
    let _ = raw::catch(|| {
        body(driver);
        Ok(())
    });
}

/// # Safety
/// `sink` belongs to the call in progress.
unsafe fn answer(sink: Sink, key: u32, value: Option<Value>) -> Result<()> {
    let unknown =
        || Error::new(opencl_sys::CL_INVALID_VALUE, format!("no answer to query {key:#x}"));
    // SAFETY: the caller's promise.
    unsafe { raw::write(sink, &value.ok_or_else(unknown)?.0) };
    Ok(())
}

unsafe extern "C" fn start<E: Export>(host: *const HostTable, out: *mut DriverHandle) -> Status {
    // SAFETY: the host's table lives as long as the process, and has all entries of version 1.
    let host = Host(unsafe { &*host });
    if E::OWNS_PANIC_HOOK {
        // The library has its own copy of the standard library, whose hook would print to stderr.
        std::panic::set_hook(Box::new(move |panic| host.log(LOG_ERROR, panic)));
    }
    host.status(raw::catch(|| {
        let started = Started { driver: E::Driver::start(host)?, host, devices: OnceLock::new() };
        // SAFETY: the host's contract.
        unsafe { out.write(DriverHandle(Box::into_raw(Box::new(started)).cast::<c_void>())) };
        Ok(())
    }))
}

unsafe extern "C" fn devices<D: Driver>(handle: DriverHandle, sink: Sink) -> Status {
    // SAFETY: the host's contract.
    unsafe { devices_of_type::<D>(handle, opencl_sys::CL_DEVICE_TYPE_ALL, sink) }
}

unsafe extern "C" fn devices_of_type<D: Driver>(
    handle: DriverHandle,
    types: u64,
    sink: Sink,
) -> Status {
    let entries = |listed: Vec<Listed<D::Device>>| {
        listed.into_iter().map(|listed| DeviceEntry {
            handle: handle::new_device(listed.device),
            memory_domain: listed.memory_domain,
            flags: listed.flags,
        })
    };
    // SAFETY: the host's contract.
    unsafe {
        entry(handle, |driver: &D| {
            let first = || Ok(Mutex::new(entries(driver.devices()?).collect()));
            let known = started::<D>(handle).devices.get_or_init(first);
            let known = known.as_ref().map_err(Error::clone)?;
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            known.extend(entries(driver.more_devices(types)?));
            raw::write(sink, &known);
            Ok(())
        })
    }
}

unsafe extern "C" fn device_query<D: Driver>(
    driver: DriverHandle,
    device: DeviceHandle,
    key: u32,
    sink: Sink,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        entry::<D>(driver, |driver| {
            answer(sink, key, driver.device_query(&handle::device::<D>(device), key))
        })
    }
}

unsafe extern "C" fn context_open<D: Driver>(
    driver: DriverHandle,
    devices: Slice<DeviceHandle>,
    out: *mut ContextHandle,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        entry::<D>(driver, |driver| {
            let share = |&device| Arc::clone(&handle::device::<D>(device));
            let devices: Vec<_> = devices.get().iter().map(share).collect();
            out.write(ContextHandle(handle::new(driver.open(&devices)?)));
            Ok(())
        })
    }
}

unsafe extern "C" fn context_close<D: Driver>(driver: DriverHandle, context: ContextHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |_| handle::release::<D::Context>(context.0)) }
}

unsafe extern "C" fn allocate<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    request: *const MemoryRequest,
    out: *mut abi::Allocation,
) -> Status {
    // SAFETY: the host's contract.
    unsafe {
        on_device::<D>(driver, context, device, |driver, context, device| {
            let allocation = driver.allocate(context, device, &raw::read_sized(request))?;
            out.write(abi::Allocation {
                handle: MemoryHandle(handle::new(allocation.memory)),
                host_address: allocation.host_address.cast(),
                device_address: allocation.device_address,
            });
            Ok(())
        })
    }
}

/// Runs the body of an entry that makes something for a device of a context.
///
/// # Safety
/// The handles are live ones of `D`.
unsafe fn on_device<D: Driver>(
    driver: DriverHandle,
    context: ContextHandle,
    device: DeviceHandle,
    body: impl FnOnce(&D, &Arc<D::Context>, &Arc<D::Device>) -> Result<()>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        entry(driver, |driver| {
            body(driver, handle::object(context.0), &handle::device::<D>(device))
        })
    }
}

unsafe extern "C" fn memory_release<D: Driver>(driver: DriverHandle, memory: MemoryHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |_| handle::release::<D::Memory>(memory.0)) }
}

unsafe extern "C" fn object_release<D: Driver>(driver: DriverHandle, object: ObjectHandle) {
    // SAFETY: the host's contract.
    unsafe { infallible::<D>(driver, |_| handle::release::<D::Object>(object.0)) }
}
