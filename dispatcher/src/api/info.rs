//! The size protocol of the `clGet*Info` functions.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::{Handle, Out};
use crate::core::object::Object;
use crate::error::Result;

/// Proof that a query was answered. Only `Info` makes one.
pub struct Answer(());

pub struct Info {
    capacity: usize,
    value: *mut c_void,
    size: Out<usize>,
}

impl Info {
    /// # Safety
    /// `value` is null or has room for `capacity` bytes; `size` is null or points to a `size_t`.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        Self { capacity, value, size: unsafe { Out::new(size) } }
    }

    /// The room for the answer, if the caller wants it.
    pub fn capacity(&self) -> Option<usize> {
        (!self.value.is_null()).then_some(self.capacity)
    }

    /// Announces an answer of `size` bytes, and gives the place for it if the caller wants it.
    pub fn reserve(self, size: usize) -> Result<(Option<*mut c_void>, Answer)> {
        let wanted = !self.value.is_null();
        let capacity = self.capacity;
        ensure!(
            !wanted || size <= capacity,
            CL_INVALID_VALUE,
            "the answer has {size} bytes, the buffer {capacity}"
        );
        self.size.set(size);
        Ok((wanted.then_some(self.value), Answer(())))
    }

    pub fn list<T: Copy>(self, values: &[T]) -> Result<Answer> {
        let (place, answer) = self.reserve(size_of_val(values))?;
        if let Some(place) = place {
            // SAFETY: `reserve` checked the room.
            unsafe {
                place
                    .cast::<u8>()
                    .copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values))
            };
        }
        Ok(answer)
    }

    pub fn value<T: Copy>(self, value: T) -> Result<Answer> {
        self.list(&[value])
    }

    pub fn flag(self, value: bool) -> Result<Answer> {
        self.value(cl_bool::from(value))
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result<Answer> {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    pub fn handle<T: Object>(self, object: &Arc<T>) -> Result<Answer> {
        self.value(Handle::of(object))
    }

    pub fn references(self, object: &impl Object) -> Result<Answer> {
        self.value::<cl_uint>(object.header().references())
    }

    pub fn unknown(self, name: cl_uint) -> Result<Answer> {
        bail!(CL_INVALID_VALUE, "{name:#x} is not a query that this object answers")
    }
}
