//! Runs of launches that come again, as in a command buffer or a solver's loop, go as CUDA graphs.
//!
//! A *run* is the launches between two other things that happen to a stream. Its first launch goes
//! to CUDA at once, which keeps the GPU busy. If that has lately begun one and the same run, the next
//! are held while they match it, and all go with one call. Whatever else comes releases them.

use crate::cuda::{Context, Graph, Grid, Stream};
use clutch_driver_api::{Error, Result, now};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::RangeInclusive;

/// Fewer launches cost no more one by one, and more would keep the GPU waiting.
const RUN_LENGTHS: RangeInclusive<usize> = 4..=32;
/// Beyond this many different runs a stream forgets them all.
const MOST_RUNS: usize = 256;
/// A run gains trust each time it comes, and loses it when it does not. These much are needed to
/// hold launches for it, and can be had.
const TRUST: RangeInclusive<u8> = 2..=4;

#[derive(Default)]
pub struct Repeats {
    /// By the hash of their first launch.
    runs: FxHashMap<u64, Run>,
    /// The hashes of the current run so far.
    current: Vec<u64>,
    held: Vec<Grid>,
    /// In nanoseconds: when the last launch returned, what the last call of CUDA took, and the time
    /// between the current run's launches.
    returned_at: u64,
    launch_cost: u64,
    pauses: u64,
    /// Why a held launch could not be started.
    failure: Option<Error>,
}

struct Run {
    hashes: Vec<u64>,
    trust: u8,
    /// Of all launches but the first.
    graph: Option<(Vec<Grid>, Result<Graph>)>,
}

impl Repeats {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Fails for good once a held launch has been lost.
    pub fn outcome(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// # Safety
    /// As for [`Grid::launch`]. [`Repeats::end_run`] comes before all other work on the stream.
    pub unsafe fn launch(&mut self, grid: Grid, context: Context, stream: &Stream) -> Result<()> {
        let called_at = now();
        if !self.current.is_empty() {
            self.pauses += called_at - self.returned_at;
        }
        self.current.push(FxBuildHasher.hash_one(&grid));
        let expected = self.runs.get(&self.current[0]).filter(|run| {
            self.current.len() > 1
                && TRUST.contains(&run.trust)
                && run.hashes.starts_with(&self.current)
        });
        let length = expected.map_or(*RUN_LENGTHS.end(), |run| run.hashes.len());
        let mut outcome = Ok(());
        if expected.is_some() {
            self.held.push(grid);
            self.returned_at = called_at;
        } else {
            self.release(stream);
            // SAFETY: the caller's promise.
            outcome = unsafe { grid.launch(stream) };
            self.returned_at = now();
            self.launch_cost = self.returned_at - called_at;
        }
        if outcome.is_err() {
            // A run that CUDA refuses is not learnt, so that the error always reaches its command.
            self.current.clear();
        }
        if self.current.len() == length || outcome.is_err() {
            self.end_run(context, stream);
        }
        outcome
    }

    /// Hands CUDA all launches so far.
    pub fn end_run(&mut self, context: Context, stream: &Stream) {
        let pauses = std::mem::take(&mut self.pauses);
        let Some(&first) = self.current.first() else { return };
        let _entered = self.is_holding().then(|| context.enter());
        // Where the application takes longer over a launch than CUDA, holding it only idles the GPU.
        let is_worthwhile = RUN_LENGTHS.contains(&self.current.len())
            && pauses <= self.launch_cost * self.current.len() as u64;
        match self.runs.get_mut(&first) {
            Some(run) if run.hashes == self.current => {
                let trust = if is_worthwhile { run.trust + 1 } else { run.trust.saturating_sub(1) };
                run.trust = trust.min(*TRUST.end());
                if self.held.len() + 1 == run.hashes.len() {
                    run.replay(&mut self.held, context, stream);
                }
            }
            Some(run) if run.trust > 0 => run.trust -= 1,
            _ if is_worthwhile => {
                if self.runs.len() == MOST_RUNS {
                    self.runs.clear();
                }
                self.runs
                    .insert(first, Run { hashes: self.current.clone(), trust: 1, graph: None });
            }
            _ => {}
        }
        self.release(stream);
        self.current.clear();
    }

    fn release(&mut self, stream: &Stream) {
        for grid in self.held.drain(..) {
            // SAFETY: promised to `launch`.
            if let Err(error) = unsafe { grid.launch(stream) } {
                self.failure.get_or_insert(error);
            }
        }
    }
}

impl Run {
    /// Starts the launches as one graph and takes them, or does nothing.
    fn replay(&mut self, held: &mut Vec<Grid>, context: Context, stream: &Stream) {
        let (grids, graph) = self.graph.get_or_insert_with(|| {
            // SAFETY: nothing runs while it is recorded.
            let issue =
                |recorder: &Stream| held.iter().try_for_each(|it| unsafe { it.launch(recorder) });
            (held.clone(), Graph::capture(context, issue))
        });
        // SAFETY: the graph names just what the held launches name, as promised to `Repeats::launch`.
        if grids == held && graph.as_ref().is_ok_and(|it| unsafe { it.launch(stream) }.is_ok()) {
            held.clear();
        }
    }
}
