//! Between the application's handles and our objects.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::icd::DISPATCH;
use crate::core::context::Context;
use crate::core::object::{Header, Object};
use crate::error::Result;
use crate::observe::leaks;

/// A handle as the application holds it: null, or a pointer to a live object of any ICD.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

/// An object that the application keeps alive for the duration of a call.
#[repr(transparent)]
pub struct Borrowed<T>(ManuallyDrop<Arc<T>>);

impl<T> Deref for Borrowed<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// The handle of `object`, without a new reference.
    pub fn of(object: &Arc<T>) -> Self {
        object.header().dispatch.store(DISPATCH.as_ptr(), Relaxed);
        Self(Arc::as_ptr(object))
    }

    pub fn of_optional(object: Option<&Arc<T>>) -> Self {
        object.map_or(Self::NULL, Self::of)
    }

    /// Gives the application one reference to `object`.
    pub fn publish(object: Arc<T>) -> Self {
        let handle = Self::of(&object);
        if object.header().retain() == 1 {
            leaks::held(&object);
        }
        std::mem::forget(object);
        handle
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *mut c_void {
        self.0.cast_mut().cast()
    }

    #[inline]
    fn is_valid(self) -> bool {
        let header = self.0.cast::<Header>();
        // SAFETY: every ICD's objects start with a table pointer, and only ours is followed further.
        header.is_aligned()
            && !header.is_null()
            && unsafe {
                (*header).dispatch.load(Relaxed) == DISPATCH.as_ptr() && (*header).is(T::KIND)
            }
    }

    #[inline]
    pub fn get(self) -> Result<Borrowed<T>> {
        ensure!(
            self.is_valid(),
            T::INVALID,
            "{:p} is not a {} of this platform",
            self.0,
            T::KIND.name()
        );
        // SAFETY: the header says that this is a `T`, and those live in an `Arc`, whose count stays.
        Ok(Borrowed(ManuallyDrop::new(unsafe { Arc::from_raw(self.0) })))
    }

    pub fn optional(self) -> Result<Option<Borrowed<T>>> {
        if self.is_null() { Ok(None) } else { self.get().map(Some) }
    }

    pub fn share(self) -> Result<Arc<T>> {
        Ok(Arc::clone(&*self.get()?))
    }

    pub fn retain(self) -> Result<()> {
        Self::publish(self.share()?);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        match object.header().release() {
            None => bail!(
                T::INVALID,
                "the {} was released more often than it was retained",
                T::KIND.name()
            ),
            Some(0) => leaks::released(&*object),
            Some(_) => {}
        }
        drop(ManuallyDrop::into_inner(object.0));
        Ok(())
    }

    pub fn context(self) -> Option<Arc<Context>> {
        T::owner(&*self.get().ok()?).cloned()
    }
}

/// Views handles as objects, after checking each.
pub fn objects<T: Object>(handles: &[Handle<T>]) -> Result<Vec<Arc<T>>> {
    handles.iter().map(|handle| handle.share()).collect()
}

pub fn handles<T: Object>(objects: &[Arc<T>]) -> Vec<Handle<T>> {
    objects.iter().map(Handle::of).collect()
}
