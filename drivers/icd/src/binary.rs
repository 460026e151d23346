//! A bridged program's binary: the vendor's, with what a vendor may forget of it.
//!
//! The layout is `MAGIC`, the BLAKE3 hash of the rest, and `Contents` in postcard's form. The hash
//! also spares the vendor damaged bytes, on which some crash.

use crate::parameters::Signature;
use clutch_driver_api::{Error, Result};
use opencl_sys::CL_INVALID_BINARY;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The last byte is the version. A change to `Contents` needs a new one, and a reader for the old.
const MAGIC: &[u8] = b"ClutchICD\0\0\x01";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// The name of the platform that made it.
    pub platform: String,
    pub binary_type: u32,
    pub is_non_uniform: bool,
    /// For an executable, by kernel.
    pub signatures: BTreeMap<String, Signature>,
    pub vendor_binary: Vec<u8>,
}

impl Contents {
    pub fn write(&self) -> Result<Vec<u8>> {
        let body =
            postcard::to_stdvec(self).map_err(|error| Error::new(CL_INVALID_BINARY, error))?;
        Ok([MAGIC, blake3::hash(&body).as_bytes(), &body].concat())
    }

    pub fn read(binary: &[u8]) -> Result<Self> {
        let invalid = |why| Error::new(CL_INVALID_BINARY, why);
        let rest = binary
            .strip_prefix(MAGIC)
            .ok_or_else(|| invalid("it is not the binary of a bridged device"))?;
        let checked = rest.split_first_chunk().filter(|(hash, body)| blake3::hash(body) == **hash);
        let contents = checked.and_then(|(_, body)| postcard::from_bytes(body).ok());
        contents.ok_or_else(|| invalid("the binary is truncated or damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_undamaged_binary_opens() {
        let contents = Contents {
            platform: "P".into(),
            binary_type: 4,
            is_non_uniform: true,
            signatures: [("f".into(), Vec::new())].into(),
            vendor_binary: vec![1, 2, 3],
        };
        let binary = contents.write().unwrap();
        assert_eq!(binary[MAGIC.len() + 32..], *b"\x01P\x04\x01\x01\x01f\x00\x03\x01\x02\x03");
        assert_eq!(Contents::read(&binary), Ok(contents));
        for index in 0..binary.len() {
            let mut damaged = binary.clone();
            damaged[index] ^= 1;
            for bad in [&damaged, &binary[..index]] {
                assert_eq!(Contents::read(bad).unwrap_err().code, CL_INVALID_BINARY);
            }
        }
    }
}
