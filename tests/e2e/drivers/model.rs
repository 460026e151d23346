//! What buffers should hold, which memories have each word, and which commands must wait for which.

use std::ops::Range;

/// A memory. Every device that works on the host's has this one.
pub type Domain = usize;
pub const HOST: Domain = 0;

/// Some words of one buffer.
#[derive(Clone, Debug)]
pub struct Span {
    pub buffer: usize,
    pub words: Range<usize>,
}

#[derive(Clone)]
struct Word {
    value: u32,
    /// A bit for each domain that has the value.
    fresh: u64,
    /// Commands, by number.
    writer: Option<usize>,
    readers: Vec<usize>,
}

pub struct Model {
    buffers: Vec<Vec<Word>>,
    /// The bytes that had to move if commands ran one by one. Devices exchange them through the host.
    pub moved: usize,
    /// The number of the command that is being described.
    command: usize,
    after: Vec<usize>,
}

impl Model {
    pub fn new(buffers: &[Vec<u32>]) -> Self {
        let word = |&value| Word { value, fresh: 1 << HOST, writer: None, readers: Vec::new() };
        let buffers = buffers.iter().map(|values| values.iter().map(word).collect()).collect();
        Self { buffers, moved: 0, command: 0, after: Vec::new() }
    }

    pub fn is_fresh(&self, span: &Span, domain: Domain) -> bool {
        self.buffers[span.buffer][span.words.clone()]
            .iter()
            .all(|word| word.fresh & 1 << domain != 0)
    }

    pub fn read(&mut self, span: &Span, domain: Domain) -> Vec<u32> {
        let words = self.buffers[span.buffer][span.words.clone()].iter_mut().map(|word| {
            if word.fresh & 1 << domain == 0 {
                let route = 1 << HOST | 1 << domain;
                self.moved += 4 * (route & !word.fresh).count_ones() as usize;
                word.fresh |= route;
            }
            self.after.extend(word.writer);
            word.readers.push(self.command);
            word.value
        });
        words.collect()
    }

    pub fn write(&mut self, span: &Span, domain: Domain, values: impl IntoIterator<Item = u32>) {
        for (word, value) in self.buffers[span.buffer][span.words.clone()].iter_mut().zip(values) {
            self.after.extend(word.readers.drain(..).chain(word.writer));
            (word.value, word.fresh, word.writer) = (value, 1 << domain, Some(self.command));
        }
    }

    /// Ends the description of a command, and gives the earlier ones that it must follow.
    pub fn end_command(&mut self) -> Vec<usize> {
        let mut after = std::mem::take(&mut self.after);
        after.retain(|&earlier| earlier != self.command);
        after.sort_unstable();
        after.dedup();
        self.command += 1;
        after
    }
}
