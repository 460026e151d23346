//! Recording commands. Each is checked as its `clEnqueue` twin is.

use super::{ASSERTS, UPDATABLE};
use crate::api::buffer_commands::{
    Direction, Triple, copy_buffer_work, copy_rectangle_work, fill_buffer_work,
};
use crate::api::image_commands::{copy_image_work, copy_with_buffer_work, fill_image_work};
use crate::api::launch::range;
use crate::api::prelude::*;
use crate::api::svm::{copy_shared_work, ensure_svm, fill_shared_work};
use crate::core::command_buffer::{CommandBuffer, Dispatch, MutableCommand, Step};
use crate::core::kernel::Kernel;

/// The last four parameters of a recorded command. A sync point is a command's index, from 1.
pub struct SyncPoints {
    wait_list: List<cl_sync_point_khr>,
    own: Out<cl_sync_point_khr>,
    handle: Out<Handle<MutableCommand>>,
}

impl SyncPoints {
    /// # Safety
    /// `wait_list` is null or points to `count` sync points; the others are null or have room for one.
    pub unsafe fn new(
        count: cl_uint,
        wait_list: *const c_void,
        own: *mut c_void,
        handle: *mut c_void,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                wait_list: List::new(count, wait_list),
                own: Out::new(own),
                handle: Out::new(handle),
            }
        }
    }

    fn record(
        self,
        buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        step: impl FnOnce(&CommandBuffer, &Queue) -> Result<Step>,
    ) -> Result<()> {
        let buffer = buffer.get()?;
        let is_it = |own: &Arc<Queue>| {
            Handle::of(own).as_ptr() == queue.as_ptr()
                || queue.is_null() && buffer.queues.len() == 1
        };
        let Some(queue) = buffer.queues.iter().position(is_it) else {
            bail!(
                CL_INVALID_COMMAND_QUEUE,
                "the queue is not one that the command buffer was made with"
            )
        };
        buffer.recording().ensure_open()?;
        let after = self
            .wait_list
            .optional("sync points")
            .map_err(|error| error.with_code(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))?;
        let after = after.iter().map(|&point| (point as usize).wrapping_sub(1)).collect();
        let (index, handle) = buffer.record(queue, step(&buffer, &buffer.queues[queue])?, after)?;
        self.own.set(index as cl_sync_point_khr + 1);
        self.handle.set(Handle::of_optional(handle.as_ref()));
        Ok(())
    }

    /// Records a command that has no properties and cannot be updated.
    fn record_fixed(
        self,
        buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties<cl_properties>,
        work: impl FnOnce(&Queue) -> Result<Option<Work>>,
    ) -> Result<()> {
        let wants_handle = self.handle.is_wanted();
        self.record(buffer, queue, |_, queue| {
            ensure!(
                !wants_handle,
                CL_INVALID_VALUE,
                "only a kernel's command has a mutable handle"
            );
            ensure!(
                properties.read(CL_INVALID_VALUE)?.len() <= 1,
                CL_INVALID_VALUE,
                "this command takes no properties"
            );
            Ok(work(queue)?.map_or(Step::Barrier, |work| Step::Transfer(Box::new(work))))
        })
    }
}

#[entry(clCommandBarrierWithWaitListKHR)]
fn barrier(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_properties>,
    points: SyncPoints,
) -> Result<()> {
    points.record_fixed(buffer, queue, properties, |_| Ok(None))
}

/// Defines entry points by the parameters that differ between them, and the work that those give.
macro_rules! transfers {
    ($($entry:ident $name:ident($($parameter:ident: $type:ty),*) |$queue:ident| $work:expr;)*) => {$(
        #[entry($entry)]
        fn $name(buffer: Handle<CommandBuffer>, queue: Handle<Queue>, properties: Properties<cl_properties>, $($parameter: $type,)* points: SyncPoints) -> Result<()> {
            points.record_fixed(buffer, queue, properties, |$queue| $work.map(Some))
        }
    )*};
}

type Mem = Handle<Memory>;

transfers! {
    clCommandCopyBufferKHR copy_buffer(source: Mem, target: Mem, from: usize, to: usize, size: usize)
        |queue| copy_buffer_work(queue, [source, target], [from, to], size);
    clCommandCopyBufferRectKHR copy_rectangle(
        source: Mem, target: Mem, from: Triple, to: Triple, extent: Triple,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize
    ) |queue| {
        let pitches = [[from_row, from_slice], [to_row, to_slice]];
        copy_rectangle_work(queue, [source, target], [from, to], extent, pitches)
    };
    clCommandCopyBufferToImageKHR copy_to_image(source: Mem, image: Mem, from: usize, to: Triple, size: Triple)
        |queue| copy_with_buffer_work(Direction::Write, queue, (image, to, size), (source, from));
    clCommandCopyImageKHR copy_image(source: Mem, target: Mem, from: Triple, to: Triple, size: Triple)
        |queue| copy_image_work(queue, [source, target], [from, to], size);
    clCommandCopyImageToBufferKHR copy_from_image(image: Mem, target: Mem, from: Triple, size: Triple, to: usize)
        |queue| copy_with_buffer_work(Direction::Read, queue, (image, from, size), (target, to));
    clCommandFillBufferKHR fill_buffer(target: Mem, pattern: *const c_void, length: usize, to: usize, size: usize)
        |queue| fill_buffer_work(queue, target, pattern, length, to, size);
    clCommandFillImageKHR fill_image(image: Mem, colour: *const c_void, to: Triple, size: Triple)
        |queue| fill_image_work(queue, image, colour, to, size);
    clCommandSVMMemcpyKHR copy_shared(target: *mut c_void, source: *const c_void, size: usize)
        |queue| ensure_svm(&queue.context).and_then(|()| copy_shared_work(&queue.context, target, source, size));
    clCommandSVMMemFillKHR fill_shared(target: *mut c_void, pattern: *const c_void, length: usize, size: usize)
        |queue| ensure_svm(&queue.context).and_then(|()| fill_shared_work(&queue.context, target, pattern, length, size));
}

#[entry(clCommandNDRangeKernelKHR)]
fn launch(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_properties>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    points: SyncPoints,
) -> Result<()> {
    points.record(buffer, queue, |buffer, queue| {
        let (property_list, kernel) = (properties.read(CL_INVALID_VALUE)?, kernel.share()?);
        let (mut updatable, mut asserts) = (UPDATABLE, buffer.settings.asserts);
        for (name, value) in pairs(&property_list) {
            match name {
                CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR if value & !UPDATABLE == 0 => {
                    updatable = value
                }
                CL_MUTABLE_DISPATCH_ASSERTS_KHR if value & !ASSERTS == 0 => asserts |= value,
                _ => bail!(
                    CL_INVALID_VALUE,
                    "a kernel's command has no property {name:#x} of {value:#x}"
                ),
            }
        }
        ensure!(
            asserts == 0 || !local.is_null(),
            CL_INVALID_VALUE,
            "an assertion about work-groups needs a local size"
        );
        if buffer.settings.flags & CL_COMMAND_BUFFER_MUTABLE_KHR == 0 {
            updatable = 0;
        }
        let (binding, range) = (kernel.binding(), range(dimensions, offset, global, local)?);
        let dispatch = Dispatch { kernel, binding, range, property_list, updatable, work: None };
        Ok(Step::Dispatch(Box::new(dispatch.prepared(queue)?)))
    })
}
