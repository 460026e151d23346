//! The part of ABI 1 that never changes, for abi_stable to compare when a Rust driver loads.
//!
//! abi_stable refuses a struct that has grown, so it is not shown the tables themselves: only the
//! entries that the first version had, and the structs that have no `size`. Never add to either list.

use crate::abi::*;
use abi_stable::StableAbi;
use abi_stable::type_layout::TypeLayout;
use std::mem::offset_of;

/// The function that gives a driver's layout. Its name has the version of abi_stable, whose own
/// types it returns, so that a host built with another version does not find it.
pub const SYMBOL: &[u8] = b"clutch_driver_layout_0_11\0";

macro_rules! first_entries {
    ($($entry:ident)*) => {
        #[repr(C)]
        #[derive(StableAbi)]
        struct FirstEntries {
            size: usize,
            abi_version: u32,
            name: *const u8,
            $($entry: usize,)*
        }
        $(const _: () = assert!(offset_of!(FirstEntries, $entry) == offset_of!(DriverTable, $entry));)*
    };
}

first_entries!(
    start devices device_query context_open context_close allocate memory_release stream_create
    stream_release submit flush poll wait compile link load serialise program_query program_release
    kernel_create kernel_query kernel_release ability object_release device_types
);

#[repr(C)]
#[derive(StableAbi)]
struct FirstVersion {
    entries: FirstEntries,
    sink: Sink,
    device: DeviceEntry,
    allocation: Allocation,
    times: Times,
    wait: Wait,
    command: Command,
    place: Place,
    argument: Argument,
    range: Range,
    header: Header,
    constant: Constant,
    parameter: Parameter,
}

pub const LAYOUT: &TypeLayout = FirstVersion::LAYOUT;
