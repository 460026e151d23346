//! Valgrind's client request on AArch64. Without valgrind it is five instructions that do nothing.

/// Memcheck's `VALGRIND_MAKE_MEM_UNDEFINED`.
const MAKE_UNDEFINED: usize = 0x4d43_0001;

/// These bytes may be written, and hold nothing yet.
pub fn tell_valgrind_undefined(address: usize, length: usize) {
    let request = [MAKE_UNDEFINED, address, length, 0, 0, 0];
    // SAFETY: the rotations add up to two full turns, and valgrind only reads the request.
    unsafe {
        std::arch::asm!(
            "ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61",
            "orr x10, x10, x10",
            in("x4") request.as_ptr(),
            inout("x3") 0usize => _,
            options(nostack, readonly),
        );
    }
}
