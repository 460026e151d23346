//! Safe views of what a command asks for.

use super::Driver;
use super::export::handle::{self, object};
use crate::abi::{self, Bytes, Range};
use crate::raw::read_sized;
use std::marker::PhantomData;
use std::sync::Arc;

/// What a command asks for. Answer a kind that the driver does not know with
/// [`Error::unsupported`](crate::Error::unsupported).
#[non_exhaustive]
pub enum Work<'a, D: Driver> {
    /// Nothing.
    Marker,
    /// A read, a write or a copy.
    Copy(Transfer<'a, D>),
    /// A repeated pattern.
    Fill(Fill<'a, D>),
    /// A kernel.
    Launch(Launch<'a, D>),
    /// A function of the application.
    Native(Native<'a>),
    /// A kind from a later version of the ABI.
    Unknown,
}

/// A command's body, in this version's form.
pub(super) enum Body {
    Marker,
    Copy(abi::Transfer),
    /// With the pattern, once it is kept.
    Fill(abi::Fill, Vec<u8>),
    /// With the arguments and their values, once they are kept.
    Launch(abi::Launch, Vec<abi::Argument>, Vec<u8>),
    Native(abi::Native),
    Unknown,
}

impl Body {
    /// # Safety
    /// The command's body is valid.
    #[inline]
    pub unsafe fn new(command: &abi::Command) -> Self {
        let body = command.body;
        // SAFETY: the caller's promise; `kind` gives the body's type.
        unsafe {
            match command.kind {
                abi::COMMAND_MARKER => Self::Marker,
                abi::COMMAND_COPY => Self::Copy(read_sized(body.cast())),
                abi::COMMAND_FILL => Self::Fill(read_sized(body.cast()), Vec::new()),
                abi::COMMAND_LAUNCH => {
                    Self::Launch(read_sized(body.cast()), Vec::new(), Vec::new())
                }
                abi::COMMAND_NATIVE => Self::Native(read_sized(body.cast())),
                _ => Self::Unknown,
            }
        }
    }

    /// Copies all that is valid only during `submit`.
    ///
    /// # Safety
    /// It is still valid.
    pub unsafe fn keep(&mut self) {
        match self {
            Self::Fill(fill, pattern) => {
                // SAFETY: the caller's promise.
                *pattern = unsafe { fill.pattern.get() }.to_vec();
                fill.pattern = pattern[..].into();
            }
            Self::Launch(launch, arguments, values) => {
                // SAFETY: the caller's promise.
                *arguments = unsafe { launch.arguments.get() }.to_vec();
                let is_value = |argument: &abi::Argument| argument.kind == abi::ARGUMENT_VALUE;
                let total =
                    arguments.iter().filter(|a| is_value(a)).map(|a| a.length as usize).sum();
                // It never grows past this capacity, so the pointers into it stay good.
                let mut copies: Vec<u8> = Vec::with_capacity(total);
                for argument in arguments.iter_mut().filter(|a| is_value(a)) {
                    let start = copies.len();
                    // SAFETY: the caller's promise.
                    copies.extend_from_slice(unsafe { value(argument) });
                    argument.data = copies.as_ptr().wrapping_add(start).cast();
                }
                *values = copies;
                launch.arguments = arguments[..].into();
            }
            _ => {}
        }
    }

    /// # Safety
    /// The command was made for `D`, and neither ends nor loses its body while it is borrowed.
    #[inline]
    pub unsafe fn work<D: Driver>(&mut self) -> Work<'_, D> {
        match self {
            Self::Marker => Work::Marker,
            Self::Copy(raw) => Work::Copy(Transfer(raw, PhantomData)),
            Self::Fill(raw, _) => Work::Fill(Fill(raw, PhantomData)),
            Self::Launch(raw, ..) => Work::Launch(Launch(raw, PhantomData)),
            Self::Native(raw) => Work::Native(Native(raw)),
            Self::Unknown => Work::Unknown,
        }
    }
}

/// # Safety
/// The argument is a value that is valid for `'a`.
unsafe fn value<'a>(argument: &abi::Argument) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { Bytes { data: argument.data.cast(), count: argument.length as usize }.get() }
}

/// One side of a copy: byte (x, y, z) is at `offset + x + y * row_pitch + z * slice_pitch`.
pub struct Place<'a, D: Driver> {
    /// Memory in the domain of the stream's device, or none.
    pub memory: Option<&'a Arc<D::Memory>>,
    /// Where in `memory`; without it, an address in host or shared memory.
    pub offset: u64,
    /// Meaningless if there is one row.
    pub row_pitch: u64,
    /// Meaningless if there is one slice.
    pub slice_pitch: u64,
}

impl<'a, D: Driver> Place<'a, D> {
    /// `raw` is part of a command that is borrowed for `'a`.
    fn new(raw: &'a abi::Place) -> Self {
        // SAFETY: the handle is this driver's, and is valid until the command ends.
        let memory = (!raw.memory.0.is_null()).then(|| unsafe { object(raw.memory.0) });
        Self { memory, offset: raw.offset, row_pitch: raw.row_pitch, slice_pitch: raw.slice_pitch }
    }

    fn rows(
        self,
        [length, rows, slices]: [u64; 3],
        is_target: bool,
    ) -> impl Iterator<Item = Row<'a, D>> {
        (0..rows * slices).map(move |index| {
            let start =
                self.offset + index % rows * self.row_pitch + index / rows * self.slice_pitch;
            let (start, length) = (start as usize, length as usize);
            match self.memory {
                Some(memory) => Row::Memory(memory, start..start + length),
                None => Row::Host(HostRow {
                    address: start as *mut u8,
                    length,
                    is_target,
                    command: PhantomData,
                }),
            }
        })
    }
}

/// A contiguous part of one side of a copy or a fill.
pub enum Row<'a, D: Driver> {
    /// These bytes of the driver's memory.
    Memory(&'a Arc<D::Memory>, std::ops::Range<usize>),
    /// Bytes of the host's memory.
    Host(HostRow<'a>),
}

/// Bytes in the host's memory. A source can be read, and a target written.
pub struct HostRow<'a> {
    address: *mut u8,
    length: usize,
    is_target: bool,
    command: PhantomData<&'a mut [u8]>,
}

impl HostRow<'_> {
    /// Copies the row into `target`, which has its length.
    pub fn read(&self, target: &mut [u8]) {
        assert_eq!(target.len(), self.length, "the lengths of two rows differ");
        // SAFETY: the host keeps the row valid until the command ends.
        unsafe { self.address.copy_to(target.as_mut_ptr(), self.length) }
    }

    /// Overwrites the row with `source`, which has its length.
    pub fn write(&mut self, source: &[u8]) {
        assert!(self.is_target, "the source of a copy is not to be written");
        assert_eq!(source.len(), self.length, "the lengths of two rows differ");
        // SAFETY: the host keeps the row valid, and leaves it alone, until the command ends.
        unsafe { self.address.copy_from(source.as_ptr(), self.length) }
    }
}

/// A read, a write or a copy. The bytes of the two sides do not overlap.
pub struct Transfer<'a, D>(&'a abi::Transfer, PhantomData<&'a D>);

impl<'a, D: Driver> Transfer<'a, D> {
    /// What is read.
    pub fn source(&self) -> Place<'a, D> {
        Place::new(&self.0.source)
    }

    /// What is written.
    pub fn target(&self) -> Place<'a, D> {
        Place::new(&self.0.target)
    }

    /// Bytes in a row, rows and slices; none is 0.
    pub fn extent(&self) -> [u64; 3] {
        self.0.extent
    }

    /// Each row of the source, with the row of the target that it goes to.
    pub fn rows(&self) -> impl Iterator<Item = (Row<'a, D>, Row<'a, D>)> + use<'a, D> {
        self.source().rows(self.extent(), false).zip(self.target().rows(self.extent(), true))
    }
}

/// Repeats a pattern along each row.
pub struct Fill<'a, D>(&'a abi::Fill, PhantomData<&'a D>);

impl<'a, D: Driver> Fill<'a, D> {
    /// What is written.
    pub fn target(&self) -> Place<'a, D> {
        Place::new(&self.0.target)
    }

    /// Bytes in a row (a multiple of the pattern's length), rows and slices; none is 0.
    pub fn extent(&self) -> [u64; 3] {
        self.0.extent
    }

    /// 1 to 128 bytes.
    pub fn pattern(&self) -> &'a [u8] {
        // SAFETY: the command is borrowed for `'a`.
        unsafe { self.0.pattern.get() }
    }

    /// Each row of the target.
    pub fn rows(&self) -> impl Iterator<Item = Row<'a, D>> + use<'a, D> {
        self.target().rows(self.extent(), true)
    }
}

/// One argument of a launch. Its kind suits the parameter.
#[non_exhaustive]
pub enum Argument<'a, D: Driver> {
    /// Bytes passed by value, which need not be aligned.
    Value(&'a [u8]),
    /// A buffer or a sub-buffer.
    Memory {
        /// What holds it.
        memory: &'a Arc<D::Memory>,
        /// Where it starts.
        offset: u64,
        /// Its size.
        length: u64,
        /// The `abi::ACCESS_` that the application's flags allow to kernels.
        access: u32,
    },
    /// Null, or an address in shared memory.
    Pointer(u64),
    /// This many bytes of local memory.
    Local(u64),
    /// An image, sampler, pipe or on-device queue.
    Object(&'a Arc<D::Object>),
    /// A kind from a later version of the ABI.
    Unknown,
}

/// Runs a kernel.
pub struct Launch<'a, D>(&'a abi::Launch, PhantomData<&'a D>);

impl<'a, D: Driver> Launch<'a, D> {
    /// The kernel.
    pub fn kernel(&self) -> &'a Arc<D::Kernel> {
        // SAFETY: the handle is this driver's, and the command is borrowed for `'a`.
        unsafe { handle::kernel::<D>(self.0.kernel) }
    }

    /// The work-items.
    pub fn range(&self) -> &'a Range {
        &self.0.range
    }

    /// The default on-device queue.
    pub fn default_queue(&self) -> Option<&'a Arc<D::Object>> {
        let queue = self.0.default_queue.0;
        // SAFETY: as in `kernel`.
        (!queue.is_null()).then(|| unsafe { object(queue) })
    }

    /// One argument for each parameter.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = Argument<'a, D>> + Clone + use<'a, D> {
        // SAFETY: the command is borrowed for `'a`, its handles are this driver's, and `kind` says
        // what `data` is.
        unsafe {
            self.0.arguments.get().iter().map(|raw| match raw.kind {
                abi::ARGUMENT_VALUE => Argument::Value(value(raw)),
                abi::ARGUMENT_MEMORY => Argument::Memory {
                    memory: object(raw.data.cast_mut()),
                    offset: raw.offset,
                    length: raw.length,
                    access: raw.access,
                },
                abi::ARGUMENT_POINTER => Argument::Pointer(raw.data as u64),
                abi::ARGUMENT_LOCAL => Argument::Local(raw.length),
                abi::ARGUMENT_OBJECT => Argument::Object(object(raw.data.cast_mut())),
                _ => Argument::Unknown,
            })
        }
    }
}

/// A function of the application, to be called on the host's processor.
pub struct Native<'a>(&'a abi::Native);

impl Native<'_> {
    /// Calls it.
    pub fn call(self) {
        // SAFETY: the application asked for this call, and its argument is valid until the end.
        unsafe { (self.0.function)(self.0.argument) }
    }
}
