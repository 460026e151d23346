//! The plans of one variant, and the search for the fastest.
//!
//! Launches run the *champion*. Once they have done enough work to pay for a rival, that is compiled
//! in the background and [races](Race) the champion as the *challenger*. The winner stays.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use clutch_process::lock;
use clutch_protocol::launch::{MAX_WORK_GROUP_SIZE, PlanId, Rival, Specialisation, Standing};

use super::code::Code;
use super::race::{Race, Verdict};

/// The most plans that are ever tried for one variant.
const MOST_PLANS: usize = 10;
/// No rival is compiled for less work, in nanoseconds.
const LEAST_PRICE: u64 = 10_000_000;
/// Nor for fewer turns, since a slow rival may take as long as that for its own.
const LEAST_TURNS: u64 = 6;
/// A challenger may need this much scratch memory and stack, or as much as the champion does.
const AFFORDABLE_MEMORY: u64 = 64 << 20;

pub struct Contest {
    pub assumes: Specialisation,
    /// They are only ever added, so launches read them without a lock.
    plans: [OnceLock<Box<Code>>; MOST_PLANS],
    champion: AtomicUsize,
    is_open: AtomicBool,
    /// Launches only try to lock it, so none waits, even in a child that was forked meanwhile.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    standing: Standing,
    is_unsaved: bool,
    /// Nanoseconds of work since the last rival was paid for.
    credit: u64,
    /// Those of the latest turn.
    turn: u64,
    /// The most work-items that one thread has had in a launch.
    most_items: u64,
    is_compiling: bool,
    /// With the challenger's index.
    race: Option<(Race, usize)>,
}

impl State {
    /// The index of the rival that so much more work would pay for. One that would leave most of
    /// its lanes empty is passed over.
    fn affordable(&self, more_work: u64) -> Option<usize> {
        let has_work = |rival: &Rival| match rival.plan {
            PlanId::Simd { lanes, .. } => u64::from(lanes) <= 2 * self.most_items.max(1),
            _ => true,
        };
        let index = self.standing.rivals.iter().position(has_work)?;
        let price = self.standing.rivals[index].price.max(LEAST_PRICE);
        (self.credit.saturating_add(more_work) >= price).then_some(index)
    }

    /// The index of the rival that is to be compiled now.
    fn due(&self) -> Option<usize> {
        self.affordable(0).filter(|_| !self.is_busy() && self.credit / LEAST_TURNS >= self.turn)
    }

    fn is_busy(&self) -> bool {
        self.is_compiling || self.race.is_some()
    }
}

impl Contest {
    pub fn new(assumes: Specialisation, champion: Code, standing: Standing) -> Self {
        let plans: [OnceLock<_>; MOST_PLANS] = Default::default();
        plans[0].get_or_init(|| Box::new(champion));
        let is_open = AtomicBool::new(!standing.rivals.is_empty());
        let state = Mutex::new(State { standing, ..State::default() });
        Self { assumes, plans, champion: 0.into(), is_open, state }
    }

    pub fn champion(&self) -> &Code {
        self.plan(self.champion.load(Acquire))
    }

    fn plan(&self, index: usize) -> &Code {
        self.plans[index].get().expect("an index is given out only for a plan that is there")
    }

    fn open_state(&self) -> Option<std::sync::MutexGuard<'_, State>> {
        self.is_open.load(Relaxed).then(|| self.state.try_lock().ok())?
    }

    /// Notes how many work-items each thread has in a launch.
    pub fn expect_items(&self, items: u64) {
        if let Some(mut state) = self.open_state() {
            state.most_items = state.most_items.max(items);
        }
    }

    /// Whether another plan may get a turn within so many nanoseconds of work.
    pub fn may_change_within(&self, work: u64) -> bool {
        self.open_state().is_some_and(|state| state.is_busy() || state.affordable(work).is_some())
    }

    /// The code that is to run the next so many work-items.
    pub fn turn(&self, items: u64) -> &Code {
        match self.open_state().as_ref().and_then(|state| state.race.as_ref()) {
            Some((race, challenger)) if race.is_challengers_turn(items) => self.plan(*challenger),
            _ => self.champion(),
        }
    }

    /// Counts a turn, and says whether there is now something for [`Self::advance`] to do.
    pub fn record(&self, code: &Code, items: u64, work: u64) -> bool {
        let Some(mut state) = self.open_state() else { return false };
        (state.credit, state.turn) = (state.credit.saturating_add(work), work);
        if let Some((race, index)) = &mut state.race {
            let (index, challenger) = (*index, self.plan(*index));
            let Some(verdict) = race.record(std::ptr::eq(code, challenger), items, work) else {
                return false;
            };
            (state.race, state.is_unsaved) = (None, true);
            if let Verdict::Won(percent) = verdict {
                self.champion.store(index, Release);
                crown(&mut state.standing, challenger, percent);
            }
        }
        state.is_unsaved || state.due().is_some()
    }

    /// Does the slow part, for a background thread: saves a verdict, and compiles the next rival.
    pub fn advance(
        &self,
        save: impl FnOnce(&Standing),
        compile: impl FnOnce(PlanId) -> Option<Code>,
    ) {
        let mut state = lock(&self.state);
        let unsaved = std::mem::take(&mut state.is_unsaved).then(|| state.standing.clone());
        let rival = state.due().map(|index| state.standing.rivals.remove(index).plan);
        state.is_compiling |= rival.is_some();
        drop(state);
        unsaved.inspect(save);
        let code = rival.and_then(compile);

        let mut state = lock(&self.state);
        if let Some(asked) = rival {
            (state.is_compiling, state.credit) = (false, 0);
            let (tried, found) =
                (&mut state.standing.tried, code.as_ref().and_then(|it| it.compiled.plan));
            let is_new = found.is_some_and(|plan| !tried.contains(&plan));
            tried.extend([asked].into_iter().chain(found.filter(|&plan| plan != asked)));
            state.race = code.filter(|_| is_new).and_then(|code| self.enter(code));
            state.is_unsaved = state.race.is_none();
            if self.plans[MOST_PLANS - 1].get().is_some() {
                state.standing.rivals.clear();
            }
        }
        let is_open = state.is_busy() || state.is_unsaved || !state.standing.rivals.is_empty();
        self.is_open.store(is_open, Relaxed);
    }

    fn enter(&self, challenger: Code) -> Option<(Race, usize)> {
        let group = self.assumes.local_size.map_or(MAX_WORK_GROUP_SIZE, |it| it.iter().product());
        let memory = |Code { compiled, .. }: &Code| {
            compiled.scratch_size(group.into())?.checked_add(compiled.stack_size)
        };
        // A launch must not fail for having tried it.
        if memory(&challenger)? > memory(self.champion())?.max(AFFORDABLE_MEMORY) {
            return None;
        }
        challenger.expect_like(self.champion());
        let index = self.plans.iter().position(|slot| slot.get().is_none())?;
        self.plans[index].get_or_init(|| Box::new(challenger));
        Some((Race::default(), index))
    }
}

/// The new champion's rivals join the others, which must now beat a faster plan and so cost more.
fn crown(standing: &mut Standing, winner: &Code, percent: u64) {
    let Standing { champion, speed_up, tried, rivals } = standing;
    *champion = winner.compiled.plan.unwrap_or_default();
    *speed_up = *speed_up * 100 / percent;
    rivals.iter_mut().for_each(|rival| rival.price = rival.price.saturating_mul(100) / percent);
    for rival in &winner.compiled.rivals {
        if !tried.contains(&rival.plan) && rivals.iter().all(|known| known.plan != rival.plan) {
            rivals.push(*rival);
        }
    }
    rivals.sort_by_key(|rival| rival.price);
}
