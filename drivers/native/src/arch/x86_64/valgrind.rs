//! Valgrind's client request on x86-64. Without valgrind it is five instructions that do nothing.

/// Memcheck's `VALGRIND_MAKE_MEM_UNDEFINED`.
const MAKE_UNDEFINED: usize = 0x4d43_0001;

/// These bytes may be written, and hold nothing yet.
pub fn tell_valgrind_undefined(address: usize, length: usize) {
    let request = [MAKE_UNDEFINED, address, length, 0, 0, 0];
    // SAFETY: the rotations add up to two full turns, and valgrind only reads the request.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") request.as_ptr(),
            inout("rdx") 0usize => _,
            options(nostack, readonly),
        );
    }
}
