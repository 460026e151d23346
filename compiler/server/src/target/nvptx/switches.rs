//! Turns a small `switch` that only chooses among cheap values into arithmetic.
//!
//! A jump through a table costs a GPU a load, and runs each arm in turn if the lanes disagree.

use clutch_llvm::{Block, Builder, Opcode, Predicate, Value, predecessors};

const MOST_ARMS: usize = 4;
const MOST_INSTRUCTIONS_IN_ARM: usize = 4;

/// Leaves it to `simplifycfg` to remove the switches.
pub fn replace_small_switches(function: Value) {
    let blocks = function.blocks();
    let sources = predecessors(&blocks);
    for block in blocks.into_iter().filter(|block| block.terminator().is(Opcode::Switch)) {
        let switch = block.terminator();
        let is_live = |arm: &Block| !arm.instructions().all(|at| at.is(Opcode::Unreachable));
        let default = block.successors().next().filter(is_live).map(|arm| (None, arm));
        let cases = switch.cases().map(|(label, arm)| (Some(label), arm));
        // Each way's label, last block and end. A block with another way in is no part of the switch.
        let ways = default.into_iter().chain(cases).map(|(label, arm)| {
            match passage(arm).filter(|_| sources[&arm].len() == 1) {
                Some(next) => (label, arm, next),
                None => (label, block, arm),
            }
        });
        let ways: Vec<_> = ways.collect();
        let Some(&(_, _, join)) = ways.first() else { continue };
        let is_closed = ways.iter().all(|way| way.2 == join)
            && sources[&join].iter().all(|from| ways.iter().any(|way| way.1 == *from));
        if ways.len() > MOST_ARMS || !is_closed || join == block {
            continue;
        }
        let builder = Builder::before(switch);
        for arm in ways.iter().map(|way| way.1).filter(|&arm| arm != block) {
            for at in arm.instructions().filter(|&at| at != arm.terminator()).collect::<Vec<_>>() {
                at.replace(builder.duplicate(at, &[]));
            }
        }
        for phi in join.phis().collect::<Vec<_>>() {
            let value = |from| phi.incoming_from(from).expect("a phi has a value for each edge");
            let choices: Vec<_> = ways.iter().map(|way| (way.0, value(way.1))).collect();
            let selector = switch.operand(0);
            let shifted = as_one_shift(&builder, selector, &choices);
            phi.replace(shifted.unwrap_or_else(|| select(&builder, selector, &choices)));
        }
    }
}

/// Where a block leads, if it does only a little arithmetic that cannot fault.
fn passage(block: Block) -> Option<Block> {
    use Opcode::{AShr, Add, And, Br, LShr, Or, Shl, Sub, Xor};
    let [next] = block.successors().collect::<Vec<_>>()[..] else { return None };
    let is_cheap = |at: Value| {
        matches!(at.opcode(), Some(Add | Sub | And | Or | Xor | Shl | LShr | AShr | Br))
            || at.calls("llvm.fshl.")
    };
    let is_short = block.instructions().count() <= MOST_INSTRUCTIONS_IN_ARM + 1;
    (is_short && block.instructions().all(is_cheap)).then_some(next)
}

/// A case's label, or none for the default, and its value. The default comes first.
type Choice = (Option<Value>, Value);

fn select(builder: &Builder, selector: Value, choices: &[Choice]) -> Value {
    choices[1..].iter().fold(choices[0].1, |otherwise, &(label, value)| {
        let label = label.expect("only the first can be the default");
        builder.select(builder.compare(Predicate::EQ, selector, label), value, otherwise)
    })
}

/// Code that joins unaligned words shifts the same pair of them in each case, by a multiple of the
/// label.
fn as_one_shift(builder: &Builder, selector: Value, choices: &[Choice]) -> Option<Value> {
    let (last_label, last_value) = *choices.last()?;
    let (pair, amount) = as_funnel_shift(last_value)?;
    let step = amount.checked_div(last_label?.integer()?)?;
    let fits = |&(label, value): &Choice| match label.and_then(Value::integer) {
        Some(0) => value == pair[0],
        Some(label) => {
            label.checked_mul(step).is_some_and(|by| as_funnel_shift(value) == Some((pair, by)))
        }
        None => false,
    };
    let ty = last_value.ty();
    (selector.ty() == ty && choices.iter().all(fits)).then(|| {
        let amount = builder.multiply(selector, ty.constant(step.cast_unsigned()));
        // The case that ignores the low word must not get poison from it.
        builder.intrinsic("llvm.fshl", &[ty], &[pair[0], builder.freeze(pair[1]), amount])
    })
}

/// The high and the low word, and the bits by which they move left.
fn as_funnel_shift(value: Value) -> Option<([Value; 2], i64)> {
    let (bits, zero) = (i64::from(value.ty().bits()?), value.ty().zero());
    let (pair, amount) = match value.opcode()? {
        Opcode::Shl => ([value.operand(0), zero], value.operand(1).integer()?),
        Opcode::LShr => ([zero, value.operand(0)], bits.checked_sub(value.operand(1).integer()?)?),
        _ if value.calls("llvm.fshl.") => {
            ([value.operand(0), value.operand(1)], value.operand(2).integer()?)
        }
        _ => return None,
    };
    (1..bits).contains(&amount).then_some((pair, amount))
}
