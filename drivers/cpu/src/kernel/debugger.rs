//! Shows loaded code to gdb and lldb. Their JIT interface is a list, and a function to break on.

use std::mem::offset_of;
use std::ptr;
use std::sync::Mutex;

use clutch_process::fork::PerProcess;
use clutch_process::lock;
use object::LittleEndian as LE;
use object::elf::SectionHeader64;

use clutch_native::loader::Header;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, relevant: ptr::null_mut(), first: ptr::null_mut() };

/// Guards `DESCRIPTOR` and its list.
static LIST: PerProcess<Mutex<()>> = PerProcess::new();

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn tell_debugger() {
    // SAFETY: does nothing, in a way that the optimiser cannot remove or merge with another function.
    unsafe { std::arch::asm!("nop", options(nostack, preserves_flags)) };
}

/// An object that the debugger knows of until this is dropped.
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is touched only under `LIST`.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl Registration {
    /// Shows the object to a debugger, now or whenever one attaches. Its sections were loaded at
    /// `addresses`, which are 0 for those that were not.
    pub fn new(file: &[u8], addresses: impl Iterator<Item = usize>) -> Self {
        let mut bytes = file.to_vec();
        let table = file[offset_of!(Header, e_shoff)..].first_chunk();
        let table = table.map_or(0, |offset| usize::from_le_bytes(*offset));
        let headers = bytes[table..].chunks_exact_mut(size_of::<SectionHeader64<LE>>());
        for (header, address) in headers.zip(addresses) {
            let field = &mut header[offset_of!(SectionHeader64<LE>, sh_addr)..][..8];
            field.copy_from_slice(&address.to_le_bytes());
        }

        let (file, size) = (bytes.as_ptr(), bytes.len() as u64);
        let _list = lock(LIST.get_or_init(Mutex::default));
        // SAFETY: we hold the list's lock, and listed entries are alive.
        unsafe {
            let (next, previous) = (DESCRIPTOR.first, ptr::null_mut());
            let entry = Box::into_raw(Box::new(Entry { next, previous, file, size }));
            if !next.is_null() {
                (*next).previous = entry;
            }
            DESCRIPTOR = Descriptor { version: 1, action: REGISTER, relevant: entry, first: entry };
            tell_debugger();
            Self { entry, _file: bytes }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _list = lock(LIST.get_or_init(Mutex::default));
        // SAFETY: we hold the list's lock, listed entries are alive, and ours came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if !next.is_null() {
                (*next).previous = previous;
            }
            DESCRIPTOR.action = UNREGISTER;
            DESCRIPTOR.relevant = self.entry;
            tell_debugger();
            drop(Box::from_raw(self.entry));
        }
    }
}
