//! Which copies of a memory object hold the latest value of each byte.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set of copies, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Copies(u64);

impl Copies {
    pub const MOST: usize = u64::BITS as usize;
    /// Of bytes that nobody has written, or whose value was given up.
    pub const NONE: Self = Self(0);

    pub fn only(copy: usize) -> Self {
        Self(1 << copy)
    }

    pub fn with(self, copy: usize) -> Self {
        Self(self.0 | 1 << copy)
    }

    pub fn without(self, copy: usize) -> Self {
        Self(self.0 & !(1 << copy))
    }

    pub fn has(self, copy: usize) -> bool {
        self.0 >> copy & 1 == 1
    }

    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }
}

/// A value for every byte, stored by runs of equal values.
#[derive(Debug)]
pub struct Runs<T> {
    /// Each run ends where the next starts. Neighbours differ.
    by_start: BTreeMap<usize, T>,
    size: usize,
}

impl<T: Clone + PartialEq> Runs<T> {
    pub fn new(size: usize, value: T) -> Self {
        Self { by_start: BTreeMap::from([(0, value)]), size }
    }

    fn run_at(&self, byte: usize) -> (usize, &T) {
        let (&start, value) =
            self.by_start.range(..=byte).next_back().expect("a run starts at zero");
        (start, value)
    }

    /// The runs within `bytes`, cut to it.
    pub fn within(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &T)> {
        let mut runs = self.by_start.range(self.run_at(bytes.start).0..bytes.end).peekable();
        std::iter::from_fn(move || {
            let (&start, value) = runs.next()?;
            let end = runs.peek().map_or(bytes.end, |(next, _)| **next);
            Some((start.max(bytes.start)..end, value)).filter(|(run, _)| !run.is_empty())
        })
    }

    pub fn set(&mut self, bytes: Range<usize>, value: T) {
        if self.within(bytes.clone()).all(|(_, old)| *old == value) {
            return;
        }
        let after = (bytes.end < self.size).then(|| self.run_at(bytes.end).1.clone());
        let joins_before = bytes.start > 0 && *self.run_at(bytes.start - 1).1 == value;
        self.by_start.extract_if(bytes.start..=bytes.end, |_, _| true).for_each(drop);
        if let Some(after) = after.filter(|after| *after != value) {
            self.by_start.insert(bytes.end, after);
        }
        if !joins_before {
            self.by_start.insert(bytes.start, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn runs_agree_with_an_array_and_stay_merged() {
        let mut random = SmallRng::seed_from_u64(1);
        let mut model = [0u8; 40];
        let mut runs = Runs::new(model.len(), 0u8);
        for _ in 0..3000 {
            let mut span = || {
                let start = random.random_range(0..model.len());
                start..random.random_range(start..=model.len())
            };
            let (written, read) = (span(), span());
            let value = random.random_range(0..3);
            model[written.clone()].fill(value);
            runs.set(written, value);
            let seen: Vec<u8> = runs
                .within(read.clone())
                .flat_map(|(run, &value)| run.map(move |_| value))
                .collect();
            assert_eq!(seen, model[read]);
            assert_eq!(runs.by_start.len(), model.chunk_by(|a, b| a == b).count());
        }
    }
}
