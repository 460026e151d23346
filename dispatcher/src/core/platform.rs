//! The one platform, and the services that it gives to drivers.

use std::cell::Cell;
use std::sync::Arc;

use clutch_driver_api::abi;
use clutch_driver_api::host::{self, Compilation, Report, Target};
use once_cell::sync::{Lazy, OnceCell};
use opencl_sys::*;
use tracing::Level;

use super::device::{Device, Versioned};
use super::object::{Header, Kind};
use super::schedule;
use crate::error::Result;
use crate::process;
use crate::registry::{self, Registry};

#[repr(C)]
pub struct Platform {
    header: Header,
    loaded: OnceCell<Loaded>,
}

object!(Platform, CL_INVALID_PLATFORM, |platform| None, String::new());

struct Loaded {
    devices: Vec<Arc<Device>>,
    registry: Registry,
}

impl Platform {
    pub fn get() -> &'static Arc<Self> {
        static PLATFORM: Lazy<Arc<Platform>> = Lazy::new(|| {
            process::start();
            Arc::new(Platform { header: Header::new(Kind::Platform), loaded: OnceCell::new() })
        });
        &PLATFORM
    }

    /// Nothing, to a driver that calls back into OpenCL while it starts.
    fn loaded(&self) -> Option<&Loaded> {
        thread_local! {
            static LOADING: Cell<bool> = const { Cell::new(false) };
        }
        if LOADING.replace(true) {
            return None;
        }
        let loaded = self.loaded.get_or_init(|| {
            let mut registry =
                Registry::load(process::config(), |driver| host::table(Services { driver }));
            let root = |found| Device::new(found, None);
            let devices = registry.devices.drain(..).map(root).collect();
            Loaded { devices, registry }
        });
        LOADING.set(false);
        Some(loaded)
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        self.loaded().map_or(&[], |loaded| &loaded.devices)
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> Result<Vec<Arc<Device>>> {
        let known =
            wanted == CL_DEVICE_TYPE_ALL || (1..CL_DEVICE_TYPE_CUSTOM << 1).contains(&wanted);
        ensure!(known, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
        let all = self.devices();
        let default = all.iter().find(|device| device.device_type != CL_DEVICE_TYPE_CUSTOM);
        let is_wanted = |device: &&Arc<Device>| {
            let is_default = default.is_some_and(|default| Arc::ptr_eq(default, device));
            wanted & device.device_type != 0 || wanted & CL_DEVICE_TYPE_DEFAULT != 0 && is_default
        };
        let devices: Vec<_> = all.iter().filter(is_wanted).cloned().collect();
        ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {wanted:#x}");
        Ok(devices)
    }

    /// `cl_khr_icd`, and those that every device has.
    pub fn extensions(&self) -> Vec<Versioned> {
        let mut extensions = vec![Versioned::new("cl_khr_icd", [1, 0, 0])];
        if let Some((first, others)) = self.devices().split_first() {
            let is_common =
                |it: &&Versioned| others.iter().all(|other| other.has_extension(&it.name));
            extensions.extend(first.extensions().iter().filter(is_common).cloned());
        }
        extensions
    }

    pub fn report(&self) -> String {
        self.loaded().map(|loaded| loaded.registry.report()).unwrap_or_default()
    }
}

/// Those of one driver, whose handles may equal another's.
struct Services {
    driver: Arc<OnceCell<String>>,
}

impl Services {
    fn device(&self, handle: abi::DeviceHandle) -> Option<&'static Arc<Device>> {
        let driver = self.driver.get()?;
        Platform::get().devices().iter().find(|device| {
            device.backend.handle() == handle && device.backend.driver().name() == driver
        })
    }
}

impl host::Services for Services {
    fn log_level(&self) -> u32 {
        let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];
        let most = tracing::level_filters::LevelFilter::current();
        levels.iter().filter(|&level| *level <= most).count() as u32
    }

    fn log(&self, level: u32, message: &str) {
        match level {
            abi::LOG_ERROR => tracing::error!(target: "driver", "{message}"),
            abi::LOG_WARN => tracing::warn!(target: "driver", "{message}"),
            abi::LOG_INFO => tracing::info!(target: "driver", "{message}"),
            abi::LOG_DEBUG => tracing::debug!(target: "driver", "{message}"),
            _ => tracing::trace!(target: "driver", "{message}"),
        }
    }

    fn setting(&self, key: &str) -> Option<String> {
        match key {
            "compiler.dir" => Some(registry::own_directory()?.to_str()?.to_owned()),
            _ => process::config().get(key).map(str::to_owned),
        }
    }

    fn progress(&self, report: Report) {
        // SAFETY: the ABI's contract.
        unsafe { schedule::progress(report.token, report.status, report.times, &report.message) }
    }

    fn print(&self, _: abi::Token, text: &[u8]) {
        schedule::print(text);
    }

    fn device_lost(&self, handle: abi::DeviceHandle, why: &str) {
        tracing::error!("a device is lost: {why}");
        if let Some(device) = self.device(handle) {
            device.lose();
        }
    }

    fn compile(
        &self,
        _: abi::DeviceHandle,
        _: &Compilation,
        _: Target,
        _: &mut String,
    ) -> host::Result<Vec<u8>> {
        Err(host::Error::new(CL_COMPILER_NOT_AVAILABLE, "the host does not compile for drivers"))
    }
}
