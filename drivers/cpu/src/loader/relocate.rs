//! The x86-64 relocations.

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as LE, SymbolIndex, elf};

use super::{Layout, LoadError, refuse};

/// An import may be further away than a call reaches. So each symbol has room for a stub: a jump
/// through the address that follows it, which also serves as the symbol's global-offset-table slot.
pub const STUB_SIZE: usize = 16;
const JUMP_THROUGH_SLOT: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];

pub fn apply(
    layout: &Layout,
    image: &mut [u8],
    imports: &dyn Fn(&str) -> Option<usize>,
) -> Result<(), LoadError> {
    let base = image.as_ptr() as i64;
    for table in layout.sections.iter() {
        let Some((relocations, _)) = table.rela(LE, layout.file)? else { continue };
        let target = table.info_link(LE);
        let size = layout.sections.section(target)?.sh_size(LE) as usize;
        // The debugger relocates the sections that only it reads.
        let Some(start) = layout.offsets[target.0] else { continue };
        for relocation in relocations {
            let index = SymbolIndex(relocation.r_sym(LE, false) as usize);
            let defined = layout.offset_of(index)?;
            let symbol = match defined {
                Some(offset) => base + offset as i64,
                None => {
                    let name = layout.name(index)?;
                    imports(name).ok_or_else(|| {
                        LoadError(format!("the code needs the unknown symbol `{name}`"))
                    })? as i64
                }
            };
            let stub = layout.stubs + index.0 * STUB_SIZE;
            let mut stub_address = || {
                image[stub..][..8].copy_from_slice(&JUMP_THROUGH_SLOT);
                image[stub + 8..][..8].copy_from_slice(&symbol.to_le_bytes());
                base + stub as i64
            };

            let offset = relocation.r_offset(LE) as usize;
            let place = (base + start as i64).wrapping_add(offset as i64);
            let (value, width) = match relocation.r_type(LE, false) {
                elf::R_X86_64_64 => (symbol, 8),
                elf::R_X86_64_PC64 => (symbol.wrapping_sub(place), 8),
                elf::R_X86_64_PLT32 if defined.is_none() => (stub_address().wrapping_sub(place), 4),
                elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (symbol.wrapping_sub(place), 4),
                elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                    ((stub_address() + 8).wrapping_sub(place), 4)
                }
                other => return refuse(format!("relocation type {other} is not supported")),
            };
            let value = value.wrapping_add(relocation.r_addend(LE));
            if width == 4 && i32::try_from(value).is_err() {
                return refuse(format!("`{}` is out of the code's reach", layout.name(index)?));
            }
            let Some(field) = image[start..][..size].get_mut(offset..offset.saturating_add(width))
            else {
                return refuse("a relocation lies outside its section");
            };
            field.copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }
    Ok(())
}
