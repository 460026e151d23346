//! Turns large networks of `and`, `or` and `xor`, as in bit-sliced code, into `lop3` instructions.
//!
//! The assembler does so too, but takes an eighth more of them where many results are shared.

use std::collections::HashMap;

use clutch_llvm::{Block, Builder, Module, Opcode, Value, reachable};

use super::cover::{Signal, cover};

/// Smaller networks are left to the assembler, which can also join them with shifts and tests.
const LEAST_GATES: usize = 64;

/// The truth tables of `lop3`'s three inputs.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The optimiser cannot see into the result, so this comes after it.
pub fn map(module: Module) {
    for block in module.definitions().into_iter().flat_map(Value::blocks) {
        networks(block).into_iter().filter(|it| it.len() >= LEAST_GATES).for_each(map_network);
    }
}

fn is_gate(value: &Value) -> bool {
    let is_logic = matches!(value.opcode(), Some(Opcode::And | Opcode::Or | Opcode::Xor));
    is_logic && value.is_instruction() && value.ty().bits() == Some(32)
}

/// The block's connected sets of gates, each in the block's order.
fn networks(block: Block) -> Vec<Vec<Value>> {
    let (mut network_of, mut networks) = (HashMap::new(), Vec::<Vec<_>>::new());
    for gate in block.instructions().filter(is_gate) {
        if !network_of.contains_key(&gate) {
            let connected = reachable([gate], |next| {
                let neighbours = next.operands().chain(next.users());
                neighbours.filter(|it| is_gate(it) && it.block() == block)
            });
            network_of.extend(connected.into_iter().map(|it| (it, networks.len())));
            networks.push(Vec::new());
        }
        networks[network_of[&gate]].push(gate);
    }
    networks
}

fn map_network(gates: Vec<Value>) {
    let (mut values, mut signals, mut index_of) = (Vec::new(), Vec::new(), HashMap::new());
    let block = gates[0].block();
    for &gate in &gates {
        let mut add = |value, signal| {
            *index_of.entry(value).or_insert_with(|| {
                values.push(value);
                signals.push(signal);
                values.len() - 1
            })
        };
        let input = || Signal { operands: Vec::new(), is_output: false };
        let variables = gate.operands().filter(|operand| operand.integer() != Some(-1));
        let operands = variables.map(|operand| add(operand, input())).collect();
        let is_output = gate.users().iter().any(|user| !is_gate(user) || user.block() != block);
        add(gate, Signal { operands, is_output });
    }
    let tables = values.iter().zip(cover(&signals)).filter_map(|(&gate, cut)| {
        let inputs: Vec<_> = cut?.into_iter().map(|index| values[index]).collect();
        let text = format!("lop3.b32 $0, $1, $2, $3, {};", truth_table(gate, &inputs));
        let padded = [0, 1, 2].map(|index| inputs[index % inputs.len()]);
        Some((gate, Builder::before(gate).assembly(&text, "=r,r,r,r", gate.ty(), &padded)))
    });
    for (gate, table) in tables.collect::<Vec<_>>() {
        gate.replace(table);
    }
}

fn truth_table(value: Value, inputs: &[Value]) -> u8 {
    if let Some(index) = inputs.iter().position(|&input| input == value) {
        return INPUTS[index];
    }
    let operand = |index| truth_table(value.operand(index), inputs);
    match value.opcode() {
        Some(Opcode::And) => operand(0) & operand(1),
        Some(Opcode::Or) => operand(0) | operand(1),
        Some(Opcode::Xor) => operand(0) ^ operand(1),
        // Within a cut there is nothing else but the constant of a `not`.
        _ => u8::MAX,
    }
}
