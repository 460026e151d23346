//! Devices and sub-devices.

mod defaults;
mod queries;
mod versioned;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use clutch_driver_api::{abi, host};
use clutch_process::lock;
use itertools::Itertools;
use opencl_sys::*;

pub use queries::{platform_extensions, sizes_in};
pub use versioned::Versioned;

use super::service::Deferred;
use crate::error::Result;
use crate::object::{Header, Kind};
use crate::registry::CheckedDevice;
use crate::sync::WeakList;

/// Lets [`Device::find`] look among sub-devices too.
static ALL: Mutex<WeakList<Device>> = Mutex::new(WeakList::EMPTY);

#[repr(C)]
pub struct Device {
    header: Header,
    pub backend: Deferred<host::Device>,
    pub name: String,
    pub device_type: cl_device_type,
    pub takes_waits: bool,
    pub partition: Option<Partition>,
    limits: OnceLock<Limits>,
    extensions: OnceLock<Vec<Versioned>>,
    lost: AtomicBool,
}

object!(Device, "device", CL_INVALID_DEVICE, |device| device.name.clone());

/// How a sub-device came to be.
pub struct Partition {
    pub parent: Arc<Device>,
    /// The list of `clCreateSubDevices`, without its last 0.
    pub properties: Vec<isize>,
}

/// The answers that commands are checked against, asked once.
pub struct Limits {
    pub max_allocation: usize,
    /// In bytes.
    pub base_alignment: usize,
    pub max_work_item_sizes: [usize; 3],
    pub local_memory: u64,
    pub svm: cl_device_svm_capabilities,
    pub images: bool,
    pub max_image_2d: [usize; 2],
    pub max_image_3d: [usize; 3],
    pub max_image_layers: usize,
    pub max_image_buffer: usize,
}

impl Device {
    pub fn new(found: CheckedDevice, partition: Option<Partition>) -> Arc<Self> {
        let device = Arc::new(Self {
            header: Header::new(Kind::Device),
            takes_waits: found.device.takes_waits(),
            backend: Deferred::new(found.device),
            name: found.name,
            device_type: found.device_type,
            partition,
            limits: OnceLock::new(),
            extensions: OnceLock::new(),
            lost: AtomicBool::new(false),
        });
        lock(&ALL).push(&device);
        device
    }

    /// The device or sub-device that a driver knows by `handle`.
    pub fn find(driver: &str, handle: abi::DeviceHandle) -> Option<Arc<Self>> {
        let all = lock(&ALL).clone();
        let mut devices = all.iter().filter_map(Weak::upgrade);
        devices.find(|it| it.backend.handle() == handle && it.backend.driver().name() == driver)
    }

    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.partition.as_ref().map(|partition| &partition.parent)
    }

    /// This device, and then those that it is a part of.
    pub fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |device| device.parent())
    }

    pub fn lose(&self) {
        self.lost.store(true, Relaxed);
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(Relaxed) || self.parent().is_some_and(|parent| parent.is_lost())
    }

    pub fn uses_host_memory(&self) -> bool {
        self.backend.memory_domain() == abi::DOMAIN_HOST
    }

    /// Whether the two can use the same allocations of their driver.
    pub fn shares_allocations_with(&self, other: &Self) -> bool {
        self.is_sibling_of(other) && self.backend.memory_domain() == other.backend.memory_domain()
    }

    /// Whether the two have one driver, which does not keep them apart.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let is_apart = self.backend.is_apart() || other.backend.is_apart();
        std::ptr::eq(self.backend.driver(), other.backend.driver())
            && (!is_apart || std::ptr::eq(self.root(), other.root()))
    }

    fn root(&self) -> &Self {
        self.parent().map_or(self, |parent| parent.root())
    }

    /// Whether its kernels can follow the address of any allocation in host memory.
    pub fn reaches_host_allocations(&self) -> bool {
        let has_system_svm = || self.limits().svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0;
        self.uses_host_memory() && (!self.backend.is_apart() || has_system_svm())
    }

    pub fn split(self: &Arc<Self>, properties: &[isize]) -> Result<Vec<Arc<Self>>> {
        let part = |device| {
            let found = CheckedDevice::new(device)
                .map_err(|why| error!(CL_DEVICE_PARTITION_FAILED, "{why}"))?;
            let partition = Partition { parent: self.clone(), properties: properties.to_vec() };
            Ok(Self::new(found, Some(partition)))
        };
        self.backend.partition(properties)?.into_iter().map(part).collect()
    }
}

pub fn position(devices: &[Arc<Device>], device: &Arc<Device>) -> Option<usize> {
    devices.iter().position(|known| Arc::ptr_eq(known, device))
}

pub fn without_repeats(devices: Vec<Arc<Device>>) -> Vec<Arc<Device>> {
    devices.into_iter().unique_by(Arc::as_ptr).collect()
}
