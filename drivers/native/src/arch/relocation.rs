//! What the loader tells an instruction set's code about one ELF relocation.

pub struct Relocation {
    /// The ELF type, which each instruction set numbers in its own way.
    pub kind: u32,
    /// The address that is to be patched.
    pub place: i64,
    pub symbol: i64,
    pub addend: i64,
    /// The symbol is outside the object, and so may be further away than a call reaches.
    pub is_import: bool,
    /// The address of the symbol's stub, which is in reach.
    pub stub: i64,
}
