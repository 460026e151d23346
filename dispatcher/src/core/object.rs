//! What every object with a handle has in common.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use opencl_sys::cl_int;

use super::context::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Kind {
    // Values that stray memory is unlikely to hold.
    Platform = 0xC1C7_0A01,
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
    CommandBuffer,
    MutableCommand,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Platform => "platform",
            Self::Device => "device",
            Self::Context => "context",
            Self::Queue => "command queue",
            Self::Memory => "memory object",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
            Self::CommandBuffer => "command buffer",
            Self::MutableCommand => "mutable command",
        }
    }
}

/// The first bytes of an object, in the layout that ICD loaders expect.
#[repr(C)]
pub struct Header {
    /// The ICD table. The API layer fills it in when it hands the object out.
    pub dispatch: AtomicPtr<c_void>,
    kind: AtomicU32,
    /// The application's references. Each also holds one count of the object's `Arc`.
    references: AtomicU32,
}

impl Header {
    pub const fn new(kind: Kind) -> Self {
        Self {
            dispatch: AtomicPtr::new(std::ptr::null_mut()),
            kind: AtomicU32::new(kind as u32),
            references: AtomicU32::new(0),
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind.load(Relaxed) == kind as u32
    }

    pub fn references(&self) -> u32 {
        self.references.load(Relaxed)
    }

    /// Returns the new count.
    pub fn retain(&self) -> u32 {
        self.references.fetch_add(1, Relaxed) + 1
    }

    /// Returns the new count, or nothing if the application holds no reference.
    pub fn release(&self) -> Option<u32> {
        self.references
            .fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1))
            .ok()
            .map(|count| count - 1)
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: the field is ours. The write is volatile so that it survives the free that
        // follows, which makes most uses of a stale handle an error.
        unsafe { self.kind.as_ptr().write_volatile(0) };
    }
}

/// # Safety
/// The type starts with a `Header` of kind `KIND`, which no other type uses. `object!` sees to it.
pub unsafe trait Object: Send + Sync + 'static {
    const KIND: Kind;
    /// The error for a handle that is not of this kind.
    const INVALID: cl_int;

    fn header(&self) -> &Header;

    /// The context whose callback hears of errors with this object.
    fn owner(this: &Arc<Self>) -> Option<&Arc<Context>>;

    /// A few words for the list of leaks.
    fn describe(this: &Arc<Self>) -> String;
}

macro_rules! object {
    ($type:ident, $invalid:expr, |$this:ident| $owner:expr, $description:expr) => {
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);

        // SAFETY: the offset is asserted above, and the kind has the type's name.
        unsafe impl $crate::core::object::Object for $type {
            const KIND: $crate::core::object::Kind = $crate::core::object::Kind::$type;
            const INVALID: opencl_sys::cl_int = $invalid;

            fn header(&self) -> &$crate::core::object::Header {
                &self.header
            }

            fn owner(
                $this: &std::sync::Arc<Self>,
            ) -> Option<&std::sync::Arc<$crate::core::context::Context>> {
                let _ = $this;
                $owner
            }

            fn describe($this: &std::sync::Arc<Self>) -> String {
                let _ = $this;
                $description
            }
        }
    };
}
