//! Checked mode: the calls by which compiled code has the driver find a kernel's bugs.
//!
//! Each takes 64-bit words and returns one. The first is [`crate::launch::Worker::scratch`], which
//! is the driver's own but for [`Quiet`]. The second is a [`Call`].

use serde::{Deserialize, Serialize};

/// Reports a [`Fault`], with the three words that it names. The next word is 0, or an address at
/// which to zero as many bytes as the second of those says.
pub const FAULT_SYMBOL: &str = "__clutch_check_fault";

/// Records an access, described by [`touch`] bits, that may be to local or global memory. It takes
/// the address, the size, the offset in the object, and 0 or the address of the bytes to be written.
/// It returns 0, or the address of a set bit for each bit there that is not initialised.
pub const TOUCH_SYMBOL: &str = "__clutch_check_touch";

/// Does to those bits what a block copy does to the bytes. It takes the two addresses of the bits,
/// target first and either of them 0, the size, and 1 if the target is global memory.
pub const COPY_SYMBOL: &str = "__clutch_check_copy";

/// Records a step of synchronisation, described by [`order`] bits, with one more word.
pub const ORDER_SYMBOL: &str = "__clutch_check_order";

/// The name of the object of a pointer that could not be traced, which has the number 0. Only the
/// lowest addresses, which a null pointer leads to, are outside it.
pub const UNKNOWN_OBJECT: &str = "unknown memory";

/// The checks beside those of bounds, lifetimes and barriers, which are always made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks {
    pub races: bool,
    pub uninitialised: bool,
    pub alignment: bool,
}

/// The start of the driver's state. It lets code skip [`TOUCH_SYMBOL`] for a plain read of local
/// memory that the driver has nothing to learn from, as most are.
#[repr(C)]
pub struct Quiet {
    /// It changes at every barrier and release.
    pub now: u32,
    /// For each granule of the local arena. While it equals `now`, the granule is initialised, a
    /// read of it is on record, and no read can race with what came before.
    pub times: *mut u32,
}

/// Who calls, from where and about what, in four fields of 16 bits.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Call(pub u64);

impl Call {
    pub const ITEM_SHIFT: u64 = 48;
    pub const OBJECT_SHIFT: u64 = 32;
    pub const SITE_SHIFT: u64 = 16;
    /// The highest number of a site or an object, which stands for all later ones.
    pub const MOST: u64 = 0xffff;

    /// A [`Fault`], or [`touch`] or [`order`] bits.
    pub fn kind(self) -> u64 {
        self.0 & Self::MOST
    }

    pub fn site(self) -> u64 {
        self.0 >> Self::SITE_SHIFT & Self::MOST
    }

    pub fn object(self) -> u64 {
        self.0 >> Self::OBJECT_SHIFT & Self::MOST
    }

    /// The linear local id.
    pub fn item(self) -> u64 {
        self.0 >> Self::ITEM_SHIFT
    }
}

/// What compiled code finds by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// With the offset, the size of the access and that of the object. Within it, it is read-only.
    Read,
    Write,
    /// With the offset and the size of an access to a private variable whose life has ended.
    Ended,
    /// With the offset, the size and the alignment that the access needs.
    Misaligned,
    /// With the value's origin: an object, and 16 bits below it the site where it was read.
    UninitialisedBranch,
    UninitialisedAddress,
    UninitialisedOutput,
}

impl Fault {
    pub const ALL: [Self; 7] = [
        Self::Read,
        Self::Write,
        Self::Ended,
        Self::Misaligned,
        Self::UninitialisedBranch,
        Self::UninitialisedAddress,
        Self::UninitialisedOutput,
    ];
}

pub mod touch {
    pub const WRITES: u64 = 1;
    pub const ATOMIC: u64 = 2;
    /// It is part of an asynchronous copy.
    pub const ASYNC: u64 = 4;
    /// The bytes to be written are one, repeated.
    pub const FILLS: u64 = 8;
    /// Races are looked for.
    pub const RACES: u64 = 16;
    /// The kernel has atomic accesses.
    pub const AMONG_ATOMICS: u64 = 32;
    /// Where three bits say that all the kernel's writes to local memory, and then to global memory,
    /// cover whole aligned runs of 2^n bytes.
    pub const GRANULE_SHIFTS: [u64; 2] = [8, 12];
}

pub mod order {
    /// Before a work-group's barrier. The word tells the iterations of the loops around it.
    pub const BARRIER: u64 = 1 << 8;
    /// What such a barrier orders. The first two are OpenCL C's flags.
    pub const LOCAL: u64 = 1;
    pub const GLOBAL: u64 = 2;
    pub const COPIES: u64 = 4;
    pub const ENTER_SUB_GROUP_BARRIER: u64 = 2 << 8;
    pub const LEAVE_SUB_GROUP_BARRIER: u64 = 3 << 8;
    pub const FENCE: u64 = 4 << 8;
    /// Before an atomic write, and after an atomic read. The word is the address.
    pub const PUBLISH: u64 = 5 << 8;
    pub const OBSERVE: u64 = 6 << 8;
    /// How a fence or an atomic access orders.
    pub const ACQUIRES: u64 = 1;
    pub const RELEASES: u64 = 2;
    /// It is of OpenCL C 1.x, where a barrier has to serve as a release.
    pub const LEGACY: u64 = 4;
    /// Its scope is no wider than the work-group.
    pub const IN_GROUP: u64 = 8;
    pub const STEP: u64 = 0xff << 8;
}

/// The memory that an argument may reach.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// The bytes of its allocation before the address in the argument's slot: 0 unless it is an
    /// SVM pointer.
    pub before: u64,
    /// The bytes from that address on: a buffer's or a `local` argument's size, or 0 for null.
    pub size: u64,
    /// 1 for a buffer made with `CL_MEM_READ_ONLY`, else 0.
    pub read_only: u64,
    /// 1 if the driver wants to hear of each access, else 0.
    pub watched: u64,
}

impl Extent {
    /// For a pointer to memory of unknown size.
    pub const UNKNOWN: Self = Self { before: 1 << 62, size: 1 << 62, read_only: 0, watched: 0 };
}
