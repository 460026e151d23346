//! Devices and sub-devices.

use super::library::required;
use super::{Driver, collect, items, offered};
use crate::Result;
use crate::abi::{self, DeviceEntry, DeviceHandle};
use std::sync::Arc;

/// A device or a sub-device. Clones name the same one.
#[derive(Clone, Debug)]
pub struct Device(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    driver: &'static Driver,
    entry: DeviceEntry,
    parent: Option<Device>,
}

impl Device {
    pub(super) fn new(driver: &'static Driver, entry: DeviceEntry, parent: Option<Self>) -> Self {
        Self(Arc::new(Inner { driver, entry, parent }))
    }

    /// Its driver.
    pub fn driver(&self) -> &'static Driver {
        self.0.driver
    }

    /// What its driver calls it.
    pub fn handle(&self) -> DeviceHandle {
        self.0.entry.handle
    }

    /// [`abi::DOMAIN_HOST`], or a number of the driver's own.
    pub fn memory_domain(&self) -> u32 {
        self.0.entry.memory_domain
    }

    /// Whether a batch for it may have waits.
    pub fn takes_waits(&self) -> bool {
        self.0.entry.flags & abi::DEVICE_WAITS != 0
    }

    /// Whether it has [`abi::DEVICE_APART`].
    pub fn is_apart(&self) -> bool {
        self.0.entry.flags & abi::DEVICE_APART != 0
    }

    /// The value of a `cl_device_info`, or `CL_INVALID_VALUE` if the driver has none. Text may or may
    /// not end with a NUL.
    pub fn query(&self, key: u32) -> Result<Vec<u8>> {
        let driver = self.driver();
        // SAFETY: the device is alive.
        collect(|sink| unsafe {
            required(driver.table.device_query)(driver.handle, self.handle(), key, sink)
        })
    }

    /// The `[cl_channel_order, cl_channel_type]` pairs for a `cl_mem_object_type` and `cl_mem_flags`.
    pub fn image_formats(&self, image_type: u32, flags: u64) -> Result<Vec<[u32; 2]>> {
        let driver = self.driver();
        let Some(formats) = driver.images.formats else { return Ok(Vec::new()) };
        // SAFETY: the device is alive, and a format is plain numbers.
        unsafe {
            items(&collect(|sink| formats(driver.handle, self.handle(), image_type, flags, sink))?)
        }
    }

    /// Makes sub-devices. `properties` is the list of `clCreateSubDevices` without its last 0.
    pub fn partition(&self, properties: &[isize]) -> Result<Vec<Self>> {
        let driver = self.driver();
        let partition = offered(driver.sub_devices.partition, "sub-devices")?;
        // SAFETY: the device is alive, and a handle is a plain number.
        let handles = unsafe {
            items(&collect(|sink| {
                partition(driver.handle, self.handle(), properties.into(), sink)
            })?)?
        };
        let part =
            |handle| Self::new(driver, DeviceEntry { handle, ..self.0.entry }, Some(self.clone()));
        Ok(handles.into_iter().map(part).collect())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.driver(), other.driver()) && self.handle() == other.handle()
    }
}

impl Eq for Device {}

impl Drop for Inner {
    fn drop(&mut self) {
        if let (Some(_), Some(release)) = (&self.parent, self.driver.sub_devices.release) {
            // SAFETY: all that was made from the sub-device held a clone of it.
            unsafe { release(self.driver.handle, self.entry.handle) }
        }
    }
}
