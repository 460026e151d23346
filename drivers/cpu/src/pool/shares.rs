//! Each seat's part of a loop, and stealing from the others' parts.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::Padded;

/// What a thread has taken can no longer be stolen, so it takes at most this part of a share at once.
const PIECES_PER_SHARE: u32 = 16;

/// A span of units per seat. The board orders these words with the loop's data.
pub struct Shares {
    spans: Box<[Padded<AtomicU64>]>,
    largest_piece: AtomicU32,
}

fn pack(span: Range<u32>) -> u64 {
    u64::from(span.start) << 32 | u64::from(span.end)
}

fn unpack(word: u64) -> Range<u32> {
    (word >> 32) as u32..word as u32
}

impl Shares {
    pub fn new(seats: usize) -> Self {
        Self {
            spans: (0..seats).map(|_| Padded::default()).collect(),
            largest_piece: AtomicU32::new(1),
        }
    }

    /// Splits `0..units` evenly among the first `threads` seats.
    pub fn deal(&self, units: u32, threads: usize) {
        let edge =
            |seat: usize| (u64::from(units) * seat.min(threads) as u64 / threads as u64) as u32;
        for (seat, span) in self.spans.iter().enumerate() {
            span.0.store(pack(edge(seat)..edge(seat + 1)), Relaxed);
        }
        self.largest_piece.store((edge(1) / PIECES_PER_SHARE).max(1), Relaxed);
    }

    /// The next piece for `seat`: from the front of its own span, which it refills by stealing.
    pub fn next(&self, seat: usize) -> Option<Range<u32>> {
        let largest = self.largest_piece.load(Relaxed);
        // Pieces shrink towards the end, so that all threads finish together.
        let cut = |span: &Range<u32>| span.start + (span.len() as u32 / 4).clamp(1, largest);
        let own = &self.spans[seat].0;
        let take_front = |word| {
            Some(unpack(word))
                .filter(|span| !span.is_empty())
                .map(|span| pack(cut(&span)..span.end))
        };
        let span = match own.fetch_update(Relaxed, Relaxed, take_front) {
            Ok(before) => unpack(before),
            Err(_) => {
                let stolen = self.steal(seat)?;
                own.store(pack(cut(&stolen)..stolen.end), Relaxed);
                stolen
            }
        };
        Some(span.start..cut(&span))
    }

    /// Takes the back half of the nearest span that is not empty.
    fn steal(&self, seat: usize) -> Option<Range<u32>> {
        let middle = |span: &Range<u32>| span.start + span.len() as u32 / 2;
        let keep_front = |word| {
            Some(unpack(word))
                .filter(|span| !span.is_empty())
                .map(|span| pack(span.start..middle(&span)))
        };
        let mut victims = self.spans[seat + 1..].iter().chain(&self.spans[..seat]);
        let span = unpack(
            victims.find_map(|victim| victim.0.fetch_update(Relaxed, Relaxed, keep_front).ok())?,
        );
        Some(middle(&span)..span.end)
    }
}
