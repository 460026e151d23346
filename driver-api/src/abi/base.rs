//! Handles, slices and sinks.

use abi_stable::StableAbi;
use std::ffi::c_void;

/// The ABI's major version. Additions do not change it: they show in the sizes of the tables.
pub const ABI_VERSION: u32 = 1;

/// 0 for success, or a negative OpenCL error code.
pub type Status = i32;

/// A started driver. Like all handles it is chosen by the driver, and is never null.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct DriverHandle(pub *mut c_void);

/// A device or a sub-device.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct DeviceHandle(pub *mut c_void);

/// The driver's share of an OpenCL context: a set of its devices, opened together.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct ContextHandle(pub *mut c_void);

/// A run of bytes in one memory domain.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct MemoryHandle(pub *mut c_void);

/// An image, sampler, pipe or on-device queue.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct ObjectHandle(pub *mut c_void);

/// A compiled object, library or executable for one device. It never changes.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct ProgramHandle(pub *mut c_void);

/// A kernel of an executable. It holds no arguments, and may be launched on many streams at once.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct KernelHandle(pub *mut c_void);

/// An in-order timeline of commands on one device.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, StableAbi)]
pub struct StreamHandle(pub *mut c_void);

macro_rules! thread_safe {
    ($($handle:ty),*) => {$(
        // SAFETY: a handle is only a name, and the ABI lets any thread use it.
        unsafe impl Send for $handle {}
        // SAFETY: as above.
        unsafe impl Sync for $handle {}
    )*};
}
thread_safe!(DriverHandle, DeviceHandle, ContextHandle, MemoryHandle, ObjectHandle);
thread_safe!(ProgramHandle, KernelHandle, StreamHandle);

/// A borrowed array. `data` may be null if `count` is 0.
#[repr(C)]
#[derive(Debug, StableAbi)]
pub struct Slice<T> {
    /// The first element.
    pub data: *const T,
    /// The number of elements.
    pub count: usize,
}

/// Borrowed bytes or text. Text has no terminating NUL; it should be UTF-8, but source need not be.
pub type Bytes = Slice<u8>;

impl<T> Slice<T> {
    /// The elements.
    ///
    /// # Safety
    /// They must be valid, and stay unchanged, for `'a`.
    pub unsafe fn get<'a>(self) -> &'a [T] {
        if self.count == 0 {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.data, self.count) }
    }
}

impl<T> Clone for Slice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<T> {}

impl<T> Default for Slice<T> {
    fn default() -> Self {
        Self { data: std::ptr::null(), count: 0 }
    }
}

impl<T> From<&[T]> for Slice<T> {
    fn from(elements: &[T]) -> Self {
        Self { data: elements.as_ptr(), count: elements.len() }
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

/// Where a result of unknown length goes. It is valid during the call that it is passed to.
#[repr(C)]
#[derive(Clone, Copy, Debug, StableAbi)]
pub struct Sink {
    /// The first argument of `write`.
    pub state: *mut c_void,
    /// Appends `count` bytes. Calls must not overlap.
    pub write: unsafe extern "C" fn(state: *mut c_void, data: *const c_void, count: usize),
}
