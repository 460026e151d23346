//! Makes x86-64 code ready to run where it was loaded: relocations and stubs.

use object::elf;

use crate::arch::relocation::Relocation;

pub const ELF_MACHINE: u16 = elf::EM_X86_64;
pub const STUB_SIZE: usize = 16;

/// A jump through the address that follows it, which also serves as a global-offset-table slot.
pub fn stub(symbol: i64) -> [u8; STUB_SIZE] {
    const JUMP: u64 = u64::from_le_bytes([0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc]);
    ((symbol as u128) << 64 | u128::from(JUMP)).to_le_bytes()
}

/// Patches the start of `bytes`, which are the rest of the section from the relocation's place.
pub fn relocate(relocation: Relocation, bytes: &mut [u8]) -> Result<(), &'static str> {
    let Relocation { kind, place, symbol, addend, is_import, stub } = relocation;
    let (target, origin, width) = match kind {
        elf::R_X86_64_64 => (symbol, 0, 8),
        elf::R_X86_64_PC64 => (symbol, place, 8),
        elf::R_X86_64_PLT32 if is_import => (stub, place, 4),
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (symbol, place, 4),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            (stub + 8, place, 4)
        }
        _ => return Err("is not supported"),
    };
    let value = target.wrapping_sub(origin).wrapping_add(addend);
    if width == 4 && i32::try_from(value).is_err() {
        return Err("is out of the code's reach");
    }
    let field = bytes.get_mut(..width).ok_or("lies outside its section")?;
    field.copy_from_slice(&value.to_le_bytes()[..width]);
    Ok(())
}

/// Makes newly written code visible to instruction fetch, which x86 does by itself.
pub fn flush_instructions(_start: *const u8, _length: usize) {}
