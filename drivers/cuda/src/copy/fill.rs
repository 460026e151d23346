//! Fills with a pattern of any length.

use super::{Copying, Side};
use crate::Cuda;
use crate::cuda::Stream;
use clutch_driver_api::Result;
use clutch_driver_api::sdk::Fill;

/// A pattern is repeated to about this size on the host.
const SEED_BYTES: u64 = 4096;

/// Fills the start of the first row, and then doubles what is filled along each dimension.
///
/// # Safety
/// The target stays valid until it is filled.
pub unsafe fn fill(fill: &Fill<Cuda>, stream: &Stream) -> Result<()> {
    let (side, extent) = (Side::of(fill.target()), fill.extent());
    // SAFETY: the caller's promise. Each copy stays within the extent.
    unsafe {
        let mut done = [fill_start(stream, side.address, extent[0], fill.pattern())?, 1, 1];
        for (axis, pitch) in [1, side.pitches[0], side.pitches[1]].into_iter().enumerate() {
            while done[axis] < extent[axis] {
                let mut part = done;
                part[axis] = done[axis].min(extent[axis] - done[axis]);
                let target = Side { address: side.address + done[axis] * pitch, ..side };
                Copying { source: side, target, extent: part }.merged().issue_directly(stream)?;
                done[axis] += part[axis];
            }
        }
    }
    Ok(())
}

/// Fills as much of a row as one call can, and says how much that is.
///
/// # Safety
/// As for [`fill`].
unsafe fn fill_start(stream: &Stream, address: u64, width: u64, pattern: &[u8]) -> Result<u64> {
    let repeats_every =
        |period: usize| pattern.chunks(period).all(|part| part == &pattern[..period]);
    // SAFETY: the caller's promise. The seed is pageable, so it is read during the call.
    unsafe {
        if repeats_every(1) {
            return stream.fill_bytes(address, pattern[0], width).map(|()| width);
        }
        if let Some(&word) = pattern.first_chunk()
            && repeats_every(4)
            && address.is_multiple_of(4)
        {
            return stream.fill_words(address, u32::from_ne_bytes(word), width / 4).map(|()| width);
        }
        let seed = pattern.repeat(width.min(SEED_BYTES) as usize / pattern.len());
        let size = seed.len() as u64;
        stream.copy(address, seed.as_ptr() as u64, size).map(|()| size)
    }
}
