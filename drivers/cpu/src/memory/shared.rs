//! The bounds of SVM and USM allocations, which launches look up by address.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use clutch_process::fork::PerProcess;
use clutch_process::lock;
use clutch_protocol::launch::check::Extent;

/// Lengths by start address.
fn allocations() -> MutexGuard<'static, BTreeMap<u64, u64>> {
    static ALLOCATIONS: PerProcess<Mutex<BTreeMap<u64, u64>>> = PerProcess::new();
    lock(ALLOCATIONS.get_or_init(Mutex::default))
}

/// An allocation's bounds are known until this is dropped.
pub struct Bounds(u64);

impl Bounds {
    pub fn record(start: u64, length: u64) -> Self {
        allocations().insert(start, length);
        Self(start)
    }
}

impl Drop for Bounds {
    fn drop(&mut self) {
        allocations().remove(&self.0);
    }
}

/// What a kernel may reach from a pointer argument.
pub fn extent_at(address: u64) -> Extent {
    if address == 0 {
        return Extent::default();
    }
    match allocations().range(..=address).next_back() {
        Some((start, length)) if address < start + length => {
            Extent { before: address - start, size: start + length - address, ..Extent::default() }
        }
        _ => Extent::UNKNOWN,
    }
}
