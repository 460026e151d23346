//! Environment variables that are in force for one call into a C library.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

unsafe extern "C" {
    static environ: AtomicPtr<*const c_char>;
}

/// Runs `call` with `variables` (each `NAME=VALUE`) in front of the environment.
///
/// `setenv` may free the array that another thread's `getenv` is reading. So this swaps in a whole
/// new array, which is never freed, and then puts the application's own back.
pub fn with_variables<T>(variables: &[&'static CStr], call: impl FnOnce() -> T) -> T {
    // SAFETY: `environ` is an aligned pointer, to a null-terminated array or null.
    let (slot, original, inherited) = unsafe {
        let original = environ.load(Ordering::Acquire);
        (&environ, original, entries(original))
    };
    let ours: Vec<_> = variables.iter().map(|variable| variable.as_ptr()).collect();
    let extended = publishable([&ours[..], &inherited].concat());
    slot.store(extended, Ordering::Release);
    let result = call();

    let current = slot.load(Ordering::Acquire);
    // SAFETY: as above.
    let mut kept = unsafe { entries(current) };
    kept.retain(|entry| !ours.contains(entry));
    // Another thread may have changed a variable meanwhile.
    let unchanged = current == extended && kept == inherited;
    slot.store(if unchanged { original } else { publishable(kept) }, Ordering::Release);
    result
}

fn publishable(mut entries: Vec<*const c_char>) -> *mut *const c_char {
    entries.push(ptr::null());
    // Once it is swapped out, it would look lost to a leak checker.
    static PUBLISHED: Mutex<Vec<AtomicPtr<*const c_char>>> = Mutex::new(Vec::new());
    let array = entries.leak().as_mut_ptr();
    PUBLISHED.lock().into_iter().for_each(|mut published| published.push(array.into()));
    array
}

/// # Safety
/// `array` is null or null-terminated.
unsafe fn entries(array: *mut *const c_char) -> Vec<*const c_char> {
    if array.is_null() {
        return Vec::new();
    }
    // SAFETY: reading stops at the terminator.
    (0..).map(|index| unsafe { *array.add(index) }).take_while(|entry| !entry.is_null()).collect()
}
