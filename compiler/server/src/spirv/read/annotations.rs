//! Names, decorations and entry points, which come before what they describe.

use super::words::{self, Instruction};
use super::{Id, Result};
use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute, LinkageType, Op};
use std::collections::{BTreeSet, HashMap};

/// The number that `HostAccessINTEL` had before it was registered.
pub const FIRST_HOST_ACCESS: u32 = 6147;

/// A decoration or an execution mode, with its operands.
type Note<'a> = (u32, &'a [u32]);

#[derive(Default)]
pub struct Annotations<'a> {
    names: HashMap<Id, String>,
    strings: BTreeSet<String>,
    decorations: HashMap<Id, Vec<Note<'a>>>,
    modes: HashMap<Id, Vec<Note<'a>>>,
    pub entry_points: Vec<(Id, String)>,
    pub instruction_sets: HashMap<Id, String>,
}

fn find<'a>(notes: Option<&Vec<Note<'a>>>, wanted: u32) -> impl Iterator<Item = &'a [u32]> {
    notes
        .into_iter()
        .flatten()
        .filter(move |(kind, _)| *kind == wanted)
        .map(|(_, operands)| *operands)
}

impl<'a> Annotations<'a> {
    pub fn add(&mut self, at: &Instruction<'a>) -> Result<()> {
        match at.op {
            Op::Name => drop(self.names.insert(at.word(0)?, at.string(1))),
            Op::String => {
                self.strings.insert(at.string(0));
                self.names.insert(at.id, at.string(0));
            }
            Op::ExtInstImport => drop(self.instruction_sets.insert(at.id, at.string(0))),
            Op::EntryPoint => self.entry_points.push((at.word(1)?, at.string(2))),
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(at.word(0)?).or_default().push((at.word(1)?, at.rest(2)))
            }
            Op::Decorate | Op::DecorateId => {
                self.decorations.entry(at.word(0)?).or_default().push((at.word(1)?, at.rest(2)))
            }
            Op::GroupDecorate => {
                let mut group = self.decorations.get(&at.word(0)?).cloned().unwrap_or_default();
                group.sort_unstable();
                group.dedup();
                for &target in at.rest(1) {
                    self.decorations.entry(target).or_default().extend(&group);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// What `OpName` calls an id, or the text of an `OpString`.
    pub fn name(&self, id: Id) -> &str {
        self.names.get(&id).map_or("", String::as_str)
    }

    /// The rest of the `OpString` that starts so.
    pub fn string_after(&self, prefix: &str) -> Option<&str> {
        self.strings.range(prefix.to_owned()..).next()?.strip_prefix(prefix)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        find(self.decorations.get(&id), decoration as u32).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn number(&self, id: Id, decoration: Decoration) -> Option<u32> {
        find(self.decorations.get(&id), decoration as u32).next()?.first().copied()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        find(self.decorations.get(&id), Decoration::FuncParamAttr as u32)
            .any(|operands| operands == [attribute as u32])
    }

    pub fn linkage(&self, id: Id) -> Option<(String, LinkageType)> {
        let (kind, name) = find(self.decorations.get(&id), Decoration::LinkageAttributes as u32)
            .next()?
            .split_last()?;
        Some((words::string(name), LinkageType::from_u32(*kind)?))
    }

    /// The name by which the host reads and writes a variable.
    pub fn host_name(&self, id: Id) -> Option<String> {
        let numbers = [Decoration::HostAccessINTEL as u32, FIRST_HOST_ACCESS];
        let operands = numbers
            .into_iter()
            .find_map(|number| find(self.decorations.get(&id), number).next())?;
        Some(words::string(operands.get(1..)?))
    }

    pub fn mode(&self, entry_point: Id, mode: ExecutionMode) -> Option<&'a [u32]> {
        find(self.modes.get(&entry_point), mode as u32).next()
    }
}
