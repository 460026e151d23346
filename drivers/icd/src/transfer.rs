//! Turns the host's copies and fills into the vendor's commands.

use crate::bridge::Bridge;
use crate::memory::Memory;
use crate::steps::Steps;
use crate::vendor::Mem;
use clutch_driver_api::sdk::{Error, Fill, Place, Result, Transfer};
use opencl_sys::CL_FALSE;
use std::ffi::c_void;

/// One side of a copy.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// Without one, `offset` is an address.
    pub buffer: Option<&'a Mem>,
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl<'a> Side<'a> {
    /// With no gaps between rows or slices.
    pub fn packed(buffer: Option<&'a Mem>, offset: usize, [width, rows, _]: [usize; 3]) -> Self {
        Self { buffer, offset, row_pitch: width, slice_pitch: width * rows }
    }

    fn of(place: &Place<'a, Bridge>) -> Self {
        let [offset, row_pitch, slice_pitch] =
            sizes([place.offset, place.row_pitch, place.slice_pitch]);
        let (buffer, offset) = place.memory.map_or((None, offset), |memory| memory.place(offset));
        Self { buffer, offset, row_pitch, slice_pitch }
    }

    /// A pitch means nothing with only one row or slice. Sets such pitches to values that vendors accept.
    fn tidied(self, [width, rows, slices]: [usize; 3]) -> Self {
        let row_pitch = match (rows, slices) {
            (1, 1) => width,
            (1, _) => self.slice_pitch,
            _ => self.row_pitch,
        };
        Self {
            row_pitch,
            slice_pitch: if slices == 1 { row_pitch * rows } else { self.slice_pitch },
            ..self
        }
    }

    pub fn is_packed(self, extent @ [width, rows, _]: [usize; 3]) -> bool {
        let side = self.tidied(extent);
        side.row_pitch == width && side.slice_pitch == width * rows
    }

    fn at(self, row: usize, slice: usize) -> Self {
        Self { offset: self.offset + row * self.row_pitch + slice * self.slice_pitch, ..self }
    }

    fn address(self) -> *mut c_void {
        self.offset as *mut c_void
    }
}

pub fn sizes(numbers: [u64; 3]) -> [usize; 3] {
    numbers.map(|number| number as usize)
}

pub fn transfer(steps: &mut Steps, transfer: &Transfer<Bridge>) -> Result<()> {
    let target = transfer.target();
    target.memory.map(|memory| memory.note_write());
    // SAFETY: the host keeps both sides valid until the command ends.
    unsafe {
        copy(steps, Side::of(&transfer.source()), Side::of(&target), sizes(transfer.extent()))
    }
}

pub fn fill(steps: &mut Steps, fill: &Fill<Bridge>) -> Result<()> {
    let (place, extent, pattern) = (fill.target(), sizes(fill.extent()), fill.pattern());
    place.memory.map(|memory| memory.note_write());
    let (target, length) = (Side::of(&place), extent.iter().product::<usize>());
    let is_aligned = pattern.len().is_power_of_two() && target.offset.is_multiple_of(pattern.len());
    if let Some(buffer) = target.buffer.filter(|_| is_aligned && target.is_packed(extent)) {
        // SAFETY: the buffer is alive, and the vendor copies the pattern at once.
        return unsafe {
            enqueue!(
                steps,
                clEnqueueFillBuffer(
                    buffer.raw(),
                    pattern.as_ptr().cast(),
                    pattern.len(),
                    target.offset,
                    length
                )
            )
        };
    }
    steps.enqueued.staging = pattern.repeat(length / pattern.len());
    let source = Side::packed(None, steps.enqueued.staging.as_ptr() as usize, extent);
    // SAFETY: the staging bytes and the target are kept until the command ends.
    unsafe { copy(steps, source, target, extent) }
}

/// # Safety
/// A side in host memory stays valid until the steps have ended.
pub unsafe fn copy(
    steps: &mut Steps,
    source: Side,
    target: Side,
    extent: [usize; 3],
) -> Result<()> {
    let (source, target, [width, rows, slices]) =
        (source.tidied(extent), target.tidied(extent), extent);
    // SAFETY: the caller's promise.
    unsafe {
        if source.is_packed(extent) && target.is_packed(extent) {
            return copy_run(steps, source, target, width * rows * slices);
        }
        // OpenCL's rectangles have rules for pitches that ours lack, so one may have to be cut up.
        // Not every vendor refuses what breaks them.
        let is_regular = |side: Side| side.slice_pitch.is_multiple_of(side.row_pitch);
        if is_regular(source)
            && is_regular(target)
            && copy_rectangle(steps, source, target, extent).is_ok()
        {
            return Ok(());
        }
        match slices {
            1 => {
                (0..rows).try_for_each(|y| copy_run(steps, source.at(y, 0), target.at(y, 0), width))
            }
            _ => (0..slices)
                .try_for_each(|z| copy(steps, source.at(0, z), target.at(0, z), [width, rows, 1])),
        }
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_run(steps: &mut Steps, source: Side, target: Side, length: usize) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match (source.buffer, target.buffer) {
            (Some(from), Some(to)) => enqueue!(
                steps,
                clEnqueueCopyBuffer(from.raw(), to.raw(), source.offset, target.offset, length)
            ),
            (Some(from), None) => enqueue!(
                steps,
                clEnqueueReadBuffer(from.raw(), CL_FALSE, source.offset, length, target.address())
            ),
            (None, Some(to)) => enqueue!(
                steps,
                clEnqueueWriteBuffer(to.raw(), CL_FALSE, target.offset, length, source.address())
            ),
            (None, None) => copy_between_addresses(steps, source, target, length),
        }
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_between_addresses(
    steps: &mut Steps,
    source: Side,
    target: Side,
    length: usize,
) -> Result<()> {
    let (opened, queue, from, to) = (steps.opened, steps.queue, source.address(), target.address());
    // SAFETY: the caller's promise. The vendor keeps the buffer until its commands have ended.
    unsafe {
        match queue.platform.usm.copy.filter(|_| opened.has_usm) {
            Some(copy) => steps.add(|event| {
                let code =
                    copy(queue.raw(), CL_FALSE, to, from, length, 0, std::ptr::null(), event);
                queue.platform.check(code, "clEnqueueMemcpyINTEL")
            }),
            None if opened.svm != 0 => {
                enqueue!(steps, clEnqueueSVMMemcpy(CL_FALSE, to, from, length))
            }
            None => {
                let between = Memory::new(&opened.context, length as u64)?;
                let between = Side::packed(Some(between.whole()), 0, [length, 1, 1]);
                copy_run(steps, source, between, length)?;
                copy_run(steps, between, target, length)
            }
        }
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_rectangle(
    steps: &mut Steps,
    source: Side,
    target: Side,
    extent: [usize; 3],
) -> Result<()> {
    // The three calls have the same parameters in the middle: two origins, the extent, and four pitches.
    macro_rules! rectangle {
        ($name:ident($($before:expr),*; $a:ident, $b:ident; $($after:expr)?)) => {{
            let origins = [$a, $b].map(|side| [side.buffer.map_or(0, |_| side.offset), 0, 0]);
            enqueue!(steps, $name(
                $($before,)* origins[0].as_ptr(), origins[1].as_ptr(), extent.as_ptr(),
                $a.row_pitch, $a.slice_pitch, $b.row_pitch, $b.slice_pitch $(, $after)?
            ))
        }};
    }
    // SAFETY: the caller's promise.
    unsafe {
        match (source.buffer, target.buffer) {
            (Some(from), Some(to)) => {
                rectangle!(clEnqueueCopyBufferRect(from.raw(), to.raw(); source, target;))
            }
            (Some(from), None) => {
                rectangle!(clEnqueueReadBufferRect(from.raw(), CL_FALSE; source, target; target.address()))
            }
            (None, Some(to)) => {
                rectangle!(clEnqueueWriteBufferRect(to.raw(), CL_FALSE; target, source; source.address()))
            }
            (None, None) => Err(Error::unsupported("a rectangle between two addresses")),
        }
    }
}
