//! Images, samplers, pipes and on-device queues, as kernels see them.

use std::ops::Range;

use clutch_driver_api::abi::{ImageRequest, SamplerRequest};
use clutch_launch::{ImageDescriptor, PipeHeader, sampler};
use opencl_sys::*;

use crate::error::{Error, Result};
use crate::memory::Memory;

pub enum Object {
    Image(Image),
    Sampler(u64),
    Pipe(Memory),
    /// Each launch keeps the commands that it enqueues, so a queue has no state.
    Queue,
}

pub struct Image {
    pub descriptor: ImageDescriptor,
    length: u64,
}

// SAFETY: the descriptor never changes, and only kernels follow its pointer.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    /// The addresses of its pixels.
    pub fn span(&self) -> Range<u64> {
        let start = self.descriptor.data as u64;
        start..start + self.length
    }
}

impl Object {
    pub fn image(memory: &Memory, request: &ImageRequest) -> Result<Self> {
        let ImageRequest {
            extent: [width, height, slices],
            row_pitch,
            slice_pitch,
            pixel_size,
            ..
        } = *request;
        let row = width * u64::from(pixel_size);
        let slice = (height - 1) * row_pitch + row;
        // The library indexes the pixels of a slice in 32 bits.
        if slice / u64::from(pixel_size) > i32::MAX as u64 {
            return Err(Error::new(
                CL_INVALID_IMAGE_SIZE,
                "a slice of the image spans more than 2^31 pixels",
            ));
        }
        let is_array =
            matches!(request.image_type, CL_MEM_OBJECT_IMAGE1D_ARRAY | CL_MEM_OBJECT_IMAGE2D_ARRAY);
        let descriptor = ImageDescriptor {
            data: memory.address().wrapping_add(request.offset as usize),
            row_pitch,
            slice_pitch,
            width: width as u32,
            height: height as u32,
            depth: if is_array { 1 } else { slices as u32 },
            array_size: if is_array { slices as u32 } else { 1 },
            pixel_size,
            format: ImageDescriptor::pack_format(request.channel_order, request.channel_type),
        };
        Ok(Self::Image(Image { descriptor, length: (slices - 1) * slice_pitch + slice }))
    }

    pub fn sampler(request: &SamplerRequest) -> Self {
        let addressing = match request.addressing {
            CL_ADDRESS_CLAMP_TO_EDGE => sampler::ADDRESS_CLAMP_TO_EDGE,
            CL_ADDRESS_CLAMP => sampler::ADDRESS_CLAMP,
            CL_ADDRESS_REPEAT => sampler::ADDRESS_REPEAT,
            CL_ADDRESS_MIRRORED_REPEAT => sampler::ADDRESS_MIRRORED_REPEAT,
            _ => sampler::ADDRESS_NONE,
        };
        let filter = if request.filter == CL_FILTER_LINEAR {
            sampler::FILTER_LINEAR
        } else {
            sampler::FILTER_NEAREST
        };
        Self::Sampler(
            addressing
                | filter
                | if request.normalised != 0 { sampler::NORMALIZED_COORDS } else { 0 },
        )
    }

    pub fn pipe(packet_size: u32, packets: u32) -> Result<Self> {
        let header = PipeHeader::new(packet_size, packets);
        let memory = Memory::allocate(header.storage_size(), 1)?;
        // SAFETY: the memory is new, aligned and large enough.
        unsafe { memory.address().cast::<PipeHeader>().write(header) };
        Ok(Self::Pipe(memory))
    }
}
