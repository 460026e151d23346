//! The one platform. It loads drivers when devices are first asked for, and starts only those that
//! can have a device of the wanted type.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use clutch_driver_api::host;
use clutch_process::lock;
use once_cell::sync::{Lazy, OnceCell};
use opencl_sys::*;

use super::device::Device;
use super::host::Services;
use crate::error::Result;
use crate::object::{Header, Kind};
use crate::registry::{self, CheckedDevice, DriverFile, Registry};
use crate::settings;

#[repr(C)]
pub struct Platform {
    header: Header,
    loaded: OnceCell<Loaded>,
}

object!(Platform, "platform", CL_INVALID_PLATFORM, |_it| String::new());

struct Loaded {
    registry: Registry,
    /// By file.
    devices: Vec<Mutex<Found>>,
}

#[derive(Default)]
struct Found {
    /// The types that its driver has been asked for.
    asked: cl_device_type,
    devices: Vec<Ranked>,
}

type Ranked = ((usize, usize), Arc<Device>);

/// The devices that a driver has shown so far, after asking it for these types.
fn find(file: &DriverFile, found: &Mutex<Found>, types: cl_device_type) -> Vec<Ranked> {
    let config = settings::config();
    let ranked = |mut found: CheckedDevice| {
        // Real GPUs still come first.
        let rank = registry::rank(&found, config);
        if registry::poses_as_gpu(&found, config) && found.device_type != CL_DEVICE_TYPE_CUSTOM {
            found.device_type |= CL_DEVICE_TYPE_GPU;
        }
        (rank, Device::new(found, None))
    };
    let mut found = lock(found);
    if types & !found.asked != 0 {
        found.asked |= types;
        found.devices.extend(file.new_devices(types, config).into_iter().map(ranked));
    }
    found.devices.clone()
}

impl Platform {
    pub fn get() -> &'static Arc<Self> {
        static PLATFORM: Lazy<Arc<Platform>> = Lazy::new(|| {
            Arc::new(Platform { header: Header::new(Kind::Platform), loaded: OnceCell::new() })
        });
        crate::observe::start();
        &PLATFORM
    }

    /// The devices of the drivers that can have one of these types, in the order for applications.
    /// A driver that calls back into OpenCL while it starts sees none.
    pub fn devices(&self, types: cl_device_type) -> Vec<Arc<Device>> {
        thread_local! {
            static LOADING: Cell<bool> = const { Cell::new(false) };
        }
        if LOADING.replace(true) {
            return Vec::new();
        }
        let loaded = self.loaded.get_or_init(|| {
            let registry =
                Registry::load(settings::config(), |driver| host::table(Services::new(driver)));
            Loaded { devices: registry.files.iter().map(|_| Mutex::default()).collect(), registry }
        });
        let files = loaded.registry.files.iter().zip(&loaded.devices);
        let files = files.filter(|(file, _)| file.device_types & types != 0);
        let mut ranked: Vec<_> = files.flat_map(|(file, found)| find(file, found, types)).collect();
        LOADING.set(false);
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, device)| device).collect()
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> Result<Vec<Arc<Device>>> {
        let known =
            wanted == CL_DEVICE_TYPE_ALL || (1..CL_DEVICE_TYPE_CUSTOM << 1).contains(&wanted);
        ensure!(known, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
        let mut wants_default = wanted & CL_DEVICE_TYPE_DEFAULT != 0;
        let mut devices = self.devices(if wants_default { CL_DEVICE_TYPE_ALL } else { wanted });
        devices.retain(|device| {
            let is_default =
                device.device_type != CL_DEVICE_TYPE_CUSTOM && std::mem::take(&mut wants_default);
            is_default || device.device_type & wanted != 0
        });
        ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {wanted:#x}");
        Ok(devices)
    }

    pub fn report(&self) -> String {
        self.devices(CL_DEVICE_TYPE_ALL);
        self.loaded.get().map(|loaded| loaded.registry.report()).unwrap_or_default()
    }
}
