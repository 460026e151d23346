//! Which bytes of new buffers nobody has written.
//!
//! Kernels report their writes. The host, its transfers and other drivers do not, so a new buffer is
//! filled with a pattern, and bytes count as unwritten only while they still have it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use clutch_native::mapping::Mapping;
use clutch_process::fork::PerProcess;
use clutch_process::lock;

/// A NaN as a float, and nothing that a program is likely to write.
const PATTERN: [u8; 4] = 0xFFB4_D1E7u32.to_le_bytes();
/// Bytes that are judged together. One change that no kernel made counts for them all.
const BLOCK: usize = 64;
/// A larger buffer is often mostly unused, and filling it would take its memory.
const LARGEST: usize = 1 << 30;

pub struct Fresh {
    start: usize,
    length: usize,
    /// A byte for each, with the bits set that are not initialised.
    bits: Mapping,
    /// All before this offset is initialised.
    settled: AtomicUsize,
}

fn buffers() -> MutexGuard<'static, BTreeMap<usize, Arc<Fresh>>> {
    static BUFFERS: PerProcess<Mutex<BTreeMap<usize, Arc<Fresh>>>> = PerProcess::new();
    lock(BUFFERS.get_or_init(Mutex::default))
}

/// A buffer is followed until this is dropped.
pub struct Registration(usize);

impl Registration {
    /// # Safety
    /// The bytes are new, aligned to a block, and outlive the registration.
    pub unsafe fn new(address: *mut u8, length: usize) -> Option<Self> {
        let (start, bits) =
            (address.expose_provenance(), (length <= LARGEST).then(|| Mapping::new(length).ok())??);
        // SAFETY: the caller's promise, and the mapping is as long.
        unsafe {
            bits.start().write_bytes(0xff, length);
            let bytes = std::slice::from_raw_parts_mut(address, length);
            bytes
                .chunks_mut(PATTERN.len())
                .for_each(|word| word.copy_from_slice(&PATTERN[..word.len()]));
        }
        buffers()
            .insert(start, Arc::new(Fresh { start, length, bits, settled: AtomicUsize::new(0) }));
        Some(Self(start))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        buffers().remove(&self.0);
    }
}

impl Fresh {
    /// The buffer that holds these addresses, unless it is initialised up to their end.
    pub fn holding(span: &Range<u64>) -> Option<Arc<Self>> {
        let found = buffers().range(..=span.start as usize).next_back()?.1.clone();
        let end = Some(span.end as usize - found.start).filter(|&end| end <= found.length)?;
        let mut settled = found.settled.load(Relaxed);
        while settled < end && !found.judge(settled) {
            settled += BLOCK;
        }
        found.settled.fetch_max(settled, Relaxed);
        (settled < end).then_some(found)
    }

    /// The address of the bits of some of its bytes. They are first brought up to date if `are_read`.
    #[inline]
    pub fn bits_at(&self, address: u64, size: u64, are_read: bool) -> u64 {
        let bytes = address as usize - self.start..(address + size) as usize - self.start;
        if are_read && self.bits()[bytes.clone()].iter().any(|bits| bits.load(Relaxed) != 0) {
            (bytes.start / BLOCK * BLOCK..bytes.end)
                .step_by(BLOCK)
                .for_each(|block| _ = self.judge(block));
        }
        (self.bits.start().expose_provenance() + bytes.start) as u64
    }

    fn bits(&self) -> &[AtomicU8] {
        // SAFETY: the mapping is that long.
        unsafe { std::slice::from_raw_parts(self.bits.start().cast(), self.length) }
    }

    /// Says whether the block at this offset still has unwritten bytes.
    fn judge(&self, block: usize) -> bool {
        let (bits, offsets) = (self.bits(), block..(block + BLOCK).min(self.length));
        let mut unwritten = offsets.clone().filter(|&at| bits[at].load(Relaxed) != 0);
        // SAFETY: a launch that uses the buffer keeps it alive.
        let is_kept = |at: usize| unsafe { ((self.start + at) as *const u8).read_volatile() } == PATTERN[at % 4];
        // Fewer bytes than the pattern has could match it by chance.
        let is_fresh = unwritten.try_fold(0, |count, at| is_kept(at).then_some(count + 1))
            >= Some(PATTERN.len());
        if !is_fresh {
            bits[offsets].iter().for_each(|bits| bits.store(0, Relaxed));
        }
        is_fresh
    }
}
