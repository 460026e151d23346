//! Memory that the host and all devices of a context know by one address: SVM and USM.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use clutch_driver_api::{abi, host};
use opencl_sys::*;

use super::context::Context;
use super::device::Device;
use super::event::Event;
use super::schedule::{Work, unended};
use super::service::Deferred;
use crate::error::Result;
use crate::sync::{Lock, WeakList};

/// The alignment of the largest OpenCL C type.
pub const DEFAULT_ALIGNMENT: usize = 128;

/// The query that tells whether a device has a `SHARED_` kind of memory, if that is USM.
pub fn usm_capability(kind: u32) -> Option<cl_device_info> {
    match kind {
        abi::SHARED_USM_HOST => Some(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
        abi::SHARED_USM_DEVICE => Some(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
        abi::SHARED_USM_SHARED => Some(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
        _ => None,
    }
}

#[derive(Clone)]
pub struct SharedAllocation {
    pub bytes: Range<usize>,
    /// A `SHARED_` kind of the driver ABI.
    pub kind: u32,
    /// The flags of USM.
    pub flags: u64,
    /// The device of USM, if it has one.
    pub device: Weak<Device>,
    /// The driver of a device that works in host memory made it, so no other kind of device reaches it.
    pub is_plain: bool,
}

struct Entry {
    allocation: SharedAllocation,
    memory: host::Memory,
    /// The commands that were given an address in it.
    users: WeakList<Event>,
}

#[derive(Default)]
pub struct SharedAllocations {
    by_address: Lock<BTreeMap<usize, Entry>>,
    /// Launches that say that they may reach any allocation.
    indirect_users: Lock<WeakList<Event>>,
    /// Only USM has a call that waits for an allocation's users.
    has_usm: AtomicBool,
}

impl SharedAllocations {
    /// The allocation that `address` is in.
    pub fn find(&self, address: usize) -> Option<SharedAllocation> {
        let all = self.by_address.lock();
        let Entry { allocation, .. } = all.range(..=address).next_back()?.1;
        allocation.bytes.contains(&address).then(|| allocation.clone())
    }

    /// Whether an allocation started at `address`.
    pub fn free(&self, address: usize) -> bool {
        let removed = self.by_address.lock().remove(&address);
        removed.is_some()
    }

    #[inline]
    pub fn note_use(&self, work: &Work, event: &Arc<Event>) {
        if !self.has_usm.load(Relaxed) {
            return;
        }
        if work.launches().iter().any(|launch| launch.reaches_any_allocation()) {
            return self.indirect_users.lock().push(event);
        }
        let mut all = self.by_address.lock();
        work.addresses(&mut |address| {
            let nearest = all.range_mut(..=address).next_back().map(|(_, entry)| entry);
            if let Some(entry) = nearest.filter(|entry| address <= entry.allocation.bytes.end) {
                entry.users.push(event);
            }
        });
    }

    /// Refuses a copy or a fill in host memory that names the memory of a device that has its own.
    #[inline]
    pub fn ensure_reachable(&self, work: &Work, device: &Device) -> Result<()> {
        let mut is_reachable = true;
        if device.uses_host_memory() && matches!(work, Work::Copy { .. } | Work::Fill { .. }) {
            let is_remote =
                |it: SharedAllocation| it.kind == abi::SHARED_USM_DEVICE && !it.is_plain;
            work.addresses(&mut |address| {
                is_reachable &= !self.find(address).is_some_and(is_remote)
            });
        }
        ensure!(
            is_reachable,
            CL_INVALID_VALUE,
            "{} cannot reach another device's memory",
            device.name
        );
        Ok(())
    }

    /// Refuses bytes that start in an allocation and end beyond it.
    pub fn ensure_within(&self, address: usize, size: usize) -> Result<()> {
        let room = self.find(address).map_or(usize::MAX, |found| found.bytes.end) - address;
        ensure!(
            size <= room,
            CL_INVALID_VALUE,
            "there are {room} bytes at {address:#x}, not {size}"
        );
        Ok(())
    }
}

impl Context {
    /// Whether an address can mean the same to all devices.
    pub fn has_one_address_space(&self) -> bool {
        self.shares_host_memory || self.sites.len() == 1
    }

    /// A device with memory of its own reaches only the shared memory that its driver allocates.
    fn shared_memory_owner(&self) -> Option<&Arc<Device>> {
        self.devices.iter().find(|device| !device.reaches_host_allocations())
    }

    /// What all devices have, so that any of them can use any allocation.
    pub fn svm_capabilities(&self) -> cl_device_svm_capabilities {
        let reaches_it = |device: &Arc<Device>| {
            let takes_any_address = device.limits().svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0;
            self.shared_memory_owner().is_none_or(|owner| {
                device.is_sibling_of(owner) || (device.uses_host_memory() && takes_any_address)
            })
        };
        let shared = if self.devices.iter().all(reaches_it) { !0 } else { 0 };
        self.devices.iter().fold(shared, |common, device| common & device.limits().svm)
    }

    /// `alignment` is 0 or a power of two. With no `device`, all that have this kind can reach it.
    pub fn allocate_shared(
        &self,
        kind: u32,
        size: usize,
        alignment: usize,
        flags: u64,
        device: Option<&Arc<Device>>,
    ) -> Result<*mut std::ffi::c_void> {
        let able = |device: &&Arc<Device>| match usm_capability(kind) {
            Some(capability) => device.flag(capability),
            None => device.backend.driver().has_shared_memory() && device.limits().svm != 0,
        };
        let anywhere =
            || self.devices.iter().filter(able).min_by_key(|it| it.reaches_host_allocations());
        let near = device.or_else(anywhere).unwrap_or(&self.devices[0]);
        let (driver, alignment) =
            (&self.sites[self.site_of(near)].driver, alignment.max(DEFAULT_ALIGNMENT));
        let memory = driver.allocate_shared(&near.backend, kind, size as u64, alignment as u64)?;
        let address = memory.host_address().expose_provenance();
        let device = device.map(Arc::downgrade).unwrap_or_default();
        let (bytes, is_plain) = (address..address + size, near.uses_host_memory());
        let allocation = SharedAllocation { bytes, kind, flags, device, is_plain };
        self.shared.has_usm.fetch_or(usm_capability(kind).is_some(), Relaxed);
        let entry = Entry { allocation, memory, users: WeakList::default() };
        self.shared.by_address.lock().insert(address, entry);
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    /// Waits for the commands that name the allocation at `address`, and frees it. Says whether there
    /// was one. Any other command may reach it through a pointer, so the memory outlives those too.
    pub fn free_shared_when_unused(&self, address: usize) -> bool {
        let Some(entry) = self.shared.by_address.lock().remove(&address) else { return false };
        let indirect = self.shared.indirect_users.lock().clone();
        for user in entry.users.iter().chain(indirect.iter()).filter_map(unended) {
            user.wait();
        }
        let (memory, queues) = (Arc::new(Deferred::new(entry.memory)), self.queues.lock().clone());
        queues.iter().filter_map(Weak::upgrade).for_each(|queue| queue.keep_past_commands(&memory));
        true
    }
}
