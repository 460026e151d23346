//! The memory that a thread keeps for running kernels: local memory, scratch and stacks.
//!
//! Kernels never run on their thread's own stack, which may be an application's small one.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clutch_protocol::launch::{ALIGNMENT, Worker};
use corosensei::stack::StackPointer;
use corosensei::stack::valgrind::ValgrindStackRegistration;
use rustix::mm::MprotectFlags;

use crate::arch;
use crate::mapping::{Mapping, PAGE};

/// What imports, and any signal handler of the application's, need on top of a kernel's stack.
const HEADROOM: usize = 64 << 10;
/// Beyond this a thread gives its memory back after each use.
const LARGEST_KEPT: usize = 192 << 20;
/// Linux 6.13 guards a page without splitting its mapping.
const MADV_GUARD_INSTALL: i32 = 102;

/// Older systems pay two entries of the limited `vm.max_map_count` for each guard page. The
/// compiler knows each kernel's stack size, so stacks may go unguarded once these are used up.
static GUARDS_LEFT: AtomicUsize = AtomicUsize::new(8192);

/// What a launch needs of each thread, in bytes.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub local: usize,
    pub scratch: usize,
    pub stack: usize,
    pub stacks: usize,
}

impl Footprint {
    pub fn total(&self) -> usize {
        let stacks = self.stack.saturating_mul(self.stacks);
        stacks.saturating_add(self.local).saturating_add(self.scratch)
    }

    fn scratch_offset(&self) -> usize {
        (self.local + 2 * Worker::LOCAL_PADDING).next_multiple_of(ALIGNMENT)
    }
}

#[derive(Default)]
struct Arena {
    data: Option<Mapping>,
    stacks: Option<Stacks>,
}

thread_local!(static ARENA: Cell<Option<Box<Arena>>> = const { Cell::new(None) });

/// The calling thread's arena, laid out for one launch.
pub struct Workspace<'a> {
    pub local: *mut u8,
    pub scratch: *mut [u8],
    pub stacks: &'a Stacks,
}

pub fn with_workspace<T>(footprint: Footprint, body: impl FnOnce(Workspace) -> T) -> io::Result<T> {
    // A thread that is ending has no thread-local storage any more.
    let mut arena = ARENA.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let data_size = footprint.scratch_offset() + footprint.scratch;
    let data = match &mut arena.data {
        Some(data) if data.len() >= data_size => data,
        slot => slot.insert(Mapping::sparse(data_size.next_power_of_two())?),
    };
    let stacks = match &mut arena.stacks {
        Some(stacks) if stacks.suffice_for(footprint) => stacks,
        slot => {
            // Kernels that take turns should not replace each other's stacks each time.
            let (count, size) = slot.take().map_or((0, 0), |old| (old.count, old.size));
            let (count, size) = (count.max(footprint.stacks), size.max(footprint.stack));
            let is_modest = count * Stacks::stride_for(size) <= LARGEST_KEPT;
            let (count, size) =
                if is_modest { (count, size) } else { (footprint.stacks, footprint.stack) };
            slot.insert(Stacks::new(count, size)?)
        }
    };
    let [local, scratch] =
        [Worker::LOCAL_PADDING, footprint.scratch_offset()].map(|at| data.start().wrapping_add(at));
    let scratch = std::ptr::slice_from_raw_parts_mut(scratch, footprint.scratch);
    let result = body(Workspace { local, scratch, stacks });
    if data.len() + stacks.memory.len() <= LARGEST_KEPT {
        let _ = ARENA.try_with(|slot| slot.set(Some(arena)));
    }
    Ok(result)
}

/// Equal stacks, each above a guard page.
pub struct Stacks {
    memory: Mapping,
    size: usize,
    stride: usize,
    count: usize,
    costly_guards: usize,
    _known_to_valgrind: Vec<ValgrindStackRegistration>,
}

impl Stacks {
    /// It has room for a guard page, and for the offset that [`Stack`] gives each top.
    fn stride_for(size: usize) -> usize {
        // A mask, since each launch comes here and a division is slow.
        ((size + HEADROOM + 4 * *PAGE - 1) & !(4 * *PAGE - 1)) + 3 * *PAGE
    }

    fn suffice_for(&self, footprint: Footprint) -> bool {
        self.count >= footprint.stacks && self.stride >= Self::stride_for(footprint.stack)
    }

    fn new(count: usize, size: usize) -> io::Result<Self> {
        let stride = Self::stride_for(size);
        let memory = Mapping::sparse(stride * count)?;
        let register = |index| {
            ValgrindStackRegistration::new(memory.start().wrapping_add(index * stride), stride)
        };
        let _known_to_valgrind = (0..count).map(register).collect();
        let mut stacks = Self { memory, size, stride, count, costly_guards: 0, _known_to_valgrind };
        let mut guards = (0..count).map(|index| index * stride..index * stride + *PAGE).peekable();
        let install =
            |guard: &Range<usize>| stacks.memory.advise(guard.clone(), MADV_GUARD_INSTALL);
        while guards.next_if(install).is_some() {}
        for guard in guards {
            if GUARDS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
                break;
            }
            stacks.costly_guards += 1;
            if stacks.memory.protect(guard, MprotectFlags::empty()).is_err() {
                break;
            }
        }
        Ok(stacks)
    }

    /// A stack that nothing runs on.
    pub fn get(&self, index: usize) -> Stack<'_> {
        assert!(index < self.count);
        let stack = Stack { stacks: self, index };
        // To valgrind the frames of the stack's last user are freed, and a new fiber starts among them.
        arch::tell_valgrind_undefined(corosensei::stack::Stack::base(&stack).get() - *PAGE, *PAGE);
        stack
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        GUARDS_LEFT.fetch_add(self.costly_guards, Relaxed);
    }
}

pub struct Stack<'a> {
    stacks: &'a Stacks,
    index: usize,
}

impl Stack<'_> {
    fn at(&self, offset: usize) -> StackPointer {
        let start =
            self.stacks.memory.start().expose_provenance() + self.index * self.stacks.stride;
        StackPointer::new(start + offset).expect("mappings are not at address zero")
    }
}

// SAFETY: the range is mapped, aligned, and large enough for the code that `Footprint` described.
unsafe impl corosensei::stack::Stack for Stack<'_> {
    fn base(&self) -> StackPointer {
        // Tops at one offset in their pages would all share a few sets of the cache.
        self.at(self.stacks.stride - self.index * 5 % 64 * 64)
    }

    fn limit(&self) -> StackPointer {
        self.at(0)
    }
}
