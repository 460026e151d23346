//! Reads an ELF object's tables, and decides where each of its sections goes in memory.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};

use crate::arch::{ELF_MACHINE, STUB_SIZE};
use crate::mapping::PAGE;

pub type Header = FileHeader64<LE>;

/// Within this size every relative address in an object fits 32 bits.
const LARGEST_IMAGE: usize = 1 << 30;

/// Why an object cannot be loaded.
pub type LoadError = Box<dyn std::error::Error>;

/// An object's tables, and where its parts go: code, constants and stubs first, then variables.
pub struct Layout<'a> {
    pub file: &'a [u8],
    pub sections: SectionTable<'a, Header>,
    pub symbols: SymbolTable<'a, Header>,
    pub offsets: Vec<Option<usize>>,
    pub stubs: usize,
    pub variables: usize,
    pub size: usize,
    pub alignment: usize,
}

impl<'a> Layout<'a> {
    pub fn new(file: &'a [u8]) -> Result<Self, LoadError> {
        let header = Header::parse(file)?;
        header.endian()?;
        if header.e_type(LE) != elf::ET_REL || header.e_machine(LE) != ELF_MACHINE {
            return Err("not a relocatable object for this processor".into());
        }
        let sections = header.sections(LE, file)?;
        let symbols = sections.symbols(LE, file, elf::SHT_SYMTAB)?;
        let mut layout = Self {
            file,
            sections,
            symbols,
            offsets: vec![None; sections.len()],
            stubs: 0,
            variables: 0,
            size: 0,
            alignment: *PAGE,
        };
        layout.place_sections(0)?;
        layout.stubs = layout.reserve((symbols.len() * STUB_SIZE) as u64, STUB_SIZE as u64)?;
        layout.variables = layout.reserve(0, *PAGE as u64)?;
        layout.place_sections(elf::SHF_WRITE)?;
        Ok(layout)
    }

    fn place_sections(&mut self, writable: u32) -> Result<(), LoadError> {
        for (index, section) in self.sections.iter().enumerate() {
            let flags = section.sh_flags(LE) as u32;
            if flags & elf::SHF_ALLOC != 0 && flags & elf::SHF_WRITE == writable {
                let (size, alignment) = (section.sh_size(LE), section.sh_addralign(LE).max(1));
                self.offsets[index] = Some(self.reserve(size, alignment)?);
            }
        }
        Ok(())
    }

    fn reserve(&mut self, size: u64, alignment: u64) -> Result<usize, LoadError> {
        if !alignment.is_power_of_two() || alignment > LARGEST_IMAGE as u64 {
            return Err(format!("a section wants an alignment of {alignment}").into());
        }
        self.alignment = self.alignment.max(alignment as usize);
        let offset = self.size.next_multiple_of(alignment as usize);
        self.size = offset.saturating_add(size as usize);
        if self.size > LARGEST_IMAGE {
            return Err("the code and its constants exceed 1 GiB".into());
        }
        Ok(offset)
    }

    pub fn name(&self, symbol: SymbolIndex) -> Result<&'a str, LoadError> {
        Ok(str::from_utf8(self.symbols.symbol_name(LE, self.symbols.symbol(symbol)?)?)?)
    }

    /// Where a symbol is in the image, if the object defines it in a loaded section.
    pub fn offset_of(&self, index: SymbolIndex) -> Result<Option<usize>, LoadError> {
        let symbol = self.symbols.symbol(index)?;
        let Some(section) = self.symbols.symbol_section(LE, symbol, index)? else {
            return Ok(None);
        };
        if symbol.st_value(LE) > self.sections.section(section)?.sh_size(LE) {
            return Err("a symbol lies outside its section".into());
        }
        Ok(self.offsets[section.0].map(|offset| offset + symbol.st_value(LE) as usize))
    }
}
