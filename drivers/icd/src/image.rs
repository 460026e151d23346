//! Images. The host sees one as linear memory, and a vendor keeps pixels in a form of its own, so
//! the pixels are copied in before a launch if they may be stale, and out after one that writes them.

use crate::device::Opened;
use crate::memory::Memory;
use crate::steps::Steps;
use crate::transfer::{Side, copy, sizes};
use crate::vendor::{Event, Mem, Sampler};
use clutch_driver_api::Result;
use clutch_driver_api::abi::{ACCESS_READ, ACCESS_WRITE, ImageRequest};
use clutch_process::lock;
use opencl_sys::*;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

/// What a kernel's argument can be besides a buffer or a value.
#[expect(clippy::large_enum_variant, reason = "the SDK keeps each on the heap")]
pub enum Object {
    Image(Image),
    Sampler(Sampler),
}

pub struct Image {
    pub pixels: Mem,
    /// For an image of a buffer, the buffer.
    _view_of: Option<Arc<Mem>>,
    /// The vendor's image is the linear memory itself.
    is_linear: bool,
    /// OpenCL copies only packed pixels between buffers and images. Others pass through this.
    packed: Option<Memory>,
    memory: Arc<Memory>,
    /// Where the pixels are in `memory`.
    linear: Side<'static>,
    /// Bytes in a row, rows and slices.
    extent: [usize; 3],
    /// The extent as the vendor's commands take it.
    region: [usize; 3],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The count of the memory's writes that the pixels have caught up with.
    writes: u64,
    /// The copy that brought them, which launches on other queues must wait for.
    upload: Option<Arc<Event>>,
}

impl Image {
    pub fn new(opened: &Opened, memory: &Arc<Memory>, layout: &ImageRequest) -> Result<Self> {
        let context = &opened.context;
        let [width, height, depth] = sizes(layout.extent);
        let [offset, row_pitch, slice_pitch] =
            sizes([layout.offset, layout.row_pitch, layout.slice_pitch]);
        let extent = [width * layout.pixel_size as usize, height, depth];
        let linear = Side { buffer: None, offset, row_pitch, slice_pitch };
        let is_view = layout.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let view_of = is_view.then(|| memory.part(layout.offset, extent[0] as u64)).transpose()?;
        let format = cl_image_format {
            image_channel_order: layout.channel_order,
            image_channel_data_type: layout.channel_type,
        };
        // SAFETY: zeros are valid numbers and a null buffer.
        let mut description: cl_image_desc = unsafe { std::mem::zeroed() };
        description.image_type = layout.image_type;
        (description.image_width, description.image_height) = (width, height);
        (description.image_depth, description.image_array_size) = (depth, depth);
        description.buffer = view_of.as_ref().map_or(null_mut(), |buffer| buffer.raw());
        let flags = match layout.access {
            ACCESS_READ => CL_MEM_READ_ONLY,
            ACCESS_WRITE => CL_MEM_WRITE_ONLY,
            _ => CL_MEM_READ_WRITE,
        };
        let has_gaps =
            !linear.is_packed(extent) || !offset.is_multiple_of(layout.pixel_size as usize);
        let is_probed = matches!(layout.image_type, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE3D);
        let in_place = opened.device.in_place.filter(|it| it.has_images && is_probed && !has_gaps);
        let address = in_place.and_then(|in_place| {
            Some(memory.address_in_place()? + offset)
                .filter(|it| it.is_multiple_of(in_place.alignment))
        });
        let (flags, is_linear) =
            (flags | address.map_or(0, |_| CL_MEM_USE_HOST_PTR), is_view || address.is_some());
        let address = address.map_or(null_mut(), |address| address as _);
        // SAFETY: the context and the buffer are alive, and the memory outlives the image.
        let pixels = unsafe {
            create!(
                Mem,
                context.platform,
                clCreateImage(context.raw(), flags, &format, &description, address)
            )
        }?;
        let packed = has_gaps
            .then(|| Memory::new(context, extent.iter().product::<usize>() as u64))
            .transpose()?;
        let region = match layout.image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, depth, 1],
            _ => [width, height, depth],
        };
        let (memory, state) = (memory.clone(), Mutex::default());
        Ok(Self {
            pixels,
            _view_of: view_of,
            is_linear,
            packed,
            memory,
            linear,
            extent,
            region,
            state,
        })
    }

    fn linear(&self) -> Side<'_> {
        Side { buffer: Some(self.memory.whole()), ..self.linear }
    }

    /// The bytes of the memory from the first pixel to the last.
    fn span(&self) -> std::ops::Range<usize> {
        let (Side { offset, row_pitch, slice_pitch, .. }, [width, rows, slices]) =
            (self.linear, self.extent);
        offset..offset + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width
    }

    /// Where the vendor's copies find the packed pixels.
    fn packed(&self) -> (&Mem, usize) {
        self.packed
            .as_ref()
            .map_or((self.memory.whole(), self.linear.offset), |packed| (packed.whole(), 0))
    }

    /// Enqueues what must come before a launch that uses the image.
    pub fn refresh(&self, steps: &mut Steps) -> Result<()> {
        self.memory.upload(steps, self.span())?;
        if self.is_linear {
            return Ok(());
        }
        let (mut state, writes) = (lock(&self.state), self.memory.writes());
        let ((buffer, offset), extent, queue) = (self.packed(), self.extent, steps.queue);
        // SAFETY: all handles are alive, and no side is in host memory.
        unsafe {
            if let Some(upload) = state.upload.take().filter(|upload| upload.status() > CL_COMPLETE)
            {
                call!(
                    queue.platform,
                    clEnqueueBarrierWithWaitList(queue.raw(), 1, &upload.raw(), null_mut())
                )?;
                state.upload = Some(upload);
            }
            if state.writes == writes && !self.memory.is_written_unseen() {
                return Ok(());
            }
            if self.packed.is_some() {
                copy(steps, self.linear(), Side::packed(Some(buffer), 0, extent), extent)?;
            }
            enqueue!(
                steps,
                clEnqueueCopyBufferToImage(
                    buffer.raw(),
                    self.pixels.raw(),
                    offset,
                    [0; 3].as_ptr(),
                    self.region.as_ptr()
                )
            )?;
            // Another queue may wait for it.
            call!(queue.platform, clFlush(queue.raw()))?;
        }
        *state = State { writes, upload: steps.enqueued.last.clone() };
        Ok(())
    }

    /// Enqueues what must follow a launch that writes the image.
    pub fn write_back(&self, steps: &mut Steps) -> Result<()> {
        let mut state = lock(&self.state);
        if state.writes == self.memory.note_write() {
            state.writes += 1;
        }
        if !self.is_linear {
            self.copy_out(steps)?;
        }
        self.memory.download(steps, self.span())
    }

    fn copy_out(&self, steps: &mut Steps) -> Result<()> {
        let ((buffer, offset), extent) = (self.packed(), self.extent);
        // SAFETY: all handles are alive, and no side is in host memory.
        unsafe {
            enqueue!(
                steps,
                clEnqueueCopyImageToBuffer(
                    self.pixels.raw(),
                    buffer.raw(),
                    [0; 3].as_ptr(),
                    self.region.as_ptr(),
                    offset
                )
            )?;
            match self.packed {
                Some(_) => {
                    copy(steps, Side::packed(Some(buffer), 0, extent), self.linear(), extent)
                }
                None => Ok(()),
            }
        }
    }
}
