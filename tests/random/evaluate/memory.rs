//! An array that notices races, and reads of what was never written.

use super::{Defined, Undefined};
use crate::tree::{Array, Space};

/// Who makes an access, and how many barriers that order it have passed.
#[derive(Clone, Copy)]
pub struct Moment {
    pub group: usize,
    pub item: usize,
    pub barriers: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// Atomic operations of one name commute; those of different names do not.
    Atomic(&'static str),
}

/// All accesses of one kind to one component.
#[derive(Clone)]
struct Record {
    access: Access,
    first_group: usize,
    /// As of the latest one.
    barriers: usize,
    /// `None` if several work-items made one since the last barrier.
    item: Option<usize>,
}

pub struct Memory {
    components: Vec<Option<u64>>,
    /// Empty where no race is possible.
    records: Vec<Vec<Record>>,
}

impl Memory {
    pub fn new(array: &Array) -> Self {
        let count = array.length * array.element.lanes;
        let shared = !matches!(array.space, Space::Input | Space::Constant | Space::Private);
        Self {
            components: (0..count).map(|index| array.initial.get(index).copied()).collect(),
            records: vec![Vec::new(); if shared { count } else { 0 }],
        }
    }

    pub fn contents(&self) -> Vec<u64> {
        self.components.iter().flatten().copied().collect()
    }

    pub fn read(&mut self, index: i128, access: Access, now: Moment) -> Defined<u64> {
        self.component(index, access, now)?.ok_or(Undefined("a read of undefined memory"))
    }

    pub fn component(
        &mut self,
        index: i128,
        access: Access,
        now: Moment,
    ) -> Defined<&mut Option<u64>> {
        let index = usize::try_from(index).unwrap_or(usize::MAX);
        if let Some(records) = self.records.get_mut(index) {
            note(records, access, now)?;
        }
        self.components.get_mut(index).ok_or(Undefined("an access out of bounds"))
    }
}

fn note(records: &mut Vec<Record>, access: Access, now: Moment) -> Defined<()> {
    for record in records.iter() {
        let concurrent = record.first_group != now.group
            || (record.barriers == now.barriers && record.item != Some(now.item));
        if concurrent && (record.access != access || access == Access::Write) {
            return Err(Undefined("a race"));
        }
    }
    let Moment { group, item, barriers } = now;
    match records.iter_mut().find(|record| record.access == access) {
        Some(record) => {
            let alone = record.barriers != barriers || record.item == Some(item);
            (record.item, record.barriers) = (alone.then_some(item), barriers);
        }
        None => records.push(Record { access, first_group: group, barriers, item: Some(item) }),
    }
    Ok(())
}
