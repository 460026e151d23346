//! A launch with its arguments packed, and running it in this process.

use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ops::Range as Span;
use std::sync::Arc;

use clutch_driver_api::abi::{self, GroupBox, GroupsFunction, Imports, Worker};
use clutch_driver_api::sdk::{Error, Result};
use clutch_driver_support::index_space::{IndexSpace, volume};
use clutch_driver_support::printf;
use clutch_native::arch::KernelFloatMode;
use clutch_native::arena::{self, Footprint};
use clutch_protocol::launch::{self, ALIGNMENT, ArgumentKind, CompiledKernel, Range};
use opencl_sys::{CL_INVALID_KERNEL_ARGS, CL_INVALID_OPERATION};

use crate::kernel::{Kernel, failure};

/// The ABI has fixed this much of the compiler's convention.
macro_rules! same_places {
    ($abi:ty, $own:ty: $($field:ident $(= $other:ident)?),*) => {$(
        const _: () = assert!(offset_of!($abi, $field) == same_places!(@ $own, $($other,)? $field));
    )*};
    (@ $own:ty, $field:ident $(, $unused:ident)?) => { offset_of!($own, $field) };
}
same_places!(Worker, launch::Worker:
    arguments, group_box = range, local, local_size, scratch, variables, imports, driver);
same_places!(Imports, launch::Imports: print);
same_places!(GroupBox, Range: dimensions = work_dim, global_offset, global_size,
    enqueued_local_size, launch_groups = num_groups, local_size, first_group, group_count);
const _: () = assert!(
    size_of::<GroupBox>() == size_of::<Range>()
        && size_of::<Worker>() == size_of::<launch::Worker>()
        && abi::WORKER_ALIGNMENT == ALIGNMENT as u64
        && abi::WORKER_PADDING == launch::Worker::LOCAL_PADDING as u64
);

/// The most local and private memory of one work-group.
const LARGEST_FOOTPRINT: u64 = 1 << 30;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Chunk([u8; ALIGNMENT]);

/// A driver's pointer to `lent` is one to the whole.
#[repr(C)]
pub struct Dispatch {
    lent: abi::Dispatch,
    kernel: Arc<Kernel>,
    boxes: Vec<Range>,
    _arguments: Vec<Chunk>,
}

impl Dispatch {
    /// # Safety
    /// The arguments' values are readable.
    pub unsafe fn new(
        kernel: Arc<Kernel>,
        range: &abi::Range,
        arguments: &[abi::Argument],
    ) -> Result<Self> {
        let code = &kernel.code()?.compiled;
        let size = code.arguments_size as usize;
        let mut chunks = vec![Chunk([0; _]); size.div_ceil(ALIGNMENT)];
        // SAFETY: chunks are plain bytes, and there are enough of them.
        let block = unsafe { std::slice::from_raw_parts_mut(chunks.as_mut_ptr().cast(), size) };
        // SAFETY: the caller's promise.
        let local_size = unsafe { pack(code, arguments, block) }?;

        let space = IndexSpace::new(range, |global| kernel.local_size(global));
        let boxes: Vec<_> = space.boxes([u64::MAX; 3]).collect();
        let groups = boxes.iter().try_fold(0u64, |sum, it| {
            sum.checked_add(it.group_count.into_iter().try_fold(1, u64::checked_mul)?)
        });
        let scratch_size = code.scratch_size(volume(space.local)).unwrap_or(u64::MAX);
        if scratch_size.saturating_add(local_size).saturating_add(code.stack_size)
            > LARGEST_FOOTPRINT
        {
            let name = &code.name;
            return Err(failure(format!("a work-group of '{name}' needs over 1 GiB of memory")));
        }
        let lent = abi::Dispatch {
            size: size_of::<abi::Dispatch>(),
            groups: groups.ok_or_else(|| failure("the launch has more than 2^64 work-groups"))?,
            boxes: abi::Slice { data: boxes.as_ptr().cast(), count: boxes.len() },
            arguments: (&*block).into(),
            local_size,
            scratch_size,
        };
        Ok(Self { lent, kernel, boxes, _arguments: chunks })
    }

    /// Runs a span of the work-groups of all boxes, and appends what they print to `output`.
    ///
    /// # Safety
    /// The memory that the arguments name is alive.
    pub unsafe fn run(&self, span: Span<u64>, output: &mut Vec<u8>) -> Result<()> {
        let (code, lent) = (self.kernel.code()?, &self.lent);
        let unloaded =
            || Error::new(CL_INVALID_OPERATION, "only code in the loaded form can be run");
        let entry = code.loaded.as_ref().ok_or_else(unloaded)?.1;
        // SAFETY: the compiler was asked for an entry point of this type.
        let entry = unsafe { std::mem::transmute::<usize, GroupsFunction>(entry) };
        let variables =
            code.compiled.variables.as_ref().map(|it| self.kernel.program.variables(it));
        let variables = variables.transpose()?.unwrap_or_default();
        let footprint = Footprint {
            local: lent.local_size as usize,
            scratch: lent.scratch_size as usize,
            stack: code.compiled.stack_size as usize,
            stacks: 1,
        };
        let imports = Imports { print: Some(print), ..Imports::default() };
        let _mode = KernelFloatMode::enter(code.compiled.flush_denormals);
        let outcome = arena::with_workspace(footprint, |memory| {
            let mut before = 0;
            for group_box in &self.boxes {
                let worker = Worker {
                    arguments: lent.arguments.data.cast(),
                    group_box: std::ptr::from_ref(group_box).cast(),
                    local: memory.local.cast(),
                    local_size: lent.local_size,
                    scratch: memory.scratch.cast(),
                    variables: variables.cast(),
                    imports: &imports,
                    reserved: [0; 2],
                    driver: std::ptr::from_mut(output).cast(),
                };
                let count = volume(group_box.group_count);
                let [first, end] =
                    [span.start, span.end].map(|it| it.saturating_sub(before).min(count));
                if first < end {
                    // SAFETY: the caller's promise, and the workspace is as large as the code needs.
                    corosensei::on_stack(memory.stacks.get(0), || unsafe {
                        entry(&worker, first, end)
                    });
                }
                before += count;
            }
        });
        outcome.map_err(|error| failure(format!("no memory to run a kernel in: {error}")))
    }
}

/// Fills the argument block, and gives the local memory that the launch takes.
///
/// # Safety
/// The arguments' values are readable.
unsafe fn pack(
    code: &CompiledKernel,
    arguments: &[abi::Argument],
    block: &mut [u8],
) -> Result<u64> {
    let refuse = |why: String| Error::new(CL_INVALID_KERNEL_ARGS, format!("'{}' {why}", code.name));
    if arguments.len() != code.arguments.len() {
        return Err(refuse(format!("takes {} arguments", code.arguments.len())));
    }
    let mut local_size = code.local_size;
    for (index, (argument, slot)) in arguments.iter().zip(&code.arguments).enumerate() {
        let bytes = &mut block[slot.offset as usize..][..slot.size as usize];
        match (slot.kind, argument.kind) {
            (ArgumentKind::Value, abi::ARGUMENT_VALUE) => {
                let value =
                    abi::Bytes { data: argument.data.cast(), count: argument.length as usize };
                let length = value.count.min(bytes.len());
                // SAFETY: the caller's promise.
                bytes[..length].copy_from_slice(&unsafe { value.get() }[..length]);
            }
            (ArgumentKind::Buffer, abi::ARGUMENT_POINTER) => {
                bytes.copy_from_slice(&(argument.data as u64).to_le_bytes());
            }
            (ArgumentKind::Local, abi::ARGUMENT_LOCAL) => {
                bytes.copy_from_slice(&local_size.to_le_bytes());
                let padded = argument.length.checked_next_multiple_of(ALIGNMENT as u64);
                local_size = local_size.saturating_add(padded.unwrap_or(u64::MAX));
            }
            (_, abi::ARGUMENT_MEMORY) => {
                return Err(refuse(format!("needs an address, not a handle, as argument {index}")));
            }
            _ => return Err(refuse(format!("cannot take argument {index} on this device"))),
        }
    }
    Ok(local_size)
}

/// Appends the text of a record whose strings are in this process.
///
/// # Safety
/// They are.
pub unsafe fn render_here(record: &[u64], text: &mut Vec<u8>) -> bool {
    // SAFETY: the caller's promise.
    let string_at = |at| (at != 0).then(|| unsafe { CStr::from_ptr(at as *const _) }.to_bytes());
    printf::render(record, string_at, text)
}

unsafe extern "C" fn print(worker: *const c_void, record: *const u64, words: u64) -> i32 {
    // SAFETY: `run` made the worker, and the kernel vouches for its record.
    let rendered = unsafe {
        let output = &mut *(*worker.cast::<Worker>()).driver.cast();
        render_here(std::slice::from_raw_parts(record, words as usize), output)
    };
    if rendered { 0 } else { -1 }
}
