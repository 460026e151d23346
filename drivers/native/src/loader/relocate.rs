//! Patches a loaded object's references to its own symbols and to those that it imports.

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as LE, SymbolIndex};

use super::layout::{Layout, LoadError};
use crate::arch::{self, Relocation, STUB_SIZE};

/// Gives the address of a symbol that an object does not define.
pub type Resolver = fn(&str) -> Option<usize>;

pub fn apply(layout: &Layout, image: &mut [u8], resolve: Resolver) -> Result<(), LoadError> {
    let base = image.as_ptr() as i64;
    for table in layout.sections.iter() {
        let Some((entries, _)) = table.rela(LE, layout.file)? else { continue };
        let target = table.info_link(LE);
        let size = layout.sections.section(target)?.sh_size(LE) as usize;
        // The debugger relocates the sections that only it reads.
        let Some(start) = layout.offsets[target.0] else { continue };
        for entry in entries {
            let index = SymbolIndex(entry.r_sym(LE, false) as usize);
            let (name, defined) = (layout.name(index)?, layout.offset_of(index)?);
            let imported = || resolve(name).map(|address| address as i64);
            let Some(symbol) = defined.map(|offset| base + offset as i64).or_else(imported) else {
                return Err(format!("the code needs the unknown symbol `{name}`").into());
            };
            let stub = layout.stubs + index.0 * STUB_SIZE;
            image[stub..][..STUB_SIZE].copy_from_slice(&arch::stub(symbol));

            let (kind, offset) = (entry.r_type(LE, false), size.min(entry.r_offset(LE) as usize));
            let (place, stub) = (base + (start + offset) as i64, base + stub as i64);
            let (addend, is_import) = (entry.r_addend(LE), defined.is_none());
            let relocation = Relocation { kind, place, symbol, addend, is_import, stub };
            arch::relocate(relocation, &mut image[start + offset..start + size])
                .map_err(|why| format!("the relocation of type {kind} for `{name}` {why}"))?;
        }
    }
    Ok(())
}
