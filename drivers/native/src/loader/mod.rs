//! Loads the compiler's ELF objects into anonymous memory, so that no file need be executable.

mod layout;
mod relocate;
pub mod runtime;
#[cfg(test)]
mod tests;

use std::ops::Range;

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use crate::arch;
use crate::mapping::Mapping;
use layout::Layout;
pub use layout::{Header, LoadError};
pub use relocate::Resolver;

/// An object in memory, ready to run.
pub struct Loaded {
    /// The address of each section, or 0 if it is not loaded.
    pub sections: Vec<usize>,
    /// The name and the addresses of each function that it defines.
    pub functions: Vec<(String, Range<usize>)>,
    _memory: Mapping,
}

impl Loaded {
    pub fn new(file: &[u8], resolve: Resolver) -> Result<Self, LoadError> {
        // The parser reads the tables in place, which needs them aligned.
        let mut words = vec![0u64; file.len().div_ceil(8)];
        let aligned = &mut object::bytes_of_slice_mut(&mut words)[..file.len()];
        aligned.copy_from_slice(file);
        let layout = Layout::new(aligned)?;

        let mut memory = Mapping::aligned(layout.size, layout.alignment)?;
        // SAFETY: the mapping is new, zeroed and at least this large.
        let image = unsafe { std::slice::from_raw_parts_mut(memory.start(), layout.size) };
        for (section, offset) in layout.sections.iter().zip(&layout.offsets) {
            if let Some(offset) = *offset {
                let bytes = section.data(LE, layout.file)?;
                image[offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        relocate::apply(&layout, image, resolve)?;
        memory.make_executable(layout.variables)?;
        arch::flush_instructions(memory.start(), layout.variables);

        let (base, mut functions) = (memory.start() as usize, Vec::new());
        let symbols = layout.symbols.enumerate();
        for (index, symbol) in symbols.filter(|(_, symbol)| symbol.st_type() == elf::STT_FUNC) {
            if let Some(start) = layout.offset_of(index)?.map(|offset| base + offset) {
                let end = start.saturating_add(symbol.st_size(LE) as usize);
                functions.push((layout.name(index)?.into(), start..end));
            }
        }
        let addresses = layout.offsets.iter().map(|offset| offset.map_or(0, |at| base + at));
        Ok(Self { sections: addresses.collect(), functions, _memory: memory })
    }

    pub fn function(&self, name: &str) -> Result<usize, LoadError> {
        let found = self.functions.iter().find(|function| function.0 == name);
        Ok(found.ok_or_else(|| format!("it has no function `{name}`"))?.1.start)
    }
}
