//! Copies and fills of host memory, spread over the pool's threads when they are large.

use std::ptr;

use smallvec::SmallVec;

use crate::pool::{Loop, Team};
use clutch_native::arch::streaming::{self, LINE};

/// The bytes that are worth handing to another thread.
const GRAIN: usize = 128 << 10;

/// One side of a transfer.
#[derive(Clone, Copy)]
pub struct Side {
    pub start: *mut u8,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

// SAFETY: a side is only an address, which the unsafe functions below use.
unsafe impl Send for Side {}
// SAFETY: as above.
unsafe impl Sync for Side {}

impl Side {
    fn at(&self, [x, y, z]: [usize; 3]) -> *mut u8 {
        self.start.wrapping_add(x + y * self.row_pitch + z * self.slice_pitch)
    }

    fn is_dense(&self, [width, rows, slices]: [usize; 3]) -> bool {
        (rows == 1 || self.row_pitch == width) && (slices == 1 || self.slice_pitch == width * rows)
    }
}

/// The bytes that a fill repeats: at least one.
pub struct Pattern(pub SmallVec<[u8; 128]>);

impl Pattern {
    /// Repeats the pattern over `length` bytes, beginning `phase` bytes into it.
    ///
    /// # Safety
    /// `to` must be valid for `length` bytes.
    unsafe fn write(&self, phase: usize, to: *mut u8, length: usize) {
        // What is copied again and again should stay in the nearest cache.
        const LARGEST_SOURCE: usize = 8 << 10;
        let pattern = &self.0[..];
        // SAFETY: all writes are below `length`, and copies read only what was written before.
        unsafe {
            if pattern.iter().all(|&byte| byte == pattern[0]) {
                return to.write_bytes(pattern[0], length);
            }
            let mut written = pattern.len().min(length);
            (0..written).for_each(|at| *to.add(at) = pattern[(phase + at) % pattern.len()]);
            let mut source = written;
            while written < length {
                let count = source.min(length - written);
                ptr::copy_nonoverlapping(to, to.add(written), count);
                written += count;
                if source < LARGEST_SOURCE {
                    source = written;
                }
            }
        }
    }

    /// Like `write`, around the caches where the pattern allows.
    ///
    /// # Safety
    /// As for `write`.
    unsafe fn stream(&self, phase: usize, to: *mut u8, length: usize) {
        let head = to.align_offset(LINE).min(length);
        let lines = if LINE.is_multiple_of(self.0.len()) { (length - head) / LINE } else { 0 };
        let tail = head + lines * LINE;
        let mut line = [0; LINE];
        // SAFETY: the three parts make up `length`, and the middle one is aligned.
        unsafe {
            self.write(phase, to, head);
            self.write(phase + head, line.as_mut_ptr(), LINE);
            streaming::fill(&line, to.add(head), lines);
            self.write(phase + tail, to.add(tail), length - tail);
        }
    }
}

pub enum Source {
    Memory(Side),
    Pattern(Pattern),
}

/// A copy or a fill of a box of bytes.
pub struct Transfer {
    pub source: Source,
    pub target: Side,
    /// Bytes in a row, rows and slices.
    pub extent: [usize; 3],
}

impl Transfer {
    fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// It takes less time than waking a thread does.
    pub fn is_brief(&self) -> bool {
        self.bytes() <= GRAIN / 2 && self.extent[1] * self.extent[2] <= 256
    }

    /// Transfers of `uncached_from` bytes or more go around the caches.
    ///
    /// # Safety
    /// Both sides must be valid for the extent, and must not overlap.
    pub unsafe fn run(&self, team: Team, uncached_from: usize) {
        let dense = self.target.is_dense(self.extent)
            && !matches!(self.source, Source::Memory(side) if !side.is_dense(self.extent));
        let [width, rows, slices] = if dense { [self.bytes(), 1, 1] } else { self.extent };
        let uncached = self.bytes() >= uncached_from && width >= GRAIN / 4;
        let pieces_in_row = width.div_ceil(GRAIN);
        let work = Loop {
            count: (pieces_in_row * rows * slices) as u64,
            grain: (GRAIN / width).max(1) as u64,
        };
        team.for_each(work, &|pieces| {
            let (mut piece, end) = (pieces.start as usize, pieces.end as usize);
            while piece < end {
                let (row, column) = (piece / pieces_in_row, piece % pieces_in_row);
                let count = (pieces_in_row - column).min(end - piece);
                let place = [column * GRAIN, row % rows, row / rows];
                // SAFETY: the run lies within the extent, and no other piece has it.
                unsafe { self.run_in_row(place, (count * GRAIN).min(width - place[0]), uncached) };
                piece += count;
            }
        });
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_in_row(&self, place: [usize; 3], length: usize, uncached: bool) {
        let to = self.target.at(place);
        // SAFETY: the caller's promise.
        unsafe {
            match &self.source {
                Source::Memory(side) if uncached && side.at(place) != to => {
                    streaming::copy(side.at(place), to, length)
                }
                // A read into the very memory that a buffer uses is allowed.
                Source::Memory(side) => ptr::copy(side.at(place), to, length),
                Source::Pattern(pattern) if uncached => pattern.stream(place[0], to, length),
                Source::Pattern(pattern) => pattern.write(place[0], to, length),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, RngCore, SeedableRng};

    use super::*;
    use crate::os::affinity::affinity;
    use crate::pool::{Hints, Pool};

    #[test]
    fn transfers_write_their_box_and_nothing_else() {
        let mut random = SmallRng::seed_from_u64(3);
        let pool = Pool::new(affinity(0), 3, true);
        let mut noise = vec![0u8; 4 << 20];
        random.fill_bytes(&mut noise);
        for round in 0..120 {
            let pattern = noise[round..][..[1, 2, 3, 12, 16, 64, 128][round % 7]].to_vec();
            let longest = if round % 3 == 0 { 3 * GRAIN } else { 600 };
            let width = random.random_range(1..longest).next_multiple_of(pattern.len());
            let [rows, slices] = [3, 2].map(|most| random.random_range(1..=most));
            let mut side = |start: *mut u8| {
                let row_pitch = width + random.random_range(0..2) * 37;
                let slice_pitch = row_pitch * rows + random.random_range(0..2) * 5;
                Side {
                    start: start.wrapping_add(random.random_range(0..70)),
                    row_pitch,
                    slice_pitch,
                }
            };
            let mut actual = vec![0u8; (width + 64) * rows * slices + 128];
            let mut expected = actual.clone();
            let (from, target) = (side(noise.as_mut_ptr()), side(actual.as_mut_ptr()));
            let (fills, row) = (round % 2 == 0, pattern.repeat(width / pattern.len()));
            for place in (0..rows * slices).map(|row| [0, row % rows, row / rows]) {
                let copied = &noise[from.at(place).addr() - noise.as_ptr().addr()..][..width];
                expected[target.at(place).addr() - actual.as_ptr().addr()..][..width]
                    .copy_from_slice(if fills { &row } else { copied });
            }
            let source =
                if fills { Source::Pattern(Pattern(pattern.into())) } else { Source::Memory(from) };
            let transfer = Transfer { source, target, extent: [width, rows, slices] };
            let uncached_from = if round % 4 < 2 { 0 } else { usize::MAX };
            // SAFETY: both vectors hold the box.
            unsafe {
                transfer.run(Team::new(pool.enter().as_ref(), 0, Hints::default()), uncached_from)
            };
            assert!(actual == expected, "round {round}");
        }
    }
}
