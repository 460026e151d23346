//! Runs a launch from start to end: its kernel, and then all that this enqueued.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use clutch_driver_api::now;
use clutch_driver_support::index_space::volume;
use clutch_driver_support::variants::Choice;
use clutch_process::lock;
use clutch_protocol::launch::Duration;

use super::child::Child;
use super::context::{Context, LaunchTree};
use super::diagnostics::Diagnostics;
use super::execution::{self, Execution};
use super::launch::Launch;
use super::slices;
use crate::error::{Result, out_of_resources};
use crate::kernel::contest::Contest;
use crate::pool::{Loop, Team};

impl Launch {
    /// It will take less time than waking a thread does.
    pub fn is_brief(&self) -> bool {
        self.kernel.variants.ready(self).is_some_and(|choice| {
            let code = choice.code.champion();
            execution::is_brief(code, &self.space) && code.is_foreseeable(|| self.digest())
        })
    }

    /// Returns the time at which the kernel itself ended, if it may have enqueued others.
    ///
    /// # Safety
    /// The choice must be for this launch, the arguments must suit the kernel,
    /// and the memory that they name must be alive.
    pub unsafe fn run(
        &self,
        choice: &Choice<Arc<Contest>>,
        team: Team,
        print: &(dyn Fn(&[u8]) + Sync),
    ) -> Result<Option<u64>> {
        let (code, program) = (choice.code.champion(), &self.kernel.program);
        let variables = code.compiled.variables.as_ref().map(|block| program.variables(block));
        let tree = LaunchTree {
            root: code,
            variables: variables.transpose()?,
            default_queue: self.default_queue,
            checks: program.toolchain.checks(),
            constraints: self.kernel.constraints(self.compute_units),
            diagnostics: Diagnostics::new(print),
            children: Mutex::default(),
        };
        // SAFETY: the caller's promise.
        let (busy, has_news) = unsafe { self.run_root(choice.code, &tree, team) };
        if code.compiled.duration == Duration::Arguments {
            code.last_launch.store(self.digest(), Relaxed);
        }
        // A more specialised variant goes first, since it would replace this one and all its plans.
        self.record(choice, busy);
        if has_news {
            self.advance(choice.code);
        }

        let ended = (!code.blocks.is_empty()).then(now);
        if ended.is_some() {
            // SAFETY: the children's arguments come from the kernel itself.
            unsafe { run_children(&tree, team) };
        }
        tree.diagnostics.close(&program.toolchain).map(|()| ended)
    }

    /// Runs the kernel itself, with each slice in the plan whose turn it is. Returns the
    /// nanoseconds that threads were busy, and whether the contest has work for the background.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn run_root(
        &self,
        contest: &Arc<Contest>,
        tree: &LaunchTree,
        team: Team,
    ) -> (u64, bool) {
        let take_turn = |boxes: &mut dyn Iterator<Item = _>, items| {
            let code = contest.turn(items);
            let context = Context { tree, code, command: None };
            let arguments = &self.arguments.pack(&code.compiled);
            // SAFETY: the caller's promise. All plans of a variant assume the same.
            let busy = unsafe { Execution { context, arguments }.run(boxes, team) };
            (busy, contest.record(code, items, busy))
        };
        let mut boxes = self.space.boxes([u64::MAX; 3]);
        contest.expect_items(volume(self.space.global) / team.size() as u64);
        if !contest.may_change_within(u64::MAX) {
            return take_turn(&mut boxes, volume(self.space.global));
        }
        let (mut rest, mut total) = (boxes.next(), 0);
        while let Some(range) = rest {
            let slice;
            (slice, rest) = slices::cut(range, contest, team.size() as u64);
            // The boxes of shorter groups are small, and go with the last slice.
            let shorter = boxes.by_ref().take(if rest.is_some() { 0 } else { usize::MAX });
            let (busy, has_news) =
                take_turn(&mut [slice].into_iter().chain(shorter), slices::items(&slice));
            total += busy;
            match rest {
                None => return (total, has_news),
                Some(_) if has_news => self.advance(contest),
                Some(_) => {}
            }
        }
        (total, false)
    }
}

/// Runs all that the root kernel enqueued, and all that this enqueues in turn.
///
/// # Safety
/// The memory that the blocks have captured must be alive.
unsafe fn run_children(tree: &LaunchTree, team: Team) {
    let run = |(index, child): &(usize, Option<Box<Child>>), team: Team| {
        let start = now();
        if let Some(Child { block, space, arguments }) = child.as_deref() {
            let context = Context { tree, code: &tree.root.blocks[*block], command: Some(*index) };
            // SAFETY: the caller's promise.
            unsafe { Execution { context, arguments }.run(space.boxes([u64::MAX; 3]), team) };
        }
        lock(&tree.children).end(*index, start);
    };
    while !tree.diagnostics.has_failed() {
        let wave = lock(&tree.children).next_wave();
        match wave.len() {
            0 => break,
            few if few < 4 * team.size() => wave.iter().for_each(|command| run(command, team)),
            many => team.for_each(Loop { count: many as u64, grain: 1 }, &|span| {
                span.for_each(|index| run(&wave[index as usize], Team::default()));
            }),
        }
    }
    if let Some(reason) = lock(&tree.children).describe_stuck(&tree.root.compiled.name) {
        tree.diagnostics.fail(out_of_resources(reason));
    }
}
