//! A launch's arguments: copied at submission, and packed into the block that compiled code reads.

use std::hash::Hasher;
use std::ops::Range;

use clutch_protocol::launch::check::Extent;
use clutch_protocol::launch::{self, ALIGNMENT, ArgumentKind, CompiledKernel, Specialisation};
use smallvec::SmallVec;

use crate::object::Image;

/// The bytes of local memory that a work-group may have.
pub const LOCAL_MEMORY: u64 = 256 << 10;

pub enum Argument {
    /// A value of up to eight bytes, a sampler, a pipe or a queue.
    Word(u64),
    /// A longer value, at this place in [`Arguments::bytes`].
    Bytes(Range<u32>),
    /// A buffer's address and extent.
    Buffer(u64, Extent),
    /// An address in shared memory, or null, and what may be reached from it.
    Pointer(u64, Extent),
    /// A number of bytes.
    Local(u64),
    Image(&'static Image),
}

impl Argument {
    fn extent(&self) -> Option<Extent> {
        match *self {
            Self::Buffer(_, extent) | Self::Pointer(_, extent) => Some(extent),
            Self::Local(size) => Some(Extent { size, ..Extent::default() }),
            _ => None,
        }
    }

    /// The addresses of the global memory that it may reach.
    fn span(&self) -> Option<Range<u64>> {
        match *self {
            Self::Buffer(address, extent) | Self::Pointer(address @ 1.., extent) => {
                Some(address.saturating_sub(extent.before)..address.saturating_add(extent.size))
            }
            Self::Image(image) => Some(image.span()),
            _ => None,
        }
    }
}

/// The arguments of most kernels fit here without an allocation.
#[derive(Default)]
pub struct Arguments {
    list: SmallVec<[Argument; 12]>,
    bytes: SmallVec<[u8; 64]>,
}

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Chunk([u8; ALIGNMENT]);

/// The argument block, and the local memory that it refers to.
pub struct ArgumentBlock {
    chunks: SmallVec<[Chunk; 2]>,
    pub local_size: u64,
    /// What each argument may reach. Empty outside checked mode.
    extents: Vec<Extent>,
}

impl ArgumentBlock {
    pub fn address(&self) -> *const u8 {
        self.chunks.as_ptr().cast()
    }

    /// In checked mode, each argument's address if it is a buffer, and its extent.
    pub fn reaches<'a>(
        &'a self,
        kernel: &'a CompiledKernel,
    ) -> impl Iterator<Item = (u64, Extent)> {
        let address = |slot: &launch::Argument| match slot.kind {
            // SAFETY: the slot is in the block.
            ArgumentKind::Buffer => unsafe {
                self.address().add(slot.offset as usize).cast::<u64>().read_unaligned()
            },
            _ => 0,
        };
        kernel.arguments.iter().map(address).zip(self.extents.iter().copied())
    }
}

impl Arguments {
    pub fn push(&mut self, argument: Argument) {
        self.list.push(argument);
    }

    pub fn push_value(&mut self, value: &[u8]) {
        let mut word = [0; 8];
        if let Some(low) = word.get_mut(..value.len()) {
            low.copy_from_slice(value);
            return self.push(Argument::Word(u64::from_le_bytes(word)));
        }
        let start = self.bytes.len() as u32;
        self.push(Argument::Bytes(start..start + value.len() as u32));
        self.bytes.extend_from_slice(value);
    }

    /// The value that a variant may be specialised on.
    pub fn bits(&self, index: u32) -> Option<u64> {
        match *self.list.get(index as usize)? {
            Argument::Word(word) => Some(word),
            Argument::Image(image) => Some(image.descriptor.format.into()),
            _ => None,
        }
    }

    /// Pointers count too, since a loop may run from one to another.
    pub fn hash_values(&self, hasher: &mut impl Hasher) {
        hasher.write(&self.bytes);
        for argument in &self.list {
            if let Argument::Word(word) | Argument::Pointer(word, _) = *argument {
                hasher.write_u64(word);
            }
        }
    }

    /// Whether every argument's memory is known to have at most 1 GiB.
    pub fn are_small(&self) -> bool {
        let mut extents = self.list.iter().filter_map(Argument::extent);
        extents.all(|extent| extent.before + extent.size <= 1 << 30)
    }

    /// A bit for each short buffer that is only read. One word is more likely a value than a table.
    pub fn short_tables(&self, is_written: impl Fn(usize) -> bool) -> u64 {
        let is_table = |&(index, argument): &(usize, &Argument)| {
            let Argument::Buffer(_, Extent { before: 0, size, .. }) = argument else {
                return false;
            };
            (9..=Specialisation::SHORT_BYTES).contains(size) && !is_written(index)
        };
        self.list.iter().enumerate().take(64).filter(is_table).map(|(index, _)| 1 << index).sum()
    }

    /// Whether no memory that `is_written` by argument index overlaps that of another argument.
    pub fn are_disjoint(&self, is_written: impl Fn(usize) -> bool) -> bool {
        let spans = || self.list.iter().enumerate().filter_map(|(at, it)| Some((at, it.span()?)));
        spans().filter(|(index, _)| is_written(*index)).all(|(index, one)| {
            spans()
                .all(|(other, two)| other == index || one.end <= two.start || two.end <= one.start)
        })
    }

    pub fn pack(&self, kernel: &CompiledKernel) -> ArgumentBlock {
        let size = kernel.arguments_size as usize;
        let mut chunks = SmallVec::<[Chunk; 2]>::from_elem(Chunk([0; _]), size.div_ceil(ALIGNMENT));
        // SAFETY: chunks are plain bytes, and there are enough of them.
        let block =
            unsafe { std::slice::from_raw_parts_mut(chunks.as_mut_ptr().cast::<u8>(), size) };
        let mut local_size = kernel.local_size;
        for (argument, slot) in self.list.iter().zip(&kernel.arguments) {
            let slot = &mut block[slot.offset as usize..][..slot.size as usize];
            let mut fill = |value: &[u8]| {
                let length = value.len().min(slot.len());
                slot[..length].copy_from_slice(&value[..length]);
            };
            match *argument {
                Argument::Bytes(Range { start, end }) => {
                    fill(&self.bytes[start as usize..end as usize])
                }
                Argument::Word(word) | Argument::Pointer(word, _) | Argument::Buffer(word, _) => {
                    fill(&word.to_le_bytes())
                }
                Argument::Image(image) => fill(&(&raw const image.descriptor).addr().to_le_bytes()),
                Argument::Local(length) => {
                    fill(&local_size.to_le_bytes());
                    let padded = length.checked_next_multiple_of(ALIGNMENT as u64);
                    local_size = local_size.saturating_add(padded.unwrap_or(u64::MAX));
                }
            }
        }
        let extents = self.list.iter().map(|argument| argument.extent().unwrap_or(Extent::UNKNOWN));
        let extents = if kernel.is_checked() { extents.collect() } else { Vec::new() };
        ArgumentBlock { chunks, local_size, extents }
    }
}
