//! Finds out whether a vendor works on the application's bytes themselves. With
//! `CL_MEM_USE_HOST_PTR` OpenCL lets it keep a copy, and no query tells.

use crate::device::Device;
use crate::memory::HostBytes;
use crate::vendor::{Context, Mem, Queue};
use clutch_driver_api::Result;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const PAGE: usize = 4096;
/// Pixels of four bytes, and odd, as is the length of the buffer that is tried.
const IMAGE: [usize; 3] = [5, 3, 3];

#[derive(Clone, Copy)]
pub struct InPlace {
    /// What a buffer's address must be a multiple of.
    pub alignment: usize,
    /// Packed images of two and three dimensions with that alignment are used in place too.
    pub has_images: bool,
}

impl Device {
    /// Only a CPU is tried: another device may see the host's bytes late, or slowly.
    pub fn probe(&self) -> Option<InPlace> {
        if self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU == 0 {
            return None;
        }
        let bytes = HostBytes::new(4 * PAGE, 2 * PAGE).ok()?;
        let context = self.open().ok()?;
        // SAFETY: the handles are alive.
        let queue = unsafe {
            create!(Queue, self.platform, clCreateCommandQueue(context.raw(), self.id, 0))
        };
        let queue = queue.ok()?;
        let at = |alignment: usize| bytes.address().wrapping_add(alignment);
        // SAFETY: the bytes are ours, and long enough. Kernels may count on the alignment of any type.
        let alignment = [128, PAGE]
            .into_iter()
            .find(|&it| unsafe { buffer(&context, &queue, at(it)) } == Ok(true))?;
        let has_images = self.has(CL_DEVICE_IMAGE_SUPPORT)
            && [CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D]
                .into_iter()
                // SAFETY: as above.
                .all(|kind| unsafe { image(&context, &queue, kind, at(alignment)) } == Ok(true));
        Some(InPlace { alignment, has_images })
    }
}

/// Whether the vendor's writes show at `address`, and its reads see what the host has put there since.
///
/// # Safety
/// `length` bytes at `address` are writable, and both functions move that many.
unsafe fn is_in_step(
    address: *mut u8,
    length: usize,
    write: impl Fn(*const c_void) -> Result<()>,
    read: impl Fn(*mut c_void) -> Result<()>,
) -> Result<bool> {
    let mut bytes = vec![1; length];
    // SAFETY: the caller's promise.
    unsafe {
        address.write_bytes(0, length);
        write(bytes.as_ptr().cast())?;
        let is_written = std::slice::from_raw_parts(address, length) == bytes;
        address.write_bytes(2, length);
        read(bytes.as_mut_ptr().cast())?;
        Ok(is_written && bytes.iter().all(|&byte| byte == 2))
    }
}

/// The bytes pass through a second buffer, since a vendor may map for a read or a write.
///
/// # Safety
/// A page at `address` is writable.
unsafe fn buffer(context: &Context, queue: &Queue, address: *mut u8) -> Result<bool> {
    const LENGTH: usize = 101;
    let (platform, queue) = (context.platform, queue.raw());
    // SAFETY: the caller's promise, and each step has ended when it returns.
    unsafe {
        let new = |flags, at: *mut u8| {
            create!(Mem, platform, clCreateBuffer(context.raw(), flags, LENGTH, at.cast()))
        };
        let (tried, other) = (new(CL_MEM_USE_HOST_PTR, address)?, new(0, null_mut())?);
        let copy = |from: &Mem, to: &Mem| {
            call!(
                platform,
                clEnqueueCopyBuffer(
                    queue,
                    from.raw(),
                    to.raw(),
                    0,
                    0,
                    LENGTH,
                    0,
                    null(),
                    null_mut()
                )
            )?;
            call!(platform, clFinish(queue))
        };
        macro_rules! transfer {
            ($name:ident, $bytes:expr) => {
                call!(
                    platform,
                    $name(queue, other.raw(), CL_TRUE, 0, LENGTH, $bytes, 0, null(), null_mut())
                )
            };
        }
        let write =
            |bytes| transfer!(clEnqueueWriteBuffer, bytes).and_then(|()| copy(&other, &tried));
        let read =
            |bytes| copy(&tried, &other).and_then(|()| transfer!(clEnqueueReadBuffer, bytes));
        is_in_step(address, LENGTH, write, read)
    }
}

/// # Safety
/// A page at `address` is writable.
unsafe fn image(context: &Context, queue: &Queue, kind: u32, address: *mut u8) -> Result<bool> {
    let region = [IMAGE[0], IMAGE[1], if kind == CL_MEM_OBJECT_IMAGE3D { IMAGE[2] } else { 1 }];
    let format =
        cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let (platform, queue, origin) = (context.platform, queue.raw(), [0; 3]);
    // SAFETY: the caller's promise, zeros are a valid description, and each step blocks.
    unsafe {
        let [image_width, image_height, image_depth] = region;
        let layout = cl_image_desc {
            image_type: kind,
            image_width,
            image_height,
            image_depth,
            ..std::mem::zeroed()
        };
        let image = create!(
            Mem,
            platform,
            clCreateImage(context.raw(), CL_MEM_USE_HOST_PTR, &format, &layout, address.cast())
        )?;
        macro_rules! transfer {
            ($name:ident, $bytes:expr) => {
                call!(
                    platform,
                    $name(
                        queue,
                        image.raw(),
                        CL_TRUE,
                        origin.as_ptr(),
                        region.as_ptr(),
                        0,
                        0,
                        $bytes,
                        0,
                        null(),
                        null_mut()
                    )
                )
            };
        }
        let write = |bytes: *const c_void| {
            transfer!(clEnqueueWriteImage, bytes as _)
                .and_then(|()| call!(platform, clFinish(queue)))
        };
        is_in_step(address, 4 * region.iter().product::<usize>(), write, |bytes| {
            transfer!(clEnqueueReadImage, bytes)
        })
    }
}
