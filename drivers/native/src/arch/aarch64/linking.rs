//! Makes AArch64 code ready to run where it was loaded: relocations, stubs and the instruction cache.

use object::elf;

use crate::arch::relocation::Relocation;

pub const ELF_MACHINE: u16 = elf::EM_AARCH64;
pub const STUB_SIZE: usize = 16;

const OUT_OF_REACH: &str = "is out of the code's reach";

/// A jump through the address that follows it, which also serves as a global-offset-table slot.
pub fn stub(symbol: i64) -> [u8; STUB_SIZE] {
    const LOAD_X16: u128 = 0x5800_0050;
    const JUMP_TO_X16: u128 = 0xd61f_0200;
    ((symbol as u128) << 64 | JUMP_TO_X16 << 32 | LOAD_X16).to_le_bytes()
}

/// Patches the start of `bytes`, which are the rest of the section from the relocation's place.
pub fn relocate(relocation: Relocation, bytes: &mut [u8]) -> Result<(), &'static str> {
    let Relocation { kind, place, symbol, addend, is_import, stub } = relocation;
    let (target, slot) = (symbol.wrapping_add(addend), stub + 8);
    let distance = target.wrapping_sub(place);
    let low_bits =
        |address: i64, scale: u32| (0xfff << 10, (address as u64 & 0xfff) >> scale << 10);
    // The bits of the field that change, and their values.
    let (mask, value) = match kind {
        elf::R_AARCH64_ABS64 => (u64::MAX, target as u64),
        elf::R_AARCH64_PREL64 => (u64::MAX, distance as u64),
        elf::R_AARCH64_PREL32 => signed(distance, 32)?,
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            signed(if is_import { stub - place } else { distance } >> 2, 26)?
        }
        elf::R_AARCH64_ADR_PREL_PG_HI21 => pages_between(place, target)?,
        elf::R_AARCH64_ADR_GOT_PAGE if addend == 0 => pages_between(place, slot)?,
        elf::R_AARCH64_LD64_GOT_LO12_NC if addend == 0 => low_bits(slot, 3),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low_bits(target, 0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low_bits(target, 1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low_bits(target, 2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => low_bits(target, 3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low_bits(target, 4),
        _ => return Err("is not supported"),
    };
    let width = if mask == u64::MAX { 8 } else { 4 };
    let field = bytes.get_mut(..width).ok_or("lies outside its section")?;
    for ((byte, mask), value) in field.iter_mut().zip(mask.to_le_bytes()).zip(value.to_le_bytes()) {
        *byte = *byte & !mask | value & mask;
    }
    Ok(())
}

fn signed(value: i64, bits: u32) -> Result<(u64, u64), &'static str> {
    let fits = matches!(value >> (bits - 1), 0 | -1);
    fits.then_some(((1 << bits) - 1, value as u64)).ok_or(OUT_OF_REACH)
}

/// The operand of `adrp`, which counts in 4 KiB whatever the system's page size, and is in two parts.
fn pages_between(place: i64, target: i64) -> Result<(u64, u64), &'static str> {
    let (all, pages) = signed((target >> 12) - (place >> 12), 21)?;
    let spread = |bits: u64| (bits & 3) << 29 | (bits & all) >> 2 << 5;
    Ok((spread(all), spread(pages)))
}

/// Makes newly written code visible to instruction fetch, on all cores.
pub fn flush_instructions(start: *const u8, length: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    // SAFETY: the caller has just mapped this range, and its contents do not change.
    unsafe { __clear_cache(start, start.wrapping_add(length)) };
}
