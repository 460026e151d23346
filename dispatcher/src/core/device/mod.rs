//! Devices and sub-devices.

mod defaults;
mod extensions;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use clutch_driver_api::{abi, host};
use opencl_sys::*;

pub use extensions::{Versioned, platform_extensions, version};

use super::memory::Format;
use super::object::{Header, Kind};
use super::service::Deferred;
use crate::error::Result;
use crate::registry::Found;
use crate::sync::{Lock, WeakList};

static ALL: Lock<WeakList<Device>> = Lock::new(WeakList::EMPTY);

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

object!(Device, CL_INVALID_DEVICE, |device| None, device.name.clone());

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
    pub fn new(found: Found, partition: Option<Partition>) -> Arc<Self> {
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
        ALL.lock().push(&device);
        device
    }

    /// The device or sub-device that a driver knows by `handle`.
    pub fn find(driver: &str, handle: abi::DeviceHandle) -> Option<Arc<Self>> {
        let all = ALL.lock().clone();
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

    /// Whether kernels take SVM or USM pointers.
    pub fn takes_pointers(&self) -> bool {
        self.limits().svm != 0 || self.flag(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)
    }

    /// Whether the two can use the same allocations of their driver.
    pub fn shares_allocations_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.backend.driver(), other.backend.driver())
            && self.backend.memory_domain() == other.backend.memory_domain()
    }

    /// The value of a `cl_device_info` as `clGetDeviceInfo` gives it, if the device has one.
    pub fn query(&self, key: cl_device_info) -> Option<Vec<u8>> {
        let mut value = self
            .own_answer(key)
            .or_else(|| self.driver_answer(key))
            .or_else(|| self.default(key))?;
        if defaults::is_text(key) && value.last() != Some(&0) {
            value.push(0);
        }
        Some(value)
    }

    fn driver_answer(&self, key: cl_device_info) -> Option<Vec<u8>> {
        self.backend.query(key).ok()
    }

    /// The value of a query that has one number of any width; 0 if there is none.
    pub fn number(&self, key: cl_device_info) -> u64 {
        let value = self.query(key).unwrap_or_default();
        match (value.first_chunk(), value.first_chunk()) {
            (Some(&wide), _) => u64::from_ne_bytes(wide),
            (None, Some(&narrow)) => u32::from_ne_bytes(narrow).into(),
            (None, None) => 0,
        }
    }

    pub fn flag(&self, key: cl_device_info) -> bool {
        self.number(key) != 0
    }

    pub fn sizes(&self, key: cl_device_info) -> Vec<usize> {
        let value = self.query(key).unwrap_or_default();
        value.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect()
    }

    pub fn text(&self, key: cl_device_info) -> String {
        let value = self.query(key).unwrap_or_default();
        String::from_utf8_lossy(&value).trim_end_matches('\0').to_owned()
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        self.limits.get_or_init(|| {
            let size = |key| self.number(key) as usize;
            let items = self.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
            Limits {
                max_allocation: size(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                base_alignment: (size(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1),
                max_work_item_sizes: [0, 1, 2].map(|axis| items.get(axis).copied().unwrap_or(1)),
                local_memory: self.number(CL_DEVICE_LOCAL_MEM_SIZE),
                svm: self.number(CL_DEVICE_SVM_CAPABILITIES),
                images: self.flag(CL_DEVICE_IMAGE_SUPPORT) && self.backend.driver().has_images(),
                max_image_2d: [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(size),
                max_image_3d: [
                    CL_DEVICE_IMAGE3D_MAX_WIDTH,
                    CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                    CL_DEVICE_IMAGE3D_MAX_DEPTH,
                ]
                .map(size),
                max_image_layers: size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
                max_image_buffer: size(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
            }
        })
    }

    pub fn image_formats(
        &self,
        image_type: cl_mem_object_type,
        flags: cl_mem_flags,
    ) -> Vec<Format> {
        let formats = self.limits().images.then(|| self.backend.image_formats(image_type, flags));
        let formats = formats.and_then(|formats| formats.ok()).unwrap_or_default();
        formats
            .into_iter()
            .filter_map(|[order, data_type]| Format::new(order, data_type).ok())
            .collect()
    }

    pub fn split(self: &Arc<Self>, properties: &[isize]) -> Result<Vec<Arc<Self>>> {
        let part = |device| {
            let found =
                Found::new(device).map_err(|why| error!(CL_DEVICE_PARTITION_FAILED, "{why}"))?;
            let partition = Partition { parent: self.clone(), properties: properties.to_vec() };
            Ok(Self::new(found, Some(partition)))
        };
        self.backend.partition(properties)?.into_iter().map(part).collect()
    }
}
