//! Covers a network of two-input gates with as few three-input lookup tables as it can find.
//!
//! This is technology mapping for FPGAs: each gate chooses a *cut*, a set of signals that determine
//! it, and needs a table only if it is an output or in the cut of a gate that does.

use rand::{Rng, SeedableRng, rngs::SmallRng};

/// Later rounds gain under a thousandth each.
const ROUNDS: usize = 40;
const MOST_CUTS: usize = 16;

/// A signal that is no gate has no operands. A gate comes after its operands.
pub struct Signal {
    pub operands: Vec<usize>,
    pub is_output: bool,
}

type Cut = Vec<usize>;

/// The inputs of each signal that gets a table.
pub fn cover(signals: &[Signal]) -> Vec<Option<Cut>> {
    let cuts = enumerate_cuts(signals);
    let chosen = signals.iter().map(|signal| &signal.operands[..]).collect();
    let mut cover = Cover { chosen, uses: vec![0; signals.len()] };
    for output in (0..signals.len()).filter(|&index| signals[index].is_output) {
        cover.count(&[output], 1);
    }
    // Taking ties at random gets out of minima that a greedy choice stays in.
    let mut random = SmallRng::seed_from_u64(0);
    for (gate, cuts) in (0..ROUNDS).flat_map(|_| cuts.iter().enumerate()) {
        cover.count(&[gate], 1);
        for cut in cuts {
            let before = cover.chosen[gate];
            let (added, freed) = (cover.count(cut, 1), cover.count(before, -1));
            if added < freed || added == freed && random.random() {
                cover.chosen[gate] = cut;
            } else {
                cover.count(before, 1);
                cover.count(cut, -1);
            }
        }
        cover.count(&[gate], -1);
    }
    let inputs = |(cut, uses): (&[_], _)| (uses > 0 && !cut.is_empty()).then(|| cut.to_vec());
    cover.chosen.into_iter().zip(cover.uses).map(inputs).collect()
}

fn enumerate_cuts(signals: &[Signal]) -> Vec<Vec<Cut>> {
    let mut all: Vec<Vec<Cut>> = Vec::new();
    for signal in signals {
        let mut cuts = vec![Cut::new()];
        for &operand in &signal.operands {
            let itself = vec![operand];
            let choices = || all[operand].iter().chain([&itself]);
            let unions = cuts.iter().flat_map(|cut| choices().map(move |other| union(cut, other)));
            cuts = unions.filter(|cut| cut.len() <= 3).collect();
        }
        cuts.retain(|cut| !cut.is_empty());
        cuts.sort();
        cuts.dedup();
        cuts.truncate(MOST_CUTS);
        all.push(cuts);
    }
    all
}

fn union(one: &[usize], other: &[usize]) -> Cut {
    let mut both = [one, other].concat();
    both.sort_unstable();
    both.dedup();
    both
}

struct Cover<'a> {
    chosen: Vec<&'a [usize]>,
    /// By tables and outputs.
    uses: Vec<i32>,
}

impl Cover<'_> {
    /// Adds or takes away a use of each signal. Gives the number of tables that come or go with it.
    fn count(&mut self, signals: &[usize], change: i32) -> usize {
        let (mut pending, mut tables) = (signals.to_vec(), 0);
        while let Some(signal) = pending.pop() {
            let was_used = self.uses[signal] > 0;
            self.uses[signal] += change;
            if was_used != (self.uses[signal] > 0) && !self.chosen[signal].is_empty() {
                tables += 1;
                pending.extend(self.chosen[signal]);
            }
        }
        tables
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_gate_is_absorbed_by_both_of_its_users() {
        // A full adder of 0, 1 and 2: five gates, of which the first serves the sum and the carry.
        let operands: [&[usize]; 8] = [&[], &[], &[], &[0, 1], &[3, 2], &[0, 1], &[3, 2], &[5, 6]];
        let signal = |index: usize| Signal {
            operands: operands[index].to_vec(),
            is_output: [4, 7].contains(&index),
        };
        let tables = cover(&Vec::from_iter((0..8).map(signal)));
        assert_eq!(tables.iter().flatten().collect::<Vec<_>>(), [&[0, 1, 2]; 2]);
        assert!(tables[4].is_some() && tables[7].is_some());
    }
}
