//! Random statements and control flow.

use super::{Generator, INDEX_TYPES};
use crate::tree::{Action, Block, Expression};
use crate::types::Scalar;

const MAX_DEPTH: u32 = 4;

/// What may stand at a place in the kernel.
#[derive(Clone, Copy)]
pub struct Place {
    pub depth: u32,
    /// The whole group gets here together, so there may be barriers.
    pub convergent: bool,
    /// There is a loop around that work-items may leave from here.
    pub may_jump: bool,
    /// The loop around must be left by the whole group at once.
    pub in_convergent_loop: bool,
}

impl Place {
    pub const TOP: Self =
        Self { depth: 0, convergent: true, may_jump: false, in_convergent_loop: false };

    /// In an arm of a branch.
    fn branch(self, uniform: bool) -> Self {
        Self {
            depth: self.depth + 1,
            convergent: self.convergent && uniform,
            may_jump: self.may_jump && (uniform || !self.in_convergent_loop),
            ..self
        }
    }
}

impl Generator<'_> {
    pub(super) fn block(&mut self, place: Place) -> Block {
        let mut block = self.statement(place);
        while self.budget > 0 && self.chance(50) {
            block.extend(self.statement(place));
        }
        block
    }

    pub(super) fn statement(&mut self, place: Place) -> Block {
        self.budget -= 1;
        let nests = place.depth < MAX_DEPTH && self.budget > -2;
        match self.below(20) {
            0..4 if nests => self.branch(place),
            4..7 if nests && self.has("loops") => self.repetition(place),
            7 | 8 if nests && self.has("switches") => self.switch(place),
            9..12 if place.convergent && self.has("barriers") => self.cooperation(place),
            12..15 if self.has("jumps") && (place.may_jump || self.chance(30)) => self.jump(place),
            choice => {
                let array = self.below(self.uses.len());
                let update = if choice % 2 == 0 { self.update(array) } else { None };
                update.map_or_else(|| self.assignment(place), |statement| vec![statement])
            }
        }
    }

    fn assignment(&mut self, place: Place) -> Block {
        let group_wide = place.convergent && self.chance(20);
        let variable =
            self.pick(&if group_wide { &self.group_wide } else { &self.mutable }.clone());
        let (old, uniform) = (self.read(variable), group_wide || self.chance(25));
        let mut value = self.expression(old.ty, 2, uniform);
        // Keeping the old value alive lets an earlier mistake reach the results.
        if self.chance(70) {
            let operator = if old.ty.scalar.is_float() { "+" } else { self.pick(&["+", "^"]) };
            value = self.arithmetic(old, operator, value);
        }
        vec![Action::Assign(variable).of([value])]
    }

    fn branch(&mut self, place: Place) -> Block {
        let uniform = self.chance(35);
        let (condition, inner) = (self.condition(1, uniform), place.branch(uniform));
        let then = self.block(inner);
        let otherwise = if self.chance(45) { self.block(inner) } else { Block::new() };
        vec![Action::If.of([condition]).around([then, otherwise])]
    }

    /// `break`, `continue` or `return`, under a condition.
    fn jump(&mut self, place: Place) -> Block {
        let returns = !place.may_jump || self.chance(15);
        let together = if returns { self.has("barriers") } else { place.in_convergent_loop };
        if together && !place.convergent {
            return self.assignment(place);
        }
        let uniform = together || self.chance(20);
        let mut condition = self.condition(1, uniform);
        let (mut arm, action) = if returns {
            // Most work-items should go on to the rest of the kernel.
            condition = condition.binary("&&", self.condition(0, uniform));
            let last_words = (0..self.uses.len()).find_map(|array| self.update(array));
            (Block::from_iter(last_words), Action::Return)
        } else {
            let arm =
                if self.chance(40) { self.assignment(place.branch(uniform)) } else { Block::new() };
            (arm, self.pick(&[Action::Break, Action::Continue]))
        };
        arm.push(action.of([]));
        vec![Action::If.of([condition]).around([arm, Block::new()])]
    }

    fn switch(&mut self, place: Place) -> Block {
        let (uniform, ty) = (self.chance(35), self.pick(&INDEX_TYPES));
        let value = self.bounded(ty, 6, 1, uniform);
        let mut labels: Vec<_> = (0..6).filter(|_| self.chance(45)).map(Some).collect();
        if labels.is_empty() || self.chance(60) {
            labels.insert(self.below(labels.len() + 1), None);
        }
        let mut arms = Vec::new();
        for _ in &labels {
            let mut arm = self.statement(place.branch(uniform));
            if self.chance(75) {
                arm.push(Action::Break.of([]));
            }
            arms.push(arm);
        }
        vec![Action::Switch(labels).of([value]).around(arms)]
    }

    fn repetition(&mut self, place: Place) -> Block {
        let (uniform, ty) = (self.chance(55), self.pick(&INDEX_TYPES));
        let convergent =
            place.convergent && uniform && self.chance(if self.has("barriers") { 75 } else { 30 });
        let counter = self.declare("k", ty, None);
        let (start, header) = self.loop_header(self.read(counter), uniform);

        let outside = self.readable.len();
        self.readable.push((counter, uniform));
        self.counters.push(counter);
        let inner = Place {
            depth: place.depth + 1,
            convergent,
            may_jump: true,
            in_convergent_loop: convergent,
        };
        let body = self.block(inner);
        self.counters.pop();
        self.readable.truncate(outside);

        let tests_first = self.chance(80);
        let mut block = vec![
            Action::Assign(counter).of([start]),
            Action::Loop { counter, tests_first }.of(header).around([body]),
        ];
        // The counter may be uniform inside the loop, and yet differ after it.
        if self.chance(40) {
            let variable = self.pick(&self.mutable.clone());
            let old = self.read(variable);
            let last = self.coerce(self.read(counter), old.ty);
            block.push(Action::Assign(variable).of([self.arithmetic(old, "+", last)]));
        }
        block
    }

    /// The counter's first value, the condition, and the next value.
    fn loop_header(&mut self, counter: Expression, uniform: bool) -> (Expression, [Expression; 2]) {
        let (ty, k) = (counter.ty.scalar, || counter.clone());
        let (zero, trips) = (Expression::number(ty, 0), 2 + self.below(5));
        match self.below(8) {
            0 => (self.bounded(ty, 40, 1, uniform), [k().with(">", 0), k().with(">>", 1)]),
            1 if ty == Scalar::Int => {
                (self.bounded(ty, trips, 1, uniform), [k().with(">=", 0), k().with("-", 1)])
            }
            2 | 3 if !uniform => {
                let (position, limit) = self.position(ty);
                let end = limit + self.below(limit * 2);
                let (end, step) = (self.parameter(ty, end), self.parameter(ty, limit));
                (position, [k().binary("<", end), k().binary("+", step)])
            }
            4 if !uniform => {
                let (position, limit) = self.position(ty);
                (zero, [k().binary("<=", position), k().with("+", limit.div_ceil(trips))])
            }
            5 | 6 if uniform => {
                (zero, [k().binary("<", self.parameter(ty, trips)), k().with("+", 1)])
            }
            // The bound may change as the loop runs.
            _ => (zero, [k().binary("<=", self.bounded(ty, trips, 1, uniform)), k().with("+", 1)]),
        }
    }
}
