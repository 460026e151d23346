//! The functions that checked code calls, as [`clutch_protocol::launch::check`] describes them.

use clutch_native::loader::runtime;
use clutch_protocol::launch::check::{
    COPY_SYMBOL, Call, FAULT_SYMBOL, Fault, ORDER_SYMBOL, TOUCH_SYMBOL,
};

use super::finding::Bug;
use super::watch::Watch;

/// The address of a function that compiled code leaves undefined: one of these, or a helper.
pub fn address_of(symbol: &str) -> Option<usize> {
    match symbol {
        FAULT_SYMBOL => Some(fault as *const () as usize),
        TOUCH_SYMBOL => Some(touch as *const () as usize),
        COPY_SYMBOL => Some(copy as *const () as usize),
        ORDER_SYMBOL => Some(order as *const () as usize),
        _ => runtime::address_of(symbol),
    }
}

unsafe extern "C" fn fault(
    watch: &mut Watch,
    call: Call,
    first: u64,
    size: u64,
    third: u64,
    sink: *mut u8,
) -> u64 {
    if !sink.is_null() {
        // SAFETY: the sink is as large as any access of the kernel.
        unsafe { sink.write_bytes(0, size as usize) };
    }
    let offset = first;
    let bug = match Fault::ALL[call.kind() as usize] {
        Fault::Write if offset.checked_add(size).is_some_and(|end| end <= third) => {
            Bug::ReadOnly { offset, size }
        }
        kind @ (Fault::Read | Fault::Write) => {
            Bug::Outside { writes: kind == Fault::Write, offset, size, object_size: third }
        }
        Fault::Ended => Bug::Ended { offset, size },
        Fault::Misaligned => Bug::Misaligned { offset, alignment: third },
        _ if watch.is_blind => return 0,
        reaches => Bug::Uninitialised { reaches, object: first >> 16, site: first & Call::MOST },
    };
    watch.report(call, bug);
    0
}

unsafe extern "C" fn touch(
    watch: &mut Watch,
    call: Call,
    address: u64,
    size: u64,
    offset: u64,
    written: u64,
) -> u64 {
    // SAFETY: compiled code keeps the convention.
    unsafe { watch.touch(call, address, size, offset, written) }
}

unsafe extern "C" fn copy(
    watch: &mut Watch,
    call: Call,
    to: *mut u8,
    from: *const u8,
    size: usize,
    is_output: u64,
) -> u64 {
    // SAFETY: each address is 0, or that of `size` bytes of bits.
    unsafe {
        // A structure may well have padding, or members that nobody reads.
        let is_unset = || size > 0 && (0..size).all(|index| from.add(index).read() == 0xff);
        if is_output != 0 && !from.is_null() && !watch.is_blind && is_unset() {
            let (object, site) = (call.object(), call.site());
            watch.report(
                call,
                Bug::Uninitialised { reaches: Fault::UninitialisedOutput, object, site },
            );
        }
        match to.is_null() {
            true => {}
            false if from.is_null() || is_output != 0 => to.write_bytes(0, size),
            false => to.copy_from(from, size),
        }
    }
    0
}

extern "C" fn order(watch: &mut Watch, call: Call, word: u64) -> u64 {
    watch.order(call, word);
    0
}
