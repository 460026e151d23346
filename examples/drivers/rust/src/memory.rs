//! The device's memory, which the host reaches only through commands.

use crate::Sample;
use clutch_driver_api::sdk::{Error, Fill, Result, Row, Transfer};
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// One allocation. Commands on different streams may use it at the same time.
pub struct Bank(Mutex<Vec<u8>>);

impl Bank {
    pub fn new(length: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(length)
            .map_err(|error| Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, error))?;
        bytes.resize(length, 0);
        Ok(Self(Mutex::new(bytes)))
    }

    pub fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads, writes and copies all have this one form.
pub fn copy(transfer: &Transfer<Sample>) -> Result<()> {
    let mut row = vec![0; transfer.extent()[0] as usize];
    for (source, target) in transfer.rows() {
        match source {
            Row::Memory(bank, range) => row.copy_from_slice(&bank.bytes()[range]),
            Row::Host(host) => host.read(&mut row),
        }
        write(target, &row);
    }
    Ok(())
}

pub fn fill(fill: &Fill<Sample>) -> Result<()> {
    let row = fill.pattern().repeat(fill.extent()[0] as usize / fill.pattern().len());
    fill.rows().for_each(|target| write(target, &row));
    Ok(())
}

fn write(target: Row<Sample>, row: &[u8]) {
    match target {
        Row::Memory(bank, range) => bank.bytes()[range].copy_from_slice(row),
        Row::Host(mut host) => host.write(row),
    }
}
