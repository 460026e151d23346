//! Buffers that kernels reach by device address.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use opencl_sys::*;

use super::Memory;
use crate::error::Result;
use crate::sync::Lock;

/// The buffers that have `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`, by site and device address.
#[derive(Default)]
pub struct Addresses(Lock<BTreeMap<(usize, u64), Weak<Memory>>>);

impl Memory {
    pub fn has_fixed_address(&self) -> bool {
        let root = self.parent.as_deref().unwrap_or(self);
        root.properties.starts_with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()])
    }

    fn address_keys(&self) -> Result<Vec<(usize, u64)>> {
        (0..self.context.sites.len()).map(|site| Ok((site, self.device_address(site)?))).collect()
    }
}

impl Addresses {
    pub fn add(&self, memory: &Arc<Memory>) -> Result<()> {
        let keys = memory.address_keys()?.into_iter().filter(|&(_, address)| address != 0);
        self.0.lock().extend(keys.map(|key| (key, Arc::downgrade(memory))));
        Ok(())
    }

    fn remove(&self, memory: &Memory) {
        for key in memory.address_keys().unwrap_or_default() {
            self.0.lock().remove(&key);
        }
    }

    /// The buffer that `address` is in at `site`, and the offset there.
    pub fn find(&self, site: usize, address: u64) -> Option<(Arc<Memory>, u64)> {
        let all = self.0.lock();
        let (&(_, start), memory) = all.range((site, 0)..=(site, address)).next_back()?;
        let memory = memory.upgrade()?;
        drop(all);
        (address - start <= memory.size as u64).then_some((memory, address - start))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.has_fixed_address() && self.parent.is_none() {
            self.context.addresses.remove(self);
        }
    }
}
